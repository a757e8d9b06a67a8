"""What each person had met and bought before each case."""

from dataclasses import dataclass

import numpy as np

from recsys_core.cases.found import Found
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Array, first_of_run, run_starts
from recsys_core.cases.timeline import Timeline


@dataclass(frozen=True)
class Holdings:
    rows: Array  # where a person first met an item, and where they first bought it
    starts: Array  # each case's range of `rows`
    stops: Array
    repeats: Array  # for each entry of `targets.flat()`, whether the person had the item already


def find_holdings(timeline: Timeline, found: Found, counts: Array, bought: Array) -> Holdings:
    """`counts` marks the events that make an item one of the person's earlier items."""
    rows = np.flatnonzero(counts)
    rows = rows[order_by(timeline.person[rows], timeline.item[rows])]
    is_first = run_starts(timeline.person[rows], timeline.item[rows])
    first_met = np.arange(len(timeline))
    first_met[rows] = rows[first_of_run(is_first)]
    purchases = rows[bought[rows]]
    is_first_purchase = run_starts(timeline.person[purchases], timeline.item[purchases])
    is_held = np.zeros(len(timeline), dtype=bool)
    is_held[rows[is_first]] = is_held[purchases[is_first_purchase]] = True
    held = np.flatnonzero(is_held)

    person_starts = first_of_run(run_starts(timeline.person))[found.earlier_until]
    owners, targets = found.targets.flat()
    return Holdings(
        rows=held,
        starts=np.searchsorted(held, person_starts),
        stops=np.searchsorted(held, found.earlier_until),
        repeats=first_met[targets] < found.targets.values[found.targets.starts][owners],
    )
