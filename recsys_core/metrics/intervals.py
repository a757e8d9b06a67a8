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
    """The same from each user's sum of values and number of cases.

    It is Wilson's interval at the effective sample size (Kish), which stays inside [0, 1] and has
    a width even where nobody has a hit.
    """
    users, cases = len(sums), int(counts.sum())
    if users == 0:
        return Estimate(np.nan, np.nan, np.nan, np.nan, 0, 0)
    mean = float(sums.sum() / cases)
    if users == 1:
        return Estimate(mean, 0.0, 1.0, np.nan, cases, 1)
    variance = float(((sums - mean * counts) ** 2).sum()) / cases**2 * users / (users - 1)
    size = mean * (1 - mean) / variance if variance > 1e-20 else users
    pull = float(stdtrit(users - 1, 0.975)) ** 2 / size
    centre = (mean + pull / 2) / (1 + pull)
    half = np.sqrt(pull * max(mean * (1 - mean), 0) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([min(centre - half, mean), max(centre + half, mean)], 0, 1)
    return Estimate(mean, float(low), float(high), variance**0.5, cases, users)
