"""What changes in the lists, whatever people chose."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.describing import item_table
from recsys_core.cases.loading import load_vocabulary, model_numbers, sql_among
from recsys_core.comparison.coverage import coverage_change
from recsys_core.comparison.pairing import Pairing
from recsys_core.comparison.repeats import repeat_shares
from recsys_core.comparison.sides import Sides
from recsys_core.comparison.wording import against
from recsys_core.fairness.wording import joined
from recsys_core.items.groups import item_attributes, item_groups
from recsys_core.metrics.definitions import COVERAGE, LIST_METRICS, Metric
from recsys_core.metrics.listed import tally
from recsys_core.metrics.lists import (
    item_categories,
    list_metrics,
    list_values,
    top_lists,
)
from recsys_core.metrics.per_case import CaseValues, read_values
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import UNBOUNDED
from recsys_core.store.reader import Reader

MAX_MOVERS = 5  # each way
MAX_ATTRIBUTES = 3
_FIGURES = ("base", "candidate", "change", "low", "high")
_ALSO = (
    Metric(
        name="price",
        title="Price",
        meaning="The mean price of a listed item.",
        expression="",
        bounds=UNBOUNDED,
        style=",.2f",
    ),
    Metric(
        name="repeats",
        title="Share of repeats",
        meaning="The share of a list that is in the person's history already.",
        expression="",
        bounds=UNBOUNDED,
        style=".1%",
    ),
)
MEASURES = LIST_METRICS | {each.name: each for each in _ALSO}


def list_changes(pairing: Pairing) -> pd.DataFrame:
    """A row per one of `MEASURES` that the data has."""
    reader = pairing.reader
    base, found = coverage_change(pairing)
    rows = [[COVERAGE.name, base, base + found.value, found.value, found.low, found.high]]
    has = {"price": "attributes" in reader.summary.has, "repeats": reader.rows("FROM log LIMIT 1")}
    metrics = [each for each in list_metrics(reader).values() if each != COVERAGE]
    for each in [*metrics, *(also for also in _ALSO if has[also.name])]:
        sides = Sides.of(*_values(pairing, each), each, pairing.paired)
        if sides.sums.any() and (change := sides.change()).fewest_users:
            rows.append([each.name, *map(change.figures().get, _FIGURES)])
    return pd.DataFrame(rows, columns=["measure", *_FIGURES])


def _values(pairing: Pairing, metric: Metric) -> tuple[CaseValues, CaseValues]:
    def read(model: str) -> CaseValues:
        if metric.name in LIST_METRICS:
            return list_values(pairing.reader, model, metric, pairing.k)
        return (_prices if metric.name == "price" else repeat_shares)(
            pairing.reader, model, pairing.k
        )

    return read(pairing.base), read(pairing.candidate)


def _prices(reader: Reader, model: str, k: int) -> CaseValues:
    query = f"""SELECT case_no, avg(price) AS v FROM {top_lists(reader, model, k)} JOIN (
                    SELECT item, TRY_CAST(value AS DOUBLE) AS price FROM item_features
                    JOIN catalogue USING (item_id) WHERE feature = 'price') USING (item)
                GROUP BY case_no"""
    return read_values(reader, model, query)


def overlap(pairing: Pairing) -> float | None:
    """The items in both of a case's lists, over the length of the longer."""
    if not pairing.paired:
        return None
    base, candidate = (top_lists(pairing.reader, model, pairing.k) for model in pairing.models)
    among, wanted = sql_among("case_no", pairing.numbers[0])
    ((share,),) = pairing.reader.rows(
        f"""SELECT avg(share) FROM (
                SELECT count(a.rank + b.rank) / greatest(count(a.rank), count(b.rank)) AS share
                FROM {base} a FULL JOIN {candidate} b USING (case_no, item)
                WHERE {among} GROUP BY case_no)""",
        wanted=wanted,
    )
    return None if share is None else float(share)


def exposure_shares(pairing: Pairing) -> Array:
    """[side, item]."""
    reader, sides = pairing.reader, []
    for model, numbers in zip(pairing.models, pairing.numbers, strict=True):
        codes = np.isin(model_numbers(reader, model), numbers).astype(np.int8) - 1
        sides.append(tally(reader, model, pairing.k, codes, 1, "exposure"))
    exposure = np.concatenate(sides)
    return np.nan_to_num(ratio(exposure, exposure.sum(axis=1, keepdims=True)))


def moved_items(pairing: Pairing, shares: Array) -> pd.DataFrame:
    rows = _movers(shares)
    return item_table(load_vocabulary(pairing.reader), rows.index.to_numpy()).join(
        rows.reset_index(drop=True)
    )


def moved_item_groups(pairing: Pairing, shares: Array) -> pd.DataFrame:
    """Sellers first, then categories."""
    categories, tables = item_categories(pairing.reader), []
    for name in [each for each in item_attributes(pairing.reader) if each in categories][
        :MAX_ATTRIBUTES
    ]:
        groups = item_groups(pairing.reader, name)
        rows = _movers(shares @ groups.members)
        tables.append(rows.assign(attribute=name, group=groups.labels[rows.index]))
    columns = ["attribute", "group", "base", "candidate", "change"]
    return (
        pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    )


def lists_sentence(changes: pd.DataFrame, shared: float | None, exposure_overlap: float) -> str:
    said = f"{1 - exposure_overlap:.0%} of the exposure moves to other items."
    if shared is not None:
        said = f"A person's two lists have {shared:.0%} of their items in common."
    rows = changes[(changes["low"] > 0) | (changes["high"] < 0)]
    size = (rows["change"] / rows[["base", "candidate"]].max(axis=1)).abs()
    moves = [
        f"{'higher' if row['change'] > 0 else 'lower'} in {MEASURES[row['measure']].words} "
        f"({against(row, MEASURES[row['measure']])})"
        for _, row in rows.loc[size[size > 0.05].nlargest(3).index].iterrows()
    ]
    return f"{said} The candidate's lists are {joined(moves)}." if moves else said


def _movers(shares: Array) -> pd.DataFrame:
    """Indexed by code, the largest gain first."""
    rows = pd.DataFrame(
        {"base": shares[0], "candidate": shares[1], "change": shares[1] - shares[0]}
    )
    gains, losses = rows[rows["change"] > 1e-12], rows[rows["change"] < -1e-12]
    ends = gains.nlargest(MAX_MOVERS, "change"), losses.nsmallest(MAX_MOVERS, "change")[::-1]
    return pd.concat(ends)
