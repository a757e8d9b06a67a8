"""The rule: ship, hold or undecided. docs/error-rates.md gives its error rates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Literal

from scipy.special import ndtri

from recsys_core.comparison.segments import Conditions, Segment, judge_segments, search_combinations
from recsys_core.comparison.sides import Change, Sides
from recsys_core.dimensions.grouping import Grouping
from recsys_core.fairness.verdicts import POWER
from recsys_core.stats.corrections import ALPHA
from recsys_core.stats.differences import SAME, Difference

Verdict = Literal["ship", "hold", "undecided"]

# One-sided chances of a false finding between equal models. They add up to 5%.
BETTER, WORSE, SEGMENT_WORSE, GUARD_BROKEN = ALPHA / 2, 0.01, 0.01, 0.005
# A false "better" is paid for already, whether it ends in ship or in hold. So a candidate that is
# better overall has its segments tested at the whole level.
SEGMENT_WORSE_IF_BETTER = ALPHA
COMBINATIONS_SHARE = 0.1
_ERRORS_TO_SETTLE = 1 + ndtri(POWER) / ndtri(1 - ALPHA / 2)  # in half-widths of an interval


@dataclass(frozen=True)
class Evidence:
    overall: Segment
    segments: list[Segment]
    combinations: list[Segment]
    tried: int  # combinations

    @property
    def losers(self) -> list[Segment]:
        """Those confirmed as worse: groups before combinations, and the surest first."""
        worse = [each for each in (*self.segments, *self.combinations) if each.verdict == "worse"]
        return sorted(worse, key=lambda each: (len(each.conditions), each.change.difference.p))

    def verdict(self, guards: Sequence[str] = ()) -> Verdict:
        """`guards` has the verdict of each."""
        if self.overall.verdict == "worse" or self.losers or "beyond" in guards:
            return "hold"
        is_safe = all(each == "within" for each in guards)
        return "ship" if self.overall.verdict == "better" and is_safe else "undecided"


def weigh(
    sides: Sides,
    groups: Iterable[tuple[Conditions, Change]],
    groupings: Sequence[Grouping],
    margin: float,
) -> Evidence:
    """`groups` are the segments, and `groupings` of the rows of `sides` are combined."""
    change = sides.change()
    found = change.difference
    p = found.p / 2 if found.low > 0 or found.high < 0 else max(found.p / 2, BETTER)
    overall = Segment({}, change).judged(p, BETTER if change.gain > 0 else WORSE, margin)
    level = SEGMENT_WORSE_IF_BETTER if overall.verdict == "better" else SEGMENT_WORSE
    segments = judge_segments(groups, level * (1 - COMBINATIONS_SHARE), margin)
    if overall.verdict == "worse":  # any combination would only repeat that
        return Evidence(overall, segments, [], 0)
    known = (each.conditions for each in segments if each.verdict == "worse")
    searched = search_combinations(sides, groupings, known, level * COMBINATIONS_SHARE, margin)
    return Evidence(overall, segments, *searched)


def judge_guard(found: Difference, direction: int, allowed: float, guards: int) -> str:
    """`allowed` is the loss that does not matter, and `guards` how many there are."""
    worst, best = (found.low, found.high) if direction > 0 else (-found.high, -found.low)
    if worst >= -allowed:
        return "within"
    return "beyond" if best < -allowed and found.p / 2 < GUARD_BROKEN / guards else "inconclusive"


def growth_to_settle(found: Difference, distance: float) -> float:
    """How many times the data would, four times in five, show the change `distance` from a line."""
    half_width = (found.high - found.low) / 2
    if abs(distance) < SAME or not isfinite(half_width):
        return inf
    return float((_ERRORS_TO_SETTLE * half_width / distance) ** 2)
