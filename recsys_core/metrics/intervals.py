"""A metric's mean and its 95% interval, with the user as the unit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from recsys_core.cases.ragged import Array


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    error: float  # cluster-robust standard error
    cases: int
    users: int


def estimate(values: ArrayLike, people: ArrayLike) -> Estimate:
    """The mean of per-case `values` between 0 and 1, where `people` says whose each case is."""
    _, person = np.unique(np.asarray(people), return_inverse=True)
    return estimate_from_totals(np.bincount(person, np.asarray(values, float)), np.bincount(person))


def estimate_from_totals(sums: Array, counts: Array) -> Estimate:
    """The same from each user's sum of values and number of cases."""
    users, cases = len(sums), int(counts.sum())
    if users == 0:
        return Estimate(np.nan, np.nan, np.nan, np.nan, 0, 0)
    mean = sums.sum() / cases
    squares = ((sums - mean * counts) ** 2).sum(), (counts.astype(float) ** 2).sum()
    means = Means(*np.array([[mean], [cases], [users], [squares[0]], [squares[1]]], dtype=float))
    low, high = means.interval()
    return Estimate(float(mean), float(low[0]), float(high[0]), float(means.error[0]), cases, users)


@dataclass(frozen=True)
class Means:
    """Any number of means between 0 and 1, each with what its interval needs to know of users."""

    value: Array
    cases: Array
    users: Array
    scatter: Array  # the sum over users of (their total - value * their cases) squared
    crowding: Array  # the sum over users of their cases squared

    @property
    def error(self) -> Array:
        """The usual cluster-robust standard error."""
        return ratio(np.sqrt(ratio(self.scatter * self.users, self.users - 1)), self.cases)

    @property
    def effective_users(self) -> Array:
        """Kish's count: fewer than there are, where a few users have most of the cases."""
        return ratio(self.cases**2, self.crowding)

    @property
    def freedom(self) -> Array:
        return np.asarray(np.maximum(self.effective_users - 1, 1))

    @property
    def variance(self) -> Array:
        """Above `error` squared where a few heavy users pull the mean towards themselves."""
        return ratio(self.scatter, self.cases**2 - self.crowding)

    def interval(self) -> tuple[Array, Array]:
        """Wilson's 95% interval at the effective sample size.

        It stays inside [0, 1], and has a width even where nobody has a hit.
        """
        mean, variance = self.value, self.variance
        spread = np.maximum(mean * (1 - mean), 0)
        size = np.where(
            (variance > 1e-20) & (spread > 0), ratio(spread, variance), self.effective_users
        )
        # A hit or two cannot show how alike a user's cases are, so then lean to their being alike.
        doubt = 1 / (1 + 4 * size * np.minimum(mean, 1 - mean))
        size = 1 / (ratio(1 - doubt, size) + ratio(doubt, np.minimum(size, self.effective_users)))
        pull = ratio(stdtrit(self.freedom, 0.975) ** 2, size)
        centre = (mean + pull / 2) / (1 + pull)
        half = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
        half = np.where(self.users == 1, 1, half)
        low, high = np.minimum(centre - half, mean), np.maximum(centre + half, mean)
        return np.clip(low, 0, 1), np.clip(high, 0, 1)


def ratio(above: ArrayLike, below: ArrayLike) -> Array:
    """`above / below`, and NaN where `below` is not positive."""
    divisor = np.asarray(below, dtype=float)
    return np.asarray(np.asarray(above) / np.where(divisor > 0, divisor, np.nan))
