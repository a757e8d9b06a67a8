"""What each person had met and bought before each case."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.columns import BLOCK_ROWS, gather, thread_map
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import first_of_run, run_starts
from recsys_core.cases.ranges import CaseRanges
from recsys_core.cases.timeline import Timeline


@dataclass(frozen=True)
class Holdings:
    rows: Array  # where a person first met an item, and where they first bought it
    starts: Array  # each case's range of `rows`
    stops: Array
    repeats: Array  # for each entry of `targets.flat()`, whether the person had the item already


def find_holdings(timeline: Timeline, found: CaseRanges, counts: Array, bought: Array) -> Holdings:
    """`counts` marks the events that make an item one of the person's earlier items."""
    count = len(timeline)
    first_met, person_starts, held_before = np.empty((3, count), dtype=np.int32)
    is_held = np.zeros(count, dtype=bool)

    def find(block: slice) -> None:
        rows = order_by(timeline.person[block], timeline.item[block]) + block.start
        rows = rows[gather(counts, rows)]
        person, item = timeline.person.take(rows), timeline.item.take(rows)
        is_first = run_starts(person, item)
        first_met[block] = np.arange(block.start, block.stop)
        first_met[rows] = rows.take(first_of_run(is_first))
        purchases = np.flatnonzero(gather(bought, rows))
        is_first[purchases[run_starts(person.take(purchases), item.take(purchases))]] = True
        is_held[rows] = is_first
        person_starts[block] = first_of_run(run_starts(timeline.person[block])) + block.start

    cuts = np.unique(np.searchsorted(timeline.person, timeline.person[::BLOCK_ROWS]))
    thread_map(find, [slice(*ends) for ends in pairwise([*cuts, count])])
    held_before[:] = is_held
    np.cumsum(held_before, out=held_before)
    held_before -= is_held
    owners, targets = found.targets.flat()
    return Holdings(
        rows=np.flatnonzero(is_held),
        starts=held_before.take(person_starts.take(found.earlier_until)).astype(np.int64),
        stops=held_before.take(found.earlier_until).astype(np.int64),
        repeats=first_met.take(targets) < found.targets.values[found.targets.starts][owners],
    )
