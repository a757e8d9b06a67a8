"""Which target items make a gap, and what is left of it without the one that makes the most."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.describing import item_table
from recsys_core.cases.loading import load_vocabulary
from recsys_core.dimensions.grouping import Grouping
from recsys_core.exhibits import records
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.contrasts import contrast
from recsys_core.fairness.population import Population, Totals
from recsys_core.fairness.privacy import round_gap
from recsys_core.fairness.verdicts import CONFIRMED, judged_figures
from recsys_core.fairness.wording import Measure, comparison, gap_details
from recsys_core.metrics.per_case import case_values
from recsys_core.stats.intervals import ratio
from recsys_core.stats.numbering import count_people, places_in

MAX_ITEMS = 5
# One item makes a gap if no more than this is left without it: of the gap, and of the gap relative
# to the higher side's value. The second spares an item that is simply most of everyone's hits.
MAX_LEFT, MAX_RELATIVE_LEFT = 1 / 2, 2 / 3
THE_REST = "all other items"
_FIGURES = ("users", "value", "value_step", "low", "high", "others", "others_step")
_GAP = ("gap", "gap_low", "gap_high", "ratio")


@dataclass(frozen=True)
class GapItems:
    """Of one group's gap."""

    model: str
    attribute: str
    group: str
    items: pd.DataFrame  # item, name, its `part` of the gap, and that as a `share` of it
    # The `item` and `name` with the largest part, and the group's figures where that is nobody's
    # target. None if no item can be named, or if nothing is left to compare.
    without: dict[str, Any] | None
    one_item_makes_it: bool  # all or most of it
    remains: bool  # without that item, the interval still lies on the gap's side of 0
    measure: Measure

    @property
    def sentence(self) -> str:
        if not (row := self.without):
            return "No item that adds to this gap is common enough to be named and set apart."
        lead = "The largest part is from"
        if self.one_item_makes_it:
            lead = f"One item makes {'most of ' * self.remains}this gap:"
        left = f"the {comparison(row, self.measure)}: a gap of {gap_details(row, self.measure)}"
        if pd.isna(row["gap"]):  # the rounding hides it
            left = "a gap remains" if self.remains else "no such gap can be told from chance"
        return f"{lead} “{row['name']}”. Without it, {left}."

    def to_json(self) -> dict[str, Any]:
        without = self.without and records(pd.DataFrame([self.without]))[0]
        measure = self.measure.code
        return vars(self) | {"items": records(self.items), "without": without, "measure": measure}


def gap_items(auditor: Auditor, attribute: str, group: str) -> GapItems:
    """A case's value is divided among its hits, so that the items' parts add up to the gap."""
    inside, others = auditor.members(attribute, group)
    row, settings = auditor.group(attribute, group), auditor.settings
    values, hits = auditor.cases.values, auditor.remember("hits", partial(_hits, auditor))
    case = places_in(auditor.cases.numbers, hits["case_no"])
    credit = values[case] * np.nan_to_num(
        ratio(hits["weight"], np.bincount(case, hits["weight"])[case])
    )
    weight = inside / inside.sum() - others / max(others.sum(), 1)
    gap, parts = values @ weight, np.bincount(hits["item"], credit * weight[case])
    # An item that few people chose would name them.
    users = count_people(hits["item"].astype(np.int64) << 32 | auditor.cases.people[case])
    named = np.flatnonzero(users >= settings.min_users)
    named = named[parts[named] * gap > 0] if pd.notna(row["others"]) else named[:0]
    named = named[np.argsort(-np.abs(parts[named]), kind="stable")][:MAX_ITEMS]
    table = item_table(load_vocabulary(auditor.reader), named)
    table = pd.DataFrame({"item": table["item"], "name": table["label"], "part": parts[named]})

    without, makes_it, remains = None, False, True
    if len(named) and (left := _without(auditor, int(named[0]), inside, others)):
        exact, shown = left
        higher = max(values[inside].mean(), values[others].mean())
        share_left = exact["gap"] / gap
        relative_left = share_left * higher / max(exact["value"], exact["others"])
        is_gap = row["verdict"] in CONFIRMED or row["gap_low"] * row["gap_high"] > 0
        makes_it = bool(is_gap and share_left < MAX_LEFT and relative_left < MAX_RELATIVE_LEFT)
        remains = exact["gap_high"] < 0 if gap < 0 else exact["gap_low"] > 0
        without = {"item": table["item"][0], "name": table["name"][0], **shown}
    if settings.rounded:
        table["part"] = round_gap(table["part"], max(row["value_step"], row["others_step"]))
        is_shown = (table["part"] != 0) & (abs(row["gap"]) > 0)
        table = table[is_shown].sort_values(["part", "name"], ascending=[gap < 0, True])
    rest = {"item": None, "name": THE_REST, "part": round(row["gap"] - table["part"].sum(), 9)}
    table = pd.DataFrame([*table.to_dict("records"), rest])
    table["share"] = ratio(table["part"] * np.sign(gap), abs(row["gap"]))
    names = auditor.model, row["attribute"], row["group"]
    return GapItems(*names, table, without, makes_it, remains, settings.measure)


def _hits(auditor: Auditor) -> dict[str, Array]:
    """A row per target in the top k. Money is divided by the targets' values, all else equally."""
    ranks, settings = auditor.reader.model_table(auditor.model, "ranks"), auditor.settings
    weight = "1"
    if settings.definition.needs == "values":
        weight, ranks = "coalesce(value, 0)", f"{ranks} JOIN targets USING (case_no, item)"
    return auditor.reader.columns(
        f"SELECT case_no, item, {weight}::DOUBLE AS weight FROM {ranks} WHERE rank <= {settings.k}"
    )


def _without(
    auditor: Auditor, item: int, inside: Array, others: Array
) -> tuple[dict[str, float], dict[str, float]] | None:
    """The group's figures with `item` taken from every case's targets: exact, and as asked for."""
    metric, settings = auditor.settings.definition, auditor.settings
    found = case_values(auditor.reader, auditor.model, metric, settings.k, f"item <> {item}")
    case = places_in(auditor.cases.numbers, found.numbers)
    if not found.values[(inside | others)[case]].any():
        return None
    sides = Grouping.of("side", ["group", "others"], (inside + 2 * others - 1)[case])
    population = Population(found.people, [sides], settings.min_users)
    found_gap = contrast(
        Totals(population, found.values, metric.bounds), population.partition((0,))
    )
    exact, shown = (
        {
            name: float(column[0])
            for name, column in judged_figures(found_gap, np.full(3, np.nan), each).items()
            if name in _FIGURES + _GAP
        }
        for each in (replace(settings, rounded=False), settings)
    )
    return (exact, shown) if pd.notna(exact["gap"]) else None
