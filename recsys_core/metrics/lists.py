"""The list metrics, of all of a model's cases or of any of them. docs/metrics.md has formulas."""

from math import ceil

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import known_events, load_vocabulary
from recsys_core.errors import InputError
from recsys_core.memory import batch_size
from recsys_core.metrics.definitions import COVERAGE, LIST_METRICS, Metric
from recsys_core.metrics.listed import list_blocks, list_means
from recsys_core.metrics.per_case import CaseValues, find_metric, model_cases, read_values
from recsys_core.stats.means import estimate_from_totals
from recsys_core.stats.numbering import count_people, number
from recsys_core.store.reader import Reader
from recsys_core.store.sql import literals

EVENTS_AT_ONCE, BYTES_PER_EVENT = 10_000_000, 50


def list_metrics(reader: Reader) -> dict[str, Metric]:
    """Those that the workspace has the data for."""
    return {name: m for name, m in LIST_METRICS.items() if not m.needs or item_categories(reader)}


def find_any_metric(reader: Reader, name: str | None) -> Metric:
    """`find_metric`, or the list metric of that name."""
    if name is None or name.lower() not in LIST_METRICS:
        return find_metric(reader.summary, name)
    if name.lower() not in list_metrics(reader):
        raise InputError(
            f"The metric {name.lower()} needs an attribute that items share, such as a category, "
            "and this workspace has none. Import one with `items=`."
        )
    return LIST_METRICS[name.lower()]


def list_figures(
    reader: Reader, model: str, k: int, numbers: Array | None = None
) -> dict[str, float]:
    """Each list metric over the cases with these `numbers`, or all; a mean with its interval."""
    figures = {COVERAGE.name: coverage(reader, model, k, numbers)}
    for name, metric in list_metrics(reader).items():
        if metric != COVERAGE:
            cases = list_values(reader, model, metric, k)
            among = slice(None) if numbers is None else np.isin(cases.numbers, numbers)
            user = number(cases.people[among])[0]
            totals = np.bincount(user, cases.values[among]), np.bincount(user)
            found = estimate_from_totals(*totals, metric.bounds)
            figures |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return figures


def list_values(reader: Reader, model: str, metric: Metric, k: int) -> CaseValues:
    """Like `case_values`, for any list metric but coverage. It leaves out a case that has none."""
    lists = top_lists(reader, model, k)

    def compute() -> CaseValues:
        if metric.needs != "categories":
            query = f"SELECT ({metric.expression})::DOUBLE AS v FROM items"
            by_item = reader.columns(query, items=_frequencies(reader))["v"]
            return item_means(reader, model, k, by_item)
        query = f"""SELECT case_no, {metric.expression} AS v FROM (
                        SELECT case_no, sum(weight) AS weight, sum(weight ^ 2) AS own
                        FROM {lists} JOIN vectors USING (item) GROUP BY case_no, tag)
                    GROUP BY case_no"""
        return read_values(reader, model, query, vectors=_unit_vectors(reader))

    return reader.remember(("list values", lists, metric), compute)


def item_means(reader: Reader, model: str, k: int, by_item: Array) -> CaseValues:
    means = list_means(reader, model, k, lambda block: by_item.take(block.listed.items))
    return CaseValues.of(model_cases(reader, model), means)


def coverage(reader: Reader, model: str, k: int, numbers: Array | None = None) -> float:
    """Over the cases with these `numbers`, or all of the model's."""
    if numbers is not None:
        return float(coverage_by_group(reader, model, k, numbers, np.zeros(len(numbers), int))[0])
    is_candidate = load_vocabulary(reader).candidate
    is_listed = np.zeros(len(is_candidate), bool)
    for block in list_blocks(reader, model, k):
        is_listed.put(block.listed.items, True)
    return float(is_listed[is_candidate].mean())


def coverage_by_group(reader: Reader, model: str, k: int, numbers: Array, codes: Array) -> Array:
    """By code, from 0, where `codes` has the group of each of `numbers`, which may repeat."""
    found = reader.arrays(
        f"""SELECT code, count(DISTINCT item) / (SELECT count(*) FROM catalogue WHERE candidate) v
            FROM {top_lists(reader, model, k)} JOIN members USING (case_no)
            WHERE item IN (SELECT item FROM catalogue WHERE candidate) GROUP BY code""",
        members=pd.DataFrame({"case_no": numbers, "code": codes}),
    )
    return np.bincount(found["code"], found["v"], codes.max(initial=0) + 1)


def top_lists(reader: Reader, model: str, k: int) -> str:
    """SQL for `case_no`, `rank` and `item` at the first `k` places, as far as they are stored."""
    lists = reader.model_table(model, "lists")
    return f"(SELECT case_no, rank, item FROM {lists} WHERE rank <= {int(k)})"


def item_categories(reader: Reader) -> list[str]:
    """The item attributes that make groups: neither amounts, nor nearly each item's own."""
    query = """SELECT feature FROM item_features WHERE feature <> 'price' GROUP BY feature
               HAVING count(DISTINCT value) <= 0.75 * count(*)
                  AND NOT bool_or(coalesce(TRY_CAST(value AS DOUBLE) % 1 <> 0, false))
               ORDER BY feature"""
    if "attributes" not in reader.summary.has:
        return []
    return reader.remember(query, lambda: [name for (name,) in reader.rows(query)])


def _frequencies(reader: Reader) -> pd.DataFrame:
    """By item. One that nobody has had counts as one person's, so that its novelty is finite."""
    known = f"{known_events(reader)} WHERE item >= 0"

    def compute() -> pd.DataFrame:
        count = len(load_vocabulary(reader).items)
        events, people, everyone = np.zeros(count), np.zeros(count), 0
        rows = reader.summary.events + reader.summary.requests
        for found in reader.pieces(
            "person",
            lambda piece: f"SELECT item, person FROM {known} AND {piece}",
            ceil(rows / batch_size(BYTES_PER_EVENT, EVENTS_AT_ONCE)),
        ):
            items = found["item"].astype(np.int64)
            events += np.bincount(items, minlength=count)
            people += count_people(items << 32 | found["person"], count)
            everyone += int(np.count_nonzero(np.bincount(found["person"])))
        shares = events / max(events.sum(), 1), np.maximum(people, 1) / max(everyone, 1)
        return pd.DataFrame(dict(zip(("share_of_events", "share_of_people"), shares, strict=True)))

    return reader.remember(("frequencies", known), compute)


def _unit_vectors(reader: Reader) -> pd.DataFrame:
    """A row for each item and `tag`, which numbers an attribute's value."""
    query = f"""SELECT item, dense_rank() OVER (ORDER BY feature, value) AS tag,
                       1 / sqrt(count(*) OVER (PARTITION BY item)) AS weight
                FROM item_features JOIN catalogue USING (item_id)
                WHERE feature IN ({literals(item_categories(reader))})"""
    return reader.remember(query, lambda: reader.frame(query))
