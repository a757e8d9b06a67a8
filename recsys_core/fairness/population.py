"""The audited cases, summed once so that any comparison of groups costs next to nothing.

A stratum is one combination of groups. A unit is one user's cases with one stratum: a birthday, a
phone call or a cohort can put a user in several. Sums of products over each user's units, kept by
pair of strata, give the cluster-robust variance of any set of strata against any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.ragged import Ragged
from recsys_core.dimensions.grouping import Grouping
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import RATE, Bounds
from recsys_core.stats.numbering import number, number_units


@dataclass(frozen=True)
class Partition:
    """Cells of strata, each to be compared with the rest of a pool."""

    shape: tuple[int, ...]
    cell: Array  # by stratum
    pool: Array  # by stratum
    users: Array  # by cell
    other_users: Array  # by cell: users with a case in the pool, outside the cell


class Population:
    def __init__(
        self,
        people: Array,
        groupings: Sequence[Grouping],
        min_users: int,
        unpooled: Sequence[Grouping] = (),
    ) -> None:
        """`people` says whose each case is. Groups of under `min_users` users get no figures.

        `unpooled` has those of `groupings` whose small groups were pooled, as they were before.
        """
        self.people = people
        self.audited = range(len(groupings))
        self.unpooled = range(len(groupings), len(groupings) + len(unpooled))
        self.groupings = groupings = [*groupings, *unpooled]
        self.min_users = min_users
        stratum = np.zeros(len(people), dtype=np.int32)
        for grouping in groupings:
            stratum = number(stratum.astype(np.int64) * len(grouping.labels) + grouping.codes)[0]
        self.strata = count = int(stratum.max()) + 1
        example = np.zeros(count, dtype=np.int64)
        example[stratum] = np.arange(len(people))
        self.codes = [grouping.codes[example] for grouping in groupings]  # by attribute, stratum

        self.case_stratum = stratum
        user = number(people)[0]
        self.case_unit, units = number_units(user, stratum)
        self.unit_user, self.unit_stratum = user[units], stratum[units]
        self.unit_cases = np.bincount(self.case_unit).astype(float)
        by_user = Ragged.from_owners(self.unit_user, np.arange(len(units)), 0)
        self.left, self.right = (a.astype(np.int32) for a in by_user.take(self.unit_user).flat())
        pairs = (
            self.unit_stratum[self.left].astype(np.int64) * count + self.unit_stratum[self.right]
        )
        self.pair, distinct = number(pairs)
        self.pair_left, self.pair_right = np.divmod(distinct, count)
        self._partitions: dict[object, Partition] = {}

    def index(self, attribute: str) -> int:
        return [grouping.name for grouping in self.groupings].index(attribute)

    def grouping(self, attribute: str) -> Grouping:
        return self.groupings[self.index(attribute)]

    @cached_property
    def stratum_cases(self) -> Array:
        return np.bincount(self.case_stratum).astype(float)

    def is_large(self, attribute: int) -> Array:
        """By group: whether it has enough users to have figures."""
        return np.asarray(self.partition((attribute,)).users >= self.min_users)

    def is_known(self, attribute: int) -> Array:
        """By stratum."""
        return np.asarray(self.codes[attribute] < len(self.groupings[attribute].labels) - 1)

    def comparable(self, attribute: int) -> Array:
        """By group: whether it is known and large."""
        return np.append(self.is_large(attribute)[:-1], False)

    def is_pooled(self, attribute: int) -> Array:
        """By group of one of `unpooled`: whether it has cases, and those are in `other`."""
        whole = self.groupings[attribute]
        has_cases = self.partition((attribute,)).users > 0
        return np.asarray(has_cases & ~np.isin(whole.labels, self.grouping(whole.name).labels))

    def effective_users(self, attribute: int) -> Array:
        """By group."""
        grouping = self.groupings[attribute]
        return effective_users(self.people, grouping.codes, len(grouping.labels))

    def partition(self, attributes: tuple[int, ...], reference: int | None = None) -> Partition:
        """A cell for each combination of these attributes' groups.

        The pool is the `reference` group of the first. Without one it is everyone for whom
        the attribute that is least often known is known.
        """
        key = attributes, reference
        if key not in self._partitions:
            shape = tuple(len(self.groupings[at].labels) for at in attributes)
            cell = np.ravel_multi_index([self.codes[at] for at in attributes], shape)
            pools = [self.is_known(at) for at in attributes]
            pool = min(pools, key=lambda each: float(self.stratum_cases @ each))
            if reference is not None:
                pool = self.codes[attributes[0]] == reference
            counts = self._count_users(cell, pool, int(np.prod(shape)))
            self._partitions[key] = Partition(shape, cell, pool, *counts)
        return self._partitions[key]

    @cached_property
    def _sharing(self) -> tuple[Array, Array, Array, Array]:
        """Users with one unit, by stratum. For the others: their units' strata, and each pair."""
        is_shared = np.bincount(self.unit_user)[self.unit_user] > 1
        place, differ = np.cumsum(is_shared) - 1, self.left != self.right
        alone = np.bincount(self.unit_stratum[~is_shared], minlength=self.strata)
        return (
            alone,
            self.unit_stratum[is_shared],
            place[self.left[differ]],
            place[self.right[differ]],
        )

    def _count_users(self, cell: Array, pool: Array, cells: int) -> tuple[Array, Array]:
        alone, stratum, left, right = self._sharing
        own, pooled = cell[stratum], pool[stratum]
        together = own[left] == own[right]

        def lacks(link: Array) -> Array:
            return np.asarray(np.bincount(left[link], minlength=len(own)) == 0)

        first_in_cell = lacks(together & (right < left))
        first_in_pool = pooled & lacks(pooled[right] & (right < left))
        only_here = first_in_pool & lacks(pooled[right] & ~together)
        users = np.bincount(cell, alone, cells) + np.bincount(own, first_in_cell, cells)
        confined = np.bincount(cell, alone * pool, cells) + np.bincount(own, only_here, cells)
        return users, np.asarray(alone @ pool + first_in_pool.sum() - confined)


