"""From a gap and its test to a verdict."""

import numpy as np
from scipy.special import ndtri

from recsys_core.cases.ragged import Array
from recsys_core.fairness.contrasts import Contrasts
from recsys_core.metrics.intervals import ratio

LEVEL = 0.05
# One model's groups and its slices share the level, so that 5% holds for the audit as a whole.
GROUPS_SHARE, SLICES_SHARE = 0.8, 0.2
POWER = 0.8

VERDICTS = {
    "worse": "Served worse",
    "better": "Served better",
    "no_material_gap": "No material gap",
    "inconclusive": "Too little data",
    "suppressed": "Suppressed",
    "reference": "Reference group",
}
CONFIRMED = ("worse", "better")


def figures(found: Contrasts) -> dict[str, Array]:
    """The columns that groups and slices share, by cell."""
    low, high = found.own.interval()
    gap_low, gap_high = found.interval()
    return {
        "users": found.own.users,
        "cases": found.own.cases,
        "value": found.own.value,
        "low": low,
        "high": high,
        "error": found.own.error,
        "others": found.rest.value,
        "gap": found.gap,
        "gap_low": gap_low,
        "gap_high": gap_high,
        "gap_error": found.error,
        "ratio": ratio(found.own.value, found.rest.value),
    }


def judge(columns: dict[str, Array], margin: float) -> Array:
    """The verdict of each row of `figures` that also has `p_adjusted`."""
    allowed = margin * columns["others"]
    is_inside = (columns["gap_low"] > -allowed) & (columns["gap_high"] < allowed)
    is_confirmed = columns["p_adjusted"] < LEVEL
    return np.select(
        [is_inside, is_confirmed & (columns["gap"] < 0), is_confirmed & (columns["gap"] > 0)],
        ["no_material_gap", "worse", "better"],
        "inconclusive",
    ).astype(object)


def detectable_gap(chance_error: Array, tests: int) -> Array:
    """The smallest gap that would be confirmed four times in five, among this many tests."""
    needed = LEVEL * GROUPS_SHARE / max(tests, 1)
    distance = ndtri(1 - needed / 2) + ndtri(POWER)
    return np.where(chance_error > 0, distance * chance_error, np.nan)
