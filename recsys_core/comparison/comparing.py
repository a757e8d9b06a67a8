"""From two models to the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf, isfinite

from recsys_core.comparison.guards import Guard, judge_guards
from recsys_core.comparison.pairing import Pairing
from recsys_core.comparison.result import Comparison
from recsys_core.comparison.rule import Evidence, growth_to_settle, weigh
from recsys_core.comparison.segments import Conditions
from recsys_core.comparison.sentences import Findings
from recsys_core.comparison.sides import BASE, CANDIDATE, Change, Sides
from recsys_core.comparison.tables import combination_table, guard_table, segment_table
from recsys_core.dimensions.dimension import Dimension
from recsys_core.errors import InputError
from recsys_core.evaluation.unmatched import unmatched_ids
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import time_span
from recsys_core.stats.differences import SAME

# Beside the audit's defaults. The other dimensions of targets only describe: any two models differ
# in the items that they favour, so one of those would hold every candidate.
ALSO_DECIDING = ("new_user", "history_length", "repeat")
WEEK = 7 * 86_400e6  # in microseconds
MAX_GROUPS = 50  # of a dimension that nobody asked for


def deciding_dimensions(
    pairing: Pairing, dimensions: Mapping[str, Dimension], metric: Metric
) -> list[Dimension]:
    usual = [each for each in dimensions.values() if each.is_default or each.name in ALSO_DECIDING]
    return [each for each in usual if _can_split(pairing, each, metric)]


def usable_dimensions(
    pairing: Pairing, dimensions: Mapping[str, Dimension], metric: Metric
) -> list[Dimension]:
    """All that make groups that a reader can take in."""
    return [
        each
        for each in dimensions.values()
        if _can_split(pairing, each, metric)
        and (
            each.is_default
            or each.edges
            or len(each.levels or each.values(pairing.reader)) <= MAX_GROUPS
        )
    ]


def _can_split(pairing: Pairing, dimension: Dimension, metric: Metric) -> bool:
    """An arm's lists decide what its people choose, so their choices make no equal groups."""
    return dimension.suits(metric) and (pairing.paired or dimension.of != "target")


def segments_of(
    pairing: Pairing, by: Sequence[Dimension], metric: Metric, *, with_lone: bool = False
) -> Iterator[tuple[Conditions, Change]]:
    """A dimension's lone group is everyone again, so it is left out unless it is asked for."""
    for dimension in by:
        if len(changes := pairing.changes(dimension, metric)) > 1 or with_lone:
            yield from (({dimension.name: label}, own) for label, own in changes.items())


def compare(
    pairing: Pairing,
    dimensions: Mapping[str, Dimension],
    metric: Metric,
    by: Sequence[Dimension] | None,
    guards: Sequence[str],
    margin: float,
    rounded: bool,
) -> Comparison:
    """With no `details`."""
    reader, sides = pairing.reader, pairing.sides(metric)
    unmatched, overall = unmatched_ids(reader, pairing.models), pairing.changed(metric)
    if len(unmatched) == len(pairing.models) or (pairing.base in unmatched and pairing.paired):
        raise InputError(f"There is nothing to judge. {' '.join(unmatched.values())}")
    if not sides.sums.any():
        raise InputError(f"There is nothing to judge: {metric.name} is 0 in every case of both.")
    judged = pairing.remember(
        ("guards", metric, tuple(guards), margin, *dimensions.values()),
        lambda: judge_guards(pairing, dimensions, metric, guards, margin),
    )
    deciding = by or deciding_dimensions(pairing, dimensions, metric)

    def weighed() -> Evidence:
        groups = segments_of(pairing, deciding, metric, with_lone=bool(by))
        groupings = [each.groups(reader, sides.numbers) for each in deciding if each.of != "target"]
        return weigh(sides, groups, groupings, margin)

    evidence = pairing.remember(("evidence", metric, *deciding, bool(by), margin), weighed)
    verdict = evidence.verdict([each.verdict for each in judged])
    growth = _growth(evidence, judged, margin) if verdict == "undecided" else inf
    more_users, more_weeks = _more(pairing, sides, overall.users, growth)
    findings = Findings(pairing, metric, evidence, judged, margin, rounded)
    gains = sides.direction * (sides.sums[CANDIDATE] - sides.sums[BASE])
    figures = overall.figures()
    return Comparison(
        verdict=verdict,
        sentences=findings.sentences(verdict, more_users, more_weeks),
        notes=list(findings.notes()),
        base=pairing.base,
        candidate=pairing.candidate,
        titles=pairing.titles,
        metric=metric,
        k=pairing.k,
        margin=margin,
        scope=reader.scope,
        paired=pairing.paired,
        users=overall.users,
        cases=overall.cases,
        base_value=figures["base"],
        candidate_value=figures["candidate"],
        change=figures["change"],
        low=figures["low"],
        high=figures["high"],
        p=overall.difference.p,
        overall=evidence.overall.verdict,
        loser=next((each.conditions for each in evidence.losers), None),
        won=int((gains > SAME).sum()) if pairing.paired else None,
        lost=int((gains < -SAME).sum()) if pairing.paired else None,
        more_users=more_users,
        more_weeks=more_weeks,
        segments=segment_table(evidence.segments, rounded, margin),
        combinations=combination_table(evidence.combinations, rounded),
        combinations_tried=evidence.tried,
        guards=guard_table(judged, rounded),
        guard_metrics={each.name: each.metric for each in judged},
        details=None,
        rounded=rounded,
        simulated=reader.summary.simulated,
    )


def _growth(evidence: Evidence, guards: Sequence[Guard], margin: float) -> float:
    """Enough to confirm the change seen, or one of the margin's size if that is still open."""
    overall = evidence.overall
    needs = [each.growth for each in guards if each.verdict != "within"]
    if overall.verdict != "better":
        size = abs(overall.change.gain)
        if overall.verdict == "inconclusive":
            size = max(size, margin * abs(overall.change.means[BASE].value[0]))
        needs.append(growth_to_settle(overall.change.difference, size))
    return max(needs)


def _more(
    pairing: Pairing, sides: Sides, users: int, growth: float
) -> tuple[int | None, int | None]:
    """Users, to two digits, and weeks at the pace so far."""
    if not isfinite(growth):
        return None, None
    extra = max(growth - 1, 0.1)
    span = pairing.remember(
        ("span", sides.metric), lambda: time_span(pairing.reader, sides.numbers)
    )
    weeks = (span[1] - span[0]) / WEEK if span else 0
    return ceil(float(f"{users * extra:.2g}")), ceil(weeks * extra) if weeks else None
