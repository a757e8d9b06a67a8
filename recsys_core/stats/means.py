"""A mean over cases and its interval, with the user as the unit. docs/metrics.md has the method."""

from dataclasses import dataclass, replace
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recsys_core.arrays import Array
from recsys_core.stats.corrections import ALPHA
from recsys_core.stats.intervals import Alpha, Interval, gamma, ratio, student, wilson

# With few hits, no user happens to have two, so cases look independent when they are not. The
# variance is therefore shrunk towards that of one case a user, by a prior worth this many hits.
PRIOR_HITS = 0.25
# An amount's interval allows for one unseen user like the largest seen, and larger by this many
# times the mean's relative error, since a small sample has seen less of the tail.
# benchmarks/interval_coverage.py measures what both constants give.
UNSEEN_GROWTH = 4
# Below this rate a few users can hold most of the hits, which is a long tail too.
RARE = 0.05


class Bounds(NamedTuple):
    """What one case's value can be, which decides the kind of interval."""

    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low


RATE, AMOUNT, UNBOUNDED = Bounds(0, 1), Bounds(0, inf), Bounds(-inf, inf)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    error: float  # cluster-robust standard error
    cases: int
    users: int


def estimate(values: ArrayLike, people: ArrayLike, bounds: Bounds = RATE) -> Estimate:
    """The mean of per-case `values`, where `people` says whose each case is."""
    return estimate_from_totals(*user_totals(values, people), bounds)


def user_totals(values: ArrayLike, people: ArrayLike) -> tuple[Array, Array]:
    """Each user's sum of values and number of cases, in the order of `people`'s codes."""
    _, person = np.unique(np.asarray(people), return_inverse=True)
    return np.bincount(person, np.asarray(values, float)), np.bincount(person)


def estimate_from_totals(sums: Array, counts: Array, bounds: Bounds = RATE) -> Estimate:
    users, cases = np.count_nonzero(counts), int(counts.sum())
    if users == 0:
        return Estimate(nan, nan, nan, nan, 0, 0)
    means = Means.from_totals(sums, counts, bounds)
    figures = (float(each[0]) for each in (means.value, *means.interval(), means.error))
    value, low, high, error = figures
    return Estimate(value, low, high, error, cases, int(users))


@dataclass(frozen=True)
class Means:
    """Any number of means, each with what its interval needs to know of users.

    A user's residual is their total, less the mean times their number of cases.
    """

    value: Array
    cases: Array
    users: Array
    cluster_ss: Array  # the sum over users of their residual squared
    sum_sq_sizes: Array  # the sum over users of their cases squared
    largest: Array | float = nan  # the largest residual, which a long tail's interval needs
    bounds: Bounds = RATE

    @classmethod
    def from_totals(cls, sums: Array, counts: Array, bounds: Bounds = RATE) -> "Means":
        """One mean, from each user's sum of values and number of cases, which may be 0."""
        mean = sums.sum() / counts.sum()
        residuals, sizes = sums - mean * counts, counts.astype(float)
        squares = np.einsum("i,i", residuals, residuals), np.einsum("i,i", sizes, sizes)
        figures = [mean, counts.sum(), np.count_nonzero(counts), *squares, residuals.max()]
        value, cases, users, cluster_ss, sum_sq_sizes, largest = np.array(figures, float)[:, None]
        return cls(value, cases, users, cluster_ss, sum_sq_sizes, largest, bounds)

    @property
    def error(self) -> Array:
        """The usual cluster-robust standard error."""
        return cluster_error(self.cluster_ss, self.users, self.cases)

    @property
    def effective_users(self) -> Array:
        """Kish's count: fewer than there are, where a few users have most of the cases."""
        return ratio(self.cases**2, self.sum_sq_sizes)

    @property
    def dof(self) -> Array:
        return np.asarray(np.maximum(self.effective_users - 1, 1))

    @property
    def variance(self) -> Array:
        """Above `error` squared where a few heavy users pull the mean towards themselves."""
        return ratio(self.cluster_ss, self.cases**2 - self.sum_sq_sizes)

    @property
    def share(self) -> Array:
        """Where a bounded mean lies between its bounds, from 0 to 1."""
        return np.asarray((self.value - self.bounds.low) / self.bounds.span)

    @property
    def sample_size(self) -> Array:
        """How many independent hits or misses would give a bounded mean of this variance."""
        mean, variance = self.share, self.variance / self.bounds.span**2
        spread, users = np.maximum(mean * (1 - mean), 0), self.effective_users
        size = np.where((variance > 1e-20) & (spread > 0), ratio(spread, variance), users)
        shrinkage = PRIOR_HITS / (PRIOR_HITS + size * np.minimum(mean, 1 - mean))
        return ratio(1, ratio(1 - shrinkage, size) + ratio(shrinkage, np.minimum(size, users)))

    def interval(self, alpha: Alpha = ALPHA) -> Interval:
        """Wilson's for a bounded mean, the gamma interval for an amount, and else Student's.

        One user says nothing of others: the interval is then the bounds, NaN where there is none.
        """
        floor, ceiling = (end if np.isfinite(end) else nan for end in self.bounds)
        if np.isfinite(self.bounds.span):
            raised = self._with_unseen_user()
            low = wilson(self.share, self.sample_size, self.dof, alpha)[0]
            high = wilson(raised.share, raised.sample_size, self.dof, alpha)[1]
            low, high = (floor + self.bounds.span * share for share in (low, high))
        elif self.bounds == AMOUNT:
            relative_error = np.nan_to_num(ratio(np.sqrt(self.variance), self.value))
            unseen = (1 + UNSEEN_GROWTH * relative_error) * ratio(self.largest, self.cases)
            low, high = gamma(self.value, self.variance, unseen, alpha)
        else:
            low, high = student(self.value, self.error, self.users - 1, alpha)
        return np.where(self.users == 1, floor, low), np.where(self.users == 1, ceiling, high)

    def _with_unseen_user(self) -> "Means":
        """A rare rate, had there been another like its largest user. Wilson allows for one hit."""
        excess = np.fmax(self.largest - self.bounds.span, 0) * (self.share < RARE)
        value = self.value + ratio(excess, self.cases)
        return replace(self, value=value, cluster_ss=self.cluster_ss + excess**2)


def cluster_error(cluster_ss: ArrayLike, users: ArrayLike, cases: ArrayLike) -> Array:
    """The standard error of a mean, from the sum of its users' squared residuals."""
    count = np.asarray(users)
    return ratio(np.sqrt(ratio(np.asarray(cluster_ss) * count, count - 1)), cases)
