"""One model's cases, each with its period, its person and its value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.grouping import Grouping
from recsys_core.metrics.definitions import COVERAGE, LIST_METRICS
from recsys_core.metrics.lists import coverage_by_group, list_values, top_lists
from recsys_core.metrics.per_case import CaseValues, by_case, case_values, model_cases
from recsys_core.stats.cells import Cells
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import RATE, UNBOUNDED, Means
from recsys_core.stats.numbering import number
from recsys_core.store.reader import Reader
from recsys_core.trends.periods import model_periods
from recsys_core.trends.settings import TrendSettings


@dataclass(frozen=True)
class Rows:
    """Some of a model's cases: their places among all of them, and their values."""

    places: Array
    values: Array

    def __getitem__(self, chosen: Array) -> "Rows":
        return Rows(self.places[chosen], self.values[chosen])


class DatedCases:
    def __init__(self, reader: Reader, model: str, settings: TrendSettings) -> None:
        self.reader, self.model, self.settings = reader, model, settings
        self.periods = model_periods(reader, model, settings.period)
        found = self._values()
        starts = self.periods["period"].to_numpy().astype("datetime64[D]").astype(int)
        first = starts[:1].sum()
        days = f"""SELECT case_no, (local_time(time)::DATE - DATE '1970-01-01' - {first})::INTEGER
                   AS code FROM cases WHERE time NOTNULL"""
        day = by_case(reader, days, found.numbers, np.int32)
        if not (is_dated := day >= 0).all():
            found = CaseValues(*(a[is_dated] for a in (found.numbers, found.people, found.values)))
        self.period = np.searchsorted(starts - first, day[is_dated], "right").astype(np.int32) - 1
        self.numbers, self.values = found.numbers, found.values
        self.people, users = number(found.people)
        self.users = len(users)
        self.volumes = np.bincount(self.period, minlength=len(starts))
        self.bounds = UNBOUNDED if settings.metric == COVERAGE else settings.metric.bounds
        self._groupings: dict[str, Grouping] = {}

    def rows(self, group: Array | None = None) -> Rows:
        """All of them. `group` is each one's, on which only coverage depends."""
        places = np.arange(len(self.numbers), dtype=np.int32)
        if self.settings.metric != COVERAGE:
            return Rows(places, self.values)
        cell = self.period + (0 if group is None else len(self.periods) * group.astype(int))
        return Rows(places, self._coverage_values(cell))

    def grouping(self, dimension: Dimension) -> Grouping:
        if dimension.name not in self._groupings:
            self._groupings[dimension.name] = dimension.groups(self.reader, self.numbers)
        return self._groupings[dimension.name]

    def cells(self, rows: Rows, cell: Array, count: int) -> Cells:
        people = self.people[rows.places]
        return Cells.of(rows.values, people, cell, (count, self.users), self.bounds)

    def by_period(self, rows: Rows) -> Cells:
        return self.cells(rows, self.period[rows.places], len(self.periods))

    def mean(self, rows: Rows) -> Means:
        return self.cells(rows, np.zeros(len(rows.places), int), 1).means

    def during(self, rows: Rows, periods: Array) -> Rows:
        return rows[np.isin(self.period[rows.places], periods)]

    def coverage(self, places: Array, cell: Array) -> Array:
        """By cell, of these cases."""
        numbers = self.numbers[places]
        return coverage_by_group(self.reader, self.model, self.settings.k, numbers, cell)

    def unit(self, rows: Rows) -> float | None:
        """What a hit is usually worth, which the rounding of anything but a rate needs."""
        count = max(np.count_nonzero(rows.values), 1)
        return None if self.bounds == RATE else float(rows.values.sum() / count)

    def _values(self) -> CaseValues:
        reader, metric, k = self.reader, self.settings.metric, self.settings.k
        if metric == COVERAGE:
            cases = model_cases(reader, self.model)
            return CaseValues.of(cases, np.zeros(len(cases.numbers)))
        values = list_values if metric.name in LIST_METRICS else case_values
        return values(reader, self.model, metric, k)

    def _coverage_values(self, cell: Array) -> Array:
        """The jackknife's pseudo-values. A cell's mean is its coverage, and they vary as it does.

        Without a user, it would lose the items that only they were shown.
        """
        places = np.arange(len(cell))
        lone = self.reader.arrays(
            f"""SELECT min(place) AS place, 1 / (SELECT count(*) FROM catalogue WHERE candidate) v
                FROM {top_lists(self.reader, self.model, self.settings.k)} JOIN members
                USING (case_no) WHERE item IN (SELECT item FROM catalogue WHERE candidate)
                GROUP BY cell, item HAVING min(person) = max(person)""",
            members=pd.DataFrame(
                {"case_no": self.numbers, "place": places, "person": self.people, "cell": cell}
            ),
        )
        own, cases = np.bincount(lone["place"], lone["v"], len(cell)), np.bincount(cell)
        usual = ratio(np.bincount(cell, own), cases)
        return np.asarray(self.coverage(places, cell)[cell] + cases[cell] * (own - usual[cell]))
