"""Two models' values side by side, and the change from one to the other. It knows no workspace."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import nan

import numpy as np
from scipy.special import ndtr

from recsys_core.arrays import Array
from recsys_core.cases.ragged import run_starts
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import CaseValues
from recsys_core.stats.corrections import ALPHA
from recsys_core.stats.differences import SAME, Difference, paired_difference, unpaired_difference
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import AMOUNT, RATE, Means
from recsys_core.stats.numbering import number_units, places_in

BASE, CANDIDATE = 0, 1


@dataclass(frozen=True)
class Sides:
    """Rows of one person each: a case, or several summed. In arms, a row has mostly one side."""

    metric: Metric
    paired: bool
    numbers: Array  # of the row's case, or of any of its cases
    people: Array
    sums: Array  # [side, row]
    counts: Array  # [side, row]
    unit: float | None  # what a hit is usually worth, where it is not simply 1
    is_personal: bool = True  # its rows were chosen by who people are, not by item or time

    @classmethod
    def of(cls, base: CaseValues, candidate: CaseValues, metric: Metric, paired: bool) -> "Sides":
        numbers = np.sort(np.concatenate([base.numbers, candidate.numbers]))
        numbers = numbers[run_starts(numbers)]
        people = np.zeros(len(numbers), np.int32)
        sums, counts = np.zeros((2, len(numbers))), np.zeros((2, len(numbers)), np.int8)
        for side, own in enumerate((base, candidate)):
            at = places_in(numbers, own.numbers)
            people[at], sums[side][at], counts[side][at] = own.people, own.values, 1
        unit = None if metric.bounds == RATE else sums.sum() / max(np.count_nonzero(sums), 1)
        both = cls(metric, paired, numbers, people, sums, counts, unit)
        is_whole = not paired or counts.all()
        return both if is_whole else both.take(np.flatnonzero(counts.all(axis=0)))

    @property
    def direction(self) -> int:
        """The sign of a change for the better."""
        return 1 if self.metric.higher_is_better else -1

    def take(self, rows: Array) -> "Sides":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self,
            numbers=self.numbers.take(rows),
            people=self.people.take(rows),
            sums=self.sums.take(rows, axis=1),
            counts=self.counts.take(rows, axis=1),
        )

    def split(self, codes: Array) -> Iterator[tuple[int, "Sides"]]:
        """Each code that some row has, in rising order, with those rows."""
        order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        for code, rows in enumerate(np.split(order, np.cumsum(sizes))):
            if len(rows):
                yield code, self.take(rows)

    def summed(self, cells: Array | None = None) -> tuple["Sides", Array]:
        """A row for each person in each cell, and the place of one of the rows that it sums."""
        unit, example = number_units(self.people, cells)
        if len(example) == len(unit):
            return self, np.arange(len(unit))
        unit = unit.astype(np.intp)
        sums, counts = (by_code(unit, each, len(example)) for each in (self.sums, self.counts))
        numbers, people = self.numbers[example], self.people[example]
        return replace(self, numbers=numbers, people=people, sums=sums, counts=counts), example

    def change(self, *, tested: bool = True) -> "Change":
        by_user = self.summed()[0]
        sums, counts, bounds = by_user.sums, by_user.counts, self.metric.bounds
        fewest = int(min(map(np.count_nonzero, counts)))
        sides = zip(sums, counts, strict=True)
        return Change(
            users=len(by_user.people),
            fewest_users=fewest,
            cases=int((counts[BASE] if self.paired else counts).sum()),
            means=[Means.from_totals(*side, bounds) for side in sides] if fewest else [],
            difference=_difference(by_user)
            if fewest and tested
            else Difference(nan, nan, nan, 1, self.paired),
            direction=self.direction,
            unit=self.unit,
            is_personal=self.is_personal,
        )

    def influence(self, cells: Array, count: int) -> tuple[Array, Array]:
        """By cell, the change; and by row, its part of that change's error, paired or not."""
        cases = by_code(cells, self.counts, count)
        means = ratio(by_code(cells, self.sums, count), cases)
        parts = self.sums - means.take(cells, axis=1) * self.counts
        parts *= ratio(1, cases).take(cells, axis=1)
        return means[CANDIDATE] - means[BASE], parts[CANDIDATE] - parts[BASE]


@dataclass(frozen=True)
class Change:
    """The candidate less the base, on some cases."""

    users: int
    fewest_users: int  # those of the smaller side; without any there are no figures
    cases: int
    means: list[Means]  # by side
    difference: Difference
    direction: int  # these three are as in `Sides`
    unit: float | None
    is_personal: bool

    @property
    def gain(self) -> float:
        """Positive if the change is for the better."""
        return self.direction * self.difference.value

    def figures(self) -> dict[str, float]:
        base, candidate = (float(side.value[0]) for side in self.means)
        found = self.difference
        sides = {"users": self.users, "cases": self.cases, "base": base, "candidate": candidate}
        return sides | {"change": found.value, "low": found.low, "high": found.high}


def _difference(by_user: Sides) -> Difference:
    sums, counts, bounds = by_user.sums, by_user.counts, by_user.metric.bounds
    if not by_user.paired:
        base, candidate = zip(sums, counts, strict=True)
        found = unpaired_difference(candidate, base, bounds)
        if bounds != AMOUNT:
            return found
        # A small group that happens to lack large amounts looks surer than it is. Pooling
        # lends it the other side's.
        pooled = ((sums - sums.sum() / counts.sum() * counts) ** 2).sum()
        error = np.sqrt(pooled / counts.sum(axis=1).prod())
        return replace(found, p=max(found.p, 2 * ndtr(-abs(found.value) / max(error, SAME))))
    found = paired_difference(sums[CANDIDATE] - sums[BASE], counts[BASE], bounds)
    if bounds != RATE:
        return found
    # Where hardly any user differs, the variance is near 0. As many may have gone unseen as
    # would one time in forty.
    unseen = -np.log(ALPHA / 2) / len(by_user.people)
    low, high = np.clip([found.value - unseen, found.value + unseen], -1, 1)
    return replace(found, low=float(min(found.low, low)), high=float(max(found.high, high)))


def by_code(codes: Array, weights: Array, count: int) -> Array:
    """[side, code], from [side, row]."""
    return np.array([np.bincount(codes, side, count) for side in weights])
