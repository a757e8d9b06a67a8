"""The change for each group, and the search for the combinations of groups that lose most."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import nan, prod

import numpy as np

from recsys_core.comparison.sides import Change, Sides, by_code
from recsys_core.dimensions.grouping import UNKNOWN, Grouping
from recsys_core.fairness.privacy import MIN_GROUP_USERS
from recsys_core.fairness.slices import MAX_CELLS, MAX_SLICES, MIN_SLICE_USERS
from recsys_core.stats.corrections import holm
from recsys_core.stats.intervals import ratio
from recsys_core.stats.numbering import number

MAX_DIMENSIONS = {2: 12, 3: 5}  # by the number of groups combined: the first so many are searched

Conditions = dict[str, str]  # a group by dimension


@dataclass(frozen=True)
class Segment:
    conditions: Conditions
    change: Change
    p: float = nan  # one-sided, and corrected for all that were tested with it
    verdict: str = "suppressed"

    def judged(self, p: float, level: float, margin: float) -> "Segment":
        found, allowed = self.change.difference, margin * abs(self.change.means[0].value[0])
        if p < level:
            verdict = "better" if self.change.gain > 0 else "worse"
        else:
            is_inside = -allowed < found.low and found.high < allowed
            verdict = "no_material_change" if is_inside else "inconclusive"
        return replace(self, p=p, verdict=verdict)

    def is_vouched_for(self, margin: float) -> bool:
        """Whether a loss beyond the margin is ruled out."""
        if self.verdict != "inconclusive":
            return self.verdict in ("better", "no_material_change")
        found, direction = self.change.difference, self.change.direction
        worst = found.low if direction > 0 else -found.high
        return bool(worst > -margin * abs(self.change.means[0].value[0]))


def judge_segments(
    groups: Iterable[tuple[Conditions, Change]], level: float, margin: float
) -> list[Segment]:
    """`level` is the chance of calling any of them worse, if none is; and likewise better."""
    found = [Segment(conditions, change) for conditions, change in groups]
    tested = [at for at, each in enumerate(found) if each.change.fewest_users >= MIN_GROUP_USERS]
    adjusted = holm(np.array([found[at].change.difference.p for at in tested]))
    for at, p in zip(tested, adjusted, strict=True):
        found[at] = found[at].judged(float(p) / 2, level, margin)
    return found


def search_combinations(
    sides: Sides,
    groupings: Sequence[Grouping],
    known: Iterable[Conditions],
    level: float,
    margin: float,
) -> tuple[list[Segment], int]:
    """The few with the most evidence of a loss, and how many were tried.

    Those inside a group that is `known` to be worse are left out, or its loss would come back as
    one for its men, its women, and so on.
    """
    usable = [each for each in groupings if np.ptp(each.codes) > 0]
    stratum = np.zeros(len(sides.people), np.int64)
    for grouping in usable:
        stratum = number(stratum.astype(np.int64) * len(grouping.labels) + grouping.codes)[0]
    units, example = sides.summed(stratum)
    usable = [replace(each, codes=each.codes[example]) for each in usable]
    tables = [
        table
        for size, most in MAX_DIMENSIONS.items()
        for table in combinations(usable[:most], size)
        if prod(len(each.labels) for each in table) <= MAX_CELLS
    ]
    screened = [cell for table in tables for cell in _screen(units, table)]
    worse = list(known)
    suspects = sorted(
        (cell for cell in screened if cell[0] < 0 and not _is_inside(cell[1], worse)),
        key=lambda cell: cell[0],
    )
    by_name, found = {each.name: each for each in usable}, []
    for _, conditions in suspects[: 2 * MAX_SLICES]:
        rows = [by_name[n].codes == by_name[n].labels.index(g) for n, g in conditions.items()]
        change = units.take(np.all(rows, axis=0)).change()
        found.append((change.difference.p / 2 * len(screened), Segment(conditions, change)))
    worse = [each.conditions for p, each in found if p < level]
    kept = [
        each.judged(min(p, 1), level, margin)
        for p, each in sorted(found, key=lambda pair: pair[0])
        if not _is_inside(each.conditions, worse)
    ]
    return kept[:MAX_SLICES], len(screened)


def _screen(units: Sides, table: Sequence[Grouping]) -> list[tuple[float, Conditions]]:
    """Each cell that is large enough, with its gain in standard errors."""
    shape = [len(each.labels) for each in table]
    count, cells = prod(shape), np.ravel_multi_index([each.codes for each in table], shape)
    users, example = units.summed(cells)
    cells = cells[example]
    change, parts = users.influence(cells, count)
    error = np.sqrt(np.bincount(cells, parts**2, count))
    score = units.direction * np.nan_to_num(ratio(change, np.maximum(error, 1e-12)))
    is_large = by_code(cells, users.counts > 0, count).min(axis=0) >= MIN_SLICE_USERS
    found = []
    for cell in np.flatnonzero(is_large):
        codes = np.unravel_index(cell, shape)
        conditions = {g.name: g.labels[code] for g, code in zip(table, codes, strict=True)}
        if UNKNOWN not in conditions.values():
            found.append((float(score[cell]), conditions))
    return found


def _is_inside(conditions: Conditions, wider: Iterable[Conditions]) -> bool:
    return any(each.items() < conditions.items() for each in wider)
