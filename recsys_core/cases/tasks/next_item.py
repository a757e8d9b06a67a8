"""next-item: from a session's earlier events to its last item, or all those of that instant.

With `every_step`, each earlier instant with an item is a step, and in the test period a case.
"""

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.columns import gather
from recsys_core.cases.notes import Notes
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged, first_of_run, run_starts
from recsys_core.cases.ranges import CaseRanges
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.timeline import Timeline, first_rows
from recsys_core.errors import InputError
from recsys_core.store.tables import TEST

_FILE_ORDER = "If rows of one time did follow each other, number them in a position column."
NO_CASES = f"No session has an event before its last item, so none is a case. {_FILE_ORDER}"


def find_cases(timeline: Timeline, settings: CaseSettings, notes: Notes) -> CaseRanges:
    order = _session_order(timeline)
    is_start = run_starts(gather(timeline.session, order))
    _refuse_reused_ids(timeline.take(order) if timeline.split.any() else None)
    starts = np.flatnonzero(is_start)
    stops = np.append(starts[1:], len(order))
    item_places = np.arange(len(order), dtype=np.int32)
    item_places[~gather(timeline.is_choice, order)] = -1
    last_item = np.maximum.reduceat(item_places, starts).astype(np.int64)
    instants = _instant_starts(timeline, order, is_start)
    last_instant = instants[last_item]
    is_case = (last_item > starts) & (last_instant > starts)
    if tied := ((last_item > starts) & ~is_case).sum():
        text = f"No case comes of {{}} sessions with every item at the first instant. {_FILE_ORDER}"
        notes.add("assumed", text, tied)
    starts, stops, last_item = starts[is_case], stops[is_case], last_item[is_case]
    steps = None
    if settings.every_step:
        ends = np.maximum.reduceat(item_places, np.flatnonzero(run_starts(instants)))
        ends = ends[(ends >= 0) & ~is_start[instants[ends]]].astype(np.int64)
        session = np.searchsorted(last_item, ends)
        steps = ends < last_item[session]
        starts, last_item = starts[session], ends
        stops = np.where(steps, starts, stops[session])  # the last one withholds the session
    last_instant = instants[last_item]
    owners, rows = Ragged(order, last_instant, last_item + 1).flat()
    chosen = np.flatnonzero(timeline.is_choice[rows])
    owners, rows = owners[chosen], rows[chosen]
    rows = rows[order_by(owners, rows)]  # in the person's order, which tells a repeat
    return CaseRanges(
        history=Ragged(order, starts, last_instant),
        targets=Ragged.from_lengths(rows, np.bincount(owners)),
        earlier_until=order[starts],
        clock=timeline.time if timeline.timed else first_rows(timeline)[timeline.session],
        withheld=Ragged(order, starts, stops),
        steps=steps,
    )


def _session_order(timeline: Timeline) -> Array:
    """By session, time, position and row. A person's timed events mostly stand so already."""
    opens = run_starts(timeline.person, timeline.time, timeline.position)
    if timeline.timed and (opens >= run_starts(timeline.is_goal)).all():  # no purchase came first
        return order_by(timeline.session)
    return order_by(timeline.session, timeline.time, timeline.position, timeline.row)


def _instant_starts(timeline: Timeline, order: Array, is_start: Array) -> Array:
    """For each place in `order`, the first of its session with the same time and position."""
    position = gather(timeline.position, order)
    opens = is_start | run_starts(gather(timeline.time, order), position)
    # With neither times nor positions, the file is all the order there is.
    return first_of_run(opens if timeline.timed else opens | np.isinf(position))


def _refuse_reused_ids(by_session: Timeline | None) -> None:
    """A test file may carry a session on, but one that starts it again means another session."""
    if by_session is None:
        return
    is_test = by_session.split == TEST
    clash = is_test[:-1] & ~is_test[1:] & ~run_starts(by_session.session)[1:]
    if clash.any():
        session = by_session.names["session"][by_session.session[clash.argmax()]]
        raise InputError(
            f"Session '{session}' has training events that come after its test events. "
            "Give the sessions in `test=` ids of their own, or later times."
        )