class Totals:
    """One model's per-case values, summed over a population."""

    def __init__(self, population: Population, values: Array, bounds: Bounds = RATE) -> None:
        self.population, self.bounds = population, bounds
        # What one hit is usually worth, where it is not simply 1.
        self.unit = (
            None if bounds == RATE else float(values.sum() / max(np.count_nonzero(values), 1))
        )
        self.values = values
        self.unit_sums = np.bincount(population.case_unit, values)
        self.sums = np.bincount(population.unit_stratum, self.unit_sums)
        self.squares = np.bincount(population.case_stratum, values**2)
        sides = [
            (self.unit_sums[units], population.unit_cases[units])
            for units in (population.left, population.right)
        ]
        # [left's sum or cases, right's sum or cases, pair of strata]
        self.products = np.array(
            [[np.bincount(population.pair, a * b) for b in sides[1]] for a in sides[0]]
        )

    def by_user(self, strata: Array) -> tuple[Array, Array]:
        """Each user's sum of values and number of cases, among the strata marked."""
        population = self.population
        chosen = strata[population.unit_stratum]
        user = population.unit_user[chosen]
        cases = np.bincount(user, population.unit_cases[chosen])
        return np.bincount(user, self.unit_sums[chosen])[cases > 0], cases[cases > 0]

    def largest_residuals(self, cell: Array, means: Array) -> Array:
        """By cell of strata: the most that a user's sum exceeds the mean times their cases."""
        population, count = self.population, len(means)
        own = cell[population.unit_stratum]
        member, example = number_units(population.unit_user, own)
        residuals = np.bincount(member, self.unit_sums - means[own] * population.unit_cases)
        largest = np.zeros(count)
        np.maximum.at(largest, own[example], residuals)
        return largest


def effective_users(people: Array, codes: Array, groups: int) -> Array:
    """By group, from each case's user and group: Kish's count, as in `Means`."""
    unit, example = number_units(people, codes)
    cases = np.bincount(unit)
    total, squares = (np.bincount(codes[example], cases**power, groups) for power in (1, 2))
    return ratio(total**2, squares)
