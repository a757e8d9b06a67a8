"""Splits by time. Every case and every event gets a period, and models are cut at one."""

from dataclasses import dataclass
from datetime import UTC

import numpy as np

from recsys_core.cases.found import Found
from recsys_core.cases.ragged import Array
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.timeline import MICROSECONDS, Timeline
from recsys_core.errors import InputError
from recsys_core.store.manifest import Note

# Training is EARLY and LATE together. LATE stands in for validation while a model is tuned.
EARLY, LATE, VALIDATION, TEST = range(4)
LEFT_OUT = -1
VALIDATION_SHARE = 0.1
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Periods:
    cases: Array
    events: Array
    notes: list[Note]


def split(timeline: Timeline, found: Found, settings: CaseSettings) -> Periods:
    clock = found.clock[found.anchors]
    given = timeline.split[found.anchors]
    cases = np.full(len(clock), EARLY, dtype=np.int8)
    events = np.full(len(timeline), EARLY, dtype=np.int8)
    notes = []
    for period in (TEST, VALIDATION, LATE):
        is_open = cases == EARLY
        if period != LATE and (timeline.split == period).any():
            chosen, marked = is_open & (given == period), timeline.split == period
            by_time = timeline.timed and found.splits_by_time
            cut = clock[chosen].min(initial=NEVER) if by_time else NEVER
            cases[is_open & (clock >= cut)] = LEFT_OUT if period == TEST else period
        else:
            cut = _test_cut(timeline, clock, settings) if period == TEST else _cut(clock[is_open])
            chosen, marked = is_open & (clock >= cut), np.zeros(len(timeline), dtype=bool)
        cases[chosen] = period
        hidden = marked | ((found.clock >= cut) & found.splits_by_time)
        hidden[found.withheld.take(cases == period).flat()[1]] = True
        events[hidden & (events == EARLY)] = period
    if late := int((cases == LEFT_OUT).sum()):
        text = (
            f"{late:,} training cases, and the training events after the first test case: "
            "a model that saw them would know the test cases' future."
        )
        notes.append(Note(kind="dropped", text=text))
    if not (cases == TEST).any():
        raise InputError("The test period has no case. Check --test, or move --test-from earlier.")
    if settings.task != "logged" and (events == TEST).all():
        raise InputError(
            "No event lies before the first test case, so there is nothing to train on. "
            "Check that --test is later than --events, or move --test-from later."
        )
    return Periods(cases, events, notes)


def test_start(timeline: Timeline, clock: Array, settings: CaseSettings) -> int:
    """Where the test period starts if the cases have this clock; NEVER if they cannot be split."""
    if (is_given := timeline.split == TEST).any():
        return int(timeline.time[is_given].min())
    if (start := settings.test_from) is not None:
        if not timeline.timed:
            raise InputError("--test-from needs times, and the events have none. Use --test-share.")
        return round(start.replace(tzinfo=start.tzinfo or UTC).timestamp() * MICROSECONDS)
    return _cut(clock, settings.test_share)


def _test_cut(timeline: Timeline, clock: Array, settings: CaseSettings) -> int:
    cut = test_start(timeline, clock, settings)
    if cut == NEVER:
        found = "only one case" if len(clock) == 1 else f"{len(clock):,} cases, all at one time"
        raise InputError(
            f"The events make {found}, which cannot be split into training and test. "
            "Import more sessions, or name the test events with --test."
        )
    return cut


def _cut(clock: Array, share: float = VALIDATION_SHARE) -> int:
    """The moment from which the latest cases come nearest to `share`, without dividing one."""
    moments, first = np.unique(np.sort(clock), return_index=True)
    if len(moments) < 2:
        return NEVER
    return int(moments[1:][np.abs(len(clock) - first[1:] - share * len(clock)).argmin()])
