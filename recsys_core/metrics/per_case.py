"""Which metrics a workspace has, and their values case by case."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.cases.ordering import order_by
from recsys_core.errors import InputError
from recsys_core.memory import DATABASE_SHARE, RESERVED, require_limit
from recsys_core.metrics.definitions import LIST_METRICS, METRICS, RANKING_METRICS, Metric
from recsys_core.stats.numbering import places_in
from recsys_core.store.manifest import DataSummary
from recsys_core.store.reader import Reader

BYTES_PER_CASE = 150
BLOCK = 2**16  # cases are read in whole blocks, so that models and metrics share the work
_LACKING = {
    "requests": "every list that was shown, with or without a choice, and this workspace has none. "
    "Import them with `impressions=`. If an earlier reclens imported them, import again with "
    "`replace=True`.",
    "values": "the value of each choice, and this workspace has none. "
    "Import a file with a value or a price column.",
}


@dataclass(frozen=True)
class ModelCases:
    """Some of a model's cases, in rising order of their numbers."""

    numbers: Array
    people: Array


@dataclass(frozen=True)
class CaseValues(ModelCases):
    """One metric of one model."""

    values: Array

    @classmethod
    def of(cls, cases: ModelCases, values: Array) -> "CaseValues":
        """Without the cases whose value is NaN."""
        columns, is_known = (cases.numbers, cases.people, values), ~np.isnan(values)
        return cls(*(columns if is_known.all() else (each[is_known] for each in columns)))

    @cached_property
    def digest(self) -> bytes:
        """Of which cases they are."""
        return sha256(np.ascontiguousarray(self.numbers).data).digest()


def available_metrics(summary: DataSummary) -> dict[str, Metric]:
    has = {None, *summary.has, *(["requests"] if summary.requests else [])}
    return {name: metric for name, metric in METRICS.items() if metric.needs in has}


def default_metric(summary: DataSummary) -> Metric:
    return METRICS["ctr" if "clicks" in summary.has else "hr"]


def find_metric(summary: DataSummary, name: str | None) -> Metric:
    """The metric that the user named, or else the workspace's default."""
    if name is None:
        return default_metric(summary)
    if name.lower() in LIST_METRICS:
        raise InputError(f"{name} describes the lists, and here `metric=` must measure their hits.")
    metric, available = METRICS.get(name.lower()), available_metrics(summary)
    if metric and metric.needs and metric.name not in available:
        raise InputError(f"The metric {metric.name} needs {_LACKING[metric.needs]}")
    return available[check_metric(name, available)]


def check_metric(name: str, among: Iterable[str] = RANKING_METRICS) -> str:
    if name.lower() not in among:
        raise InputError(f"`metric=` is one of {', '.join(among)}, not '{name}'.")
    return name.lower()


def model_cases(reader: Reader, model: str) -> ModelCases:
    """All that it is judged on. An analysis holds a few numbers for each, beside the database."""
    served = reader.model_table(model, "served")
    query = f"SELECT count(*) FROM {served}"
    count = reader.remember(query, lambda: reader.rows(query)[0][0])
    require_limit(
        RESERVED + count * BYTES_PER_CASE / (1 - DATABASE_SHARE),
        f"Judging the {count:,} cases of {model}",
        "Take a shorter stretch of time with `since=`.",
    )

    def read() -> ModelCases:
        numbers, people = model_numbers(reader, model), "SELECT case_no, person AS code FROM cases"
        return ModelCases(numbers, by_case(reader, people, numbers, np.int32))

    return reader.remember(("model cases", served), read)


