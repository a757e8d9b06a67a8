"""What the candidate does to each group's gap to the others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from recsys_core.comparison.sides import Change, Sides
from recsys_core.comparison.wording import change_text
from recsys_core.dimensions.grouping import UNKNOWN, Grouping
from recsys_core.dimensions.wording import people
from recsys_core.fairness.privacy import MIN_GROUP_USERS, STEP, round_change, round_comparison
from recsys_core.metrics.definitions import Metric
from recsys_core.stats.corrections import ALPHA, holm
from recsys_core.stats.intervals import student

COLUMNS = ["attribute", "group", "base", "candidate", "change", "low", "high"]


@dataclass(frozen=True)
class Gap:
    """A group, the other known groups, and the error of the change in the gap between them."""

    attribute: str
    group: str
    own: Change
    rest: Change
    error: float


def measure_gaps(sides: Sides, groupings: Iterable[Grouping]) -> Iterator[Gap]:
    for grouping in groupings:
        units, example = sides.summed(grouping.codes)
        is_known = grouping.codes[example] != grouping.labels.index(UNKNOWN)
        units, codes = units.take(is_known), grouping.codes[example][is_known]
        for code in np.flatnonzero(np.bincount(codes)):
            is_rest = codes != code
            own, rest = (units.take(rows).change(tested=False) for rows in (~is_rest, is_rest))
            if min(own.fewest_users, rest.fewest_users) >= MIN_GROUP_USERS:
                parts = units.influence(is_rest.astype(int), 2)[1] * np.where(is_rest, -1, 1)
                error = np.sqrt((np.bincount(units.people, parts) ** 2).sum())
                yield Gap(grouping.name, grouping.labels[code], own, rest, error)


def gap_changes(gaps: Iterable[Gap], margin: float, rounded: bool) -> pd.DataFrame:
    """`base` and `candidate` are the group's value less that of the other known groups."""
    rows, p_values, verdicts = [], [], []
    for gap in gaps:
        pairs = list(zip(gap.own.means, gap.rest.means, strict=True))
        before, after = (float((inside.value - others.value)[0]) for inside, others in pairs)
        dof = min(side.dof[0] for pair in pairs for side in pair)
        low, high = student(np.array(after - before), np.array(gap.error), dof)
        p_values.append(2 * stdtr(dof, -abs(after - before) / max(gap.error, 1e-12)))
        is_small = max(-low, high) < margin * abs(gap.rest.means[0].value[0])
        verdicts.append((is_small, "widened" if abs(after) > abs(before) else "narrowed"))
        figures: list[Any] = [before, after, after - before, low, high]
        if rounded:
            shown = [round_comparison(*pair, gap.own.unit) for pair in pairs]
            step = max(each[name + STEP][0] for each in shown for name in ("value", "others"))
            before, after = (each["gap"][0] for each in shown)
            figures = [before, after, *round_change(before, after, (high - low) / 2, step), step]
        rows.append((gap.attribute, gap.group, *map(float, figures)))
    judged = [
        way if p < ALPHA else "no_material_change" if is_small else "inconclusive"
        for p, (is_small, way) in zip(holm(np.array(p_values)), verdicts, strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS + ["base" + STEP] * rounded).assign(verdict=judged)


def gaps_sentence(gaps: pd.DataFrame, metric: Metric) -> str:
    if gaps.empty:
        return "No two groups of people are known, and large enough to compare."
    said = []
    for way in ("widened", "narrowed"):
        rows = gaps[gaps["verdict"] == way].dropna(subset="change")
        if len(rows):
            behind = rows["candidate" if way == "widened" else "base"]
            row = rows.loc[behind.idxmin() if metric.higher_is_better else behind.idxmax()]
            ends = (change_text(row, name, metric) for name in ("base", "candidate"))
            who = people({row["attribute"]: row["group"]})
            said.append(f"The gap between {who} and the others {way}, from {' to '.join(ends)}.")
    return " ".join(said) or "No gap between groups is confirmed to have widened or narrowed."
