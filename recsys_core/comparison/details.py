"""What describes a comparison, beyond its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.cases.describing import case_titles
from recsys_core.comparison import lists
from recsys_core.comparison.comparing import deciding_dimensions, segments_of, usable_dimensions
from recsys_core.comparison.gaps import gap_changes, gaps_sentence, measure_gaps
from recsys_core.comparison.pairing import Pairing
from recsys_core.comparison.result import Comparison, Details
from recsys_core.comparison.rule import BETTER
from recsys_core.comparison.segments import judge_segments
from recsys_core.comparison.sides import Sides
from recsys_core.comparison.tables import segment_table
from recsys_core.comparison.wording import against, range_text
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.wording import people
from recsys_core.messages import counted
from recsys_core.metrics.definitions import METRICS
from recsys_core.stats.differences import SAME

MAX_MOVED = 10  # cases each way
VALUE = METRICS["value"]


def describe(
    found: Comparison,
    pairing: Pairing,
    dimensions: Mapping[str, Dimension],
    by: Sequence[Dimension],
) -> Details:
    metric, reader, sides = found.metric, pairing.reader, pairing.sides(found.metric)
    deciding = by or deciding_dimensions(pairing, dimensions, metric)
    others = [
        each for each in usable_dimensions(pairing, dimensions, metric) if each not in deciding
    ]
    segments = pairing.remember(
        ("other segments", metric, found.margin, *others),
        lambda: judge_segments(segments_of(pairing, others, metric), BETTER, found.margin),
    )
    audited = [each for each in deciding if each.of != "target" and (by or each.is_default)]
    measured = pairing.remember(
        ("gaps", metric, *audited),
        lambda: list(measure_gaps(sides, (each.groups(reader, sides.numbers) for each in audited))),
    )
    gaps = gap_changes(measured, found.margin, found.rounded)
    money = _money(pairing)
    return Details(
        other_segments=segment_table(segments, found.rounded, found.margin),
        gaps=gaps,
        money=money,
        sentences={
            "cases": _cases_sentence(found),
            "combinations": _combinations_sentence(found),
            "gaps": gaps_sentence(gaps, metric),
            "money": _money_sentence(money, pairing.paired) if money else "",
        },
    )


def with_lists(details: Details, found: Comparison, pairing: Pairing) -> Details:
    """And what changes in the lists, and in single cases."""
    changes = pairing.remember("list changes", lambda: lists.list_changes(pairing)).copy()
    shares = pairing.remember("exposure shares", lambda: lists.exposure_shares(pairing))
    overlap = pairing.remember("overlap", lambda: lists.overlap(pairing))
    moved = pairing.remember(
        ("moved cases", found.metric), lambda: _moved_cases(pairing, pairing.sides(found.metric))
    )
    exposure_overlap = float(shares.min(axis=0).sum())
    sentence = lists.lists_sentence(changes, overlap, exposure_overlap)
    return replace(
        details,
        lists=changes,
        overlap=overlap,
        exposure_overlap=exposure_overlap,
        items=lists.moved_items(pairing, shares),
        item_groups=lists.moved_item_groups(pairing, shares),
        moved=moved.copy(),
        sentences=details.sentences | {"lists": sentence},
    )


def _cases_sentence(found: Comparison) -> str:
    if found.won is None or found.lost is None:
        return "Each request went to one of the two, so no single case is won or lost."
    tied = found.cases - found.won - found.lost
    won = counted(found.won, "case")
    return f"The candidate wins {won}, loses {found.lost:,} and ties {tied:,}."


def _combinations_sentence(found: Comparison) -> str:
    rows, tried = found.combinations, counted(found.combinations_tried, "combination")
    if not found.combinations_tried:
        return "No combination of groups was searched."
    if len(worse := rows[rows["verdict"] == "worse"]):
        row = worse.iloc[0]
        who = people(row["conditions"])
        return f"Of {tried} of groups, the surest loss is for {who}: {against(row, found.metric)}."
    return f"Among {tried} of two or three groups, the search confirms no further loss."


def _money(pairing: Pairing) -> dict[str, float] | None:
    if "values" not in pairing.reader.summary.has or not pairing.has(VALUE):
        return None
    figures = pairing.changed(VALUE).figures()
    return figures | {"total": figures["change"] * figures["cases"]}


def _money_sentence(money: Mapping[str, float], paired: bool) -> str:
    reach = range_text(money, VALUE)
    said = f"What people chose from the list is worth {against(money, VALUE)} a case"
    said += f" (a change of {reach})." if reach else "."
    if not (money["low"] > 0 or money["high"] < 0):
        return f"{said} That may be no change at all."
    total = f"{abs(money['total']):,.0f} {'more' if money['total'] > 0 else 'less'}"
    caveat = ", in purchases that the lists foresaw but did not cause" * paired
    return f"{said} Over all {money['cases']:,} cases that is {total}{caveat}."


def _moved_cases(pairing: Pairing, sides: Sides) -> pd.DataFrame:
    """Among equal changes, those whose choices moved furthest. A `rank` is the best choice's."""
    reader, (base, candidate) = pairing.reader, sides.sums
    at = np.flatnonzero(np.abs(candidate - base) > SAME) if pairing.paired else slice(0)
    rows = pd.DataFrame(
        {"case_no": sides.numbers[at], "base": base[at], "candidate": candidate[at]}
    )
    before, after = (
        f"""(SELECT case_no, min(rank) AS rank, sum(coalesce(1 / log2(1 + rank), 0)) AS gain
             FROM {reader.model_table(model, "ranks")} GROUP BY case_no)"""
        for model in pairing.models
    )
    found = reader.frame(
        f"""SELECT case_no AS "case", {sides.direction} * (candidate - base) > 0 AS won, base,
                   candidate, a.rank AS base_rank, b.rank AS candidate_rank,
                   row_number() OVER (PARTITION BY won ORDER BY abs(candidate - base) DESC,
                       sign(candidate - base) * (b.gain - a.gain) DESC, case_no DESC) AS place
            FROM moved LEFT JOIN {before} a USING (case_no) LEFT JOIN {after} b USING (case_no)
            WHERE {pairing.paired} QUALIFY place <= {MAX_MOVED} ORDER BY won, place""",
        moved=rows,
    )
    found.insert(1, "title", case_titles(reader, found["case"].to_numpy()))
    return found.drop(columns="place")