def by_case(reader: Reader, query: str, numbers: Array, kind: DTypeLike) -> Array:
    """The `code` that a query gives each `case_no` of these, and -1 where it has none."""
    if not len(numbers):
        return np.zeros(0, kind)
    first, stop = (int(end) // BLOCK * BLOCK for end in (numbers.min(), numbers.max() + BLOCK))
    query = f"FROM ({query}) WHERE case_no >= {first} AND case_no < {stop}"

    def read() -> Array:
        codes = np.full(stop - first, -1, kind)
        for found in reader.pieces("case_no", lambda piece: f"{query} AND {piece}"):
            codes[found["case_no"] - first] = found["code"]
        return codes

    return np.asarray(reader.remember(query, read)[numbers - first])


def time_span(reader: Reader, numbers: Array) -> tuple[int, int] | None:
    """The first and the last time of these cases, if any has one, in microseconds since 1970."""
    query = "SELECT case_no, epoch_us(time) AS code FROM cases WHERE time NOTNULL"
    times = by_case(reader, query, numbers, np.int64)
    times = times[times != -1]
    return (int(times.min()), int(times.max())) if len(times) else None


def case_values(
    reader: Reader, model: str, metric: Metric, k: int, targets: str = "true"
) -> CaseValues:
    """Over the model's own cases; over those with a choice, if the metric is."""
    chosen = chosen_sql(reader, model, k, [metric], targets)
    query = f'SELECT case_no, "{metric.name}" AS v FROM ({chosen})'
    otherwise = 0 if metric.over == "all" else np.nan
    return reader.remember(
        (query, metric.over), lambda: read_values(reader, model, query, otherwise)
    )


def read_values(
    reader: Reader, model: str, query: str, otherwise: float = np.nan, **frames: pd.DataFrame
) -> CaseValues:
    """From a query with `case_no` and `v`. The model's cases that it lacks get `otherwise`."""
    cases = model_cases(reader, model)
    values = np.full(len(cases.numbers), otherwise, float)
    rows = f"SELECT case_no, v::DOUBLE AS v FROM ({query}) WHERE v NOTNULL"
    for found in reader.pieces("case_no", lambda piece: f"{rows} AND {piece}", **frames):
        values[places_in(cases.numbers, found["case_no"])] = found["v"]
    return CaseValues.of(cases, values)


def target_group_values(
    reader: Reader, ranks: str, metric: Metric, k: int, **frames: pd.DataFrame
) -> dict[int, CaseValues]:
    """By the `code` that `ranks` gives each target: with those targets alone."""
    ranks = f"""(SELECT case_no, person, rank, code,
                        row_number() OVER (PARTITION BY case_no, code ORDER BY nth) AS nth
                 FROM {ranks})"""
    rows = reader.columns(per_case_sql(ranks, k, [metric], "case_no, person, code"), **frames)
    if not len(rows["code"]):
        return {}
    order = order_by(rows["code"], rows["case_no"])
    return {
        int(rows["code"][own[0]]): CaseValues(
            *(rows[n][own] for n in ("case_no", "person", metric.name))
        )
        for own in np.split(order, np.flatnonzero(np.diff(rows["code"][order])) + 1)
    }


def chosen_sql(
    reader: Reader, model: str, k: int, metrics: Iterable[Metric], targets: str = "true"
) -> str:
    """A query with `case_no` and the metrics, for those of the model's cases that have a choice.

    `targets` is SQL over `ranks`, to count only some of the targets.
    """
    metrics, ranks = list(metrics), reader.model_table(model, "ranks")
    if targets != "true":
        ranks = f"""(SELECT * REPLACE (row_number() OVER (PARTITION BY case_no ORDER BY nth) AS nth)
                     FROM {ranks} WHERE {targets})"""
    if any(metric.needs == "values" for metric in metrics):
        values = "(SELECT case_no, item, value FROM targets)"
        ranks = f"(FROM {ranks} JOIN {values} USING (case_no, item))"
    return per_case_sql(ranks, k, metrics, "case_no")


def per_case_sql(
    ranks: str,
    k: int,
    metrics: Iterable[Metric] = RANKING_METRICS.values(),
    keys: str = "case_no, person",
) -> str:
    """A query with `case_no`, `person` and a column per metric, for the cases with a target.

    `ranks` has a row per target: `case_no`, `person`, `rank` (NULL if the target was in no
    list, which is a miss) and `nth`, its place among the case's targets by rank.
    """
    if k < 1:
        raise InputError(f"`k=` must be at least 1, not {k}.")
    columns = ", ".join(f'({m.expression.format(k=int(k))})::DOUBLE AS "{m.name}"' for m in metrics)
    return f"""
        SELECT {keys}, {columns}
        FROM (SELECT *, coalesce(rank, 1) AS place,
                     coalesce(rank <= {int(k)}, false)::DOUBLE AS hit FROM {ranks})
        GROUP BY {keys}"""
