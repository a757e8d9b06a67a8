"""A model's metrics summed by user, from which every mean and test on the leaderboard follows."""

from dataclasses import dataclass

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.requests import request_period
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import available_metrics, chosen_sql, model_cases
from recsys_core.models.registry import spec_of
from recsys_core.stats.numbering import number_units, places_in
from recsys_core.store.reader import CASES_PER_PIECE, Reader

REQUESTS, TEST_CASES, REORDERED = "requests", "test cases", "re-ordered requests"
COUNTS = "cases", "unserved", "fallbacks"


@dataclass(frozen=True)
class UserTotals:
    """Arrays by user. Models with the same cases have them in the same order."""

    columns: dict[str, Array]

    def sums(self, metric: Metric) -> Array:
        return self.columns[f"sum {metric.name}"]

    def counts(self, metric: Metric, what: str = "cases") -> Array:
        """One of `COUNTS`, among the cases that the metric is over."""
        return self.columns[f"{metric.over} {what}"]


def judged_on(reader: Reader, model: str) -> str:
    """Requests as shown or re-ordered, or test cases cut from events. No two are comparable."""
    if spec_of(reader.manifest, model).reorders:
        return REORDERED
    query = f"""SELECT 1 FROM cases WHERE period = {request_period(reader.summary.task)}
                AND case_no = (SELECT min(case_no) FROM {reader.model_table(model, "served")})"""
    has_requests = reader.summary.requests and reader.remember(query, lambda: reader.rows(query))
    return REQUESTS if has_requests else TEST_CASES


def metrics_of(reader: Reader, model: str) -> dict[str, Metric]:
    """The workspace's metrics, less those that the model's own cases have no data for."""
    valued = f"""SELECT 1 FROM {reader.model_table(model, "ranks")} JOIN targets
                 USING (case_no, item) WHERE value NOTNULL LIMIT 1"""
    has = {None: True, "requests": judged_on(reader, model) == REQUESTS}
    if "values" in reader.summary.has:  # an arm with no choice at all has earned 0
        has["values"] = has["requests"] or reader.remember(
            valued, lambda: bool(reader.rows(valued))
        )
    return {name: m for name, m in available_metrics(reader.summary).items() if has[m.needs]}


def judged_cases(reader: Reader, metric: Metric) -> int:
    """How many different cases the metric is over, among all ready models' in the scope."""
    tables = (
        reader.model_table(name, "served" if metric.over == "all" else "ranks")
        for name in reader.manifest.ready_models()
    )
    cases = " UNION ".join(f"SELECT DISTINCT case_no FROM {table}" for table in tables)
    return int(reader.rows(f"SELECT count(*) FROM ({cases})")[0][0])


def user_totals(reader: Reader, model: str, k: int) -> UserTotals:
    key = "user totals", reader.model(model).parts, k
    return reader.remember(key, lambda: sum_by_user(reader, model, k))


def sum_by_user(
    reader: Reader, model: str, k: int, codes: Array | None = None, targets: str = "true"
) -> UserTotals:
    """With `codes` by case, a user has a row for each `code`. `targets` is as in `chosen_sql`."""
    cases, metrics = model_cases(reader, model), metrics_of(reader, model)
    unit, example = number_units(cases.people, codes)
    columns = {f"sum {name}": np.zeros(len(example)) for name in metrics}
    has_choice = np.zeros(len(unit), bool)
    values = ", ".join(f'coalesce("{name}", 0) AS "sum {name}"' for name in metrics)
    query = (
        f"SELECT case_no, {values} FROM ({chosen_sql(reader, model, k, metrics.values(), targets)})"
    )
    count = len(unit) // CASES_PER_PIECE
    for found in reader.pieces("case_no", lambda piece: f"{query} WHERE {piece}", count):
        places = places_in(cases.numbers, found.pop("case_no"))
        has_choice[places], own = True, unit[places].astype(np.intp)
        for name, column in found.items():
            np.add.at(columns[name], own, column)
    odd = reader.columns(
        f"""SELECT case_no, listed = 0 AS unserved, coalesce(fallback, false) AS fallbacks
            FROM {reader.model_table(model, "served")} WHERE listed = 0 OR fallback"""
    )
    for what in COUNTS:
        among = places_in(cases.numbers, odd["case_no"][odd[what]]) if what in odd else slice(None)
        for over, own in (("all", unit[among]), ("chosen", unit[among][has_choice[among]])):
            columns[f"{over} {what}"] = np.bincount(own, minlength=len(example)).astype(np.int32)
    columns["person"] = cases.people[example]
    return UserTotals(columns if codes is None else columns | {"code": codes[example]})
