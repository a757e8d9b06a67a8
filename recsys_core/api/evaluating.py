"""The leaderboard, its breakdowns, and tests between models."""

from typing import TYPE_CHECKING, Unpack

import pandas as pd

from recsys_core.api.group_figures import dimension_named, mean_table, without_small_groups
from recsys_core.api.scope import ScopeOptions, scoped_reader
from recsys_core.errors import InputError
from recsys_core.evaluation import arms, breakdowns
from recsys_core.evaluation.leaderboard import (
    board_warnings,
    comparable,
    leaderboard,
    standings,
    undominated,
    with_best_marked,
    with_list_metrics,
    without_foregone,
)
from recsys_core.evaluation.pairs import pair_tests
from recsys_core.evaluation.totals import metrics_of
from recsys_core.exhibits import Exhibit, load_exhibits
from recsys_core.metrics.definitions import LIST_METRICS, METRICS, Metric
from recsys_core.metrics.lists import find_any_metric
from recsys_core.metrics.per_case import (
    available_metrics,
    case_values,
    chosen_sql,
    find_metric,
)
from recsys_core.stats.means import RATE, Means
from recsys_core.store.reader import Reader
from recsys_core.store.sql import quoted
from recsys_core.training.trials import trials_folder

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = [
    "LIST_METRICS",
    "METRICS",
    "Metric",
    "board_warnings",
    "comparable",
    "standings",
    "undominated",
    "without_foregone",
]


def evaluate(
    workspace: "Workspace",
    k: int | None = None,
    metric: str | None = None,
    *,
    lists: bool = True,
    **scope: Unpack[ScopeOptions],
) -> pd.DataFrame:
    """A row per ready model, the best in `metric` first: each metric with its 95% interval.

    `tied_with_best` marks the models that a test cannot tell from the best. A list metric orders
    the rows, but is not tested. Without `lists` there are none, which spares reading the lists.
    """
    reader = scoped_reader(workspace, **scope)
    k, chosen = workspace.cutoff(k), find_any_metric(reader, metric)
    if chosen.name in LIST_METRICS:
        board = with_list_metrics(reader, leaderboard(reader, k, metric_named(workspace, None)), k)
        order = {"ascending": not chosen.higher_is_better, "kind": "stable", "ignore_index": True}
        return board.sort_values(chosen.name, **order) if len(board) else board
    board = with_best_marked(leaderboard(reader, k, chosen), pair_tests(reader, k, chosen))
    return with_list_metrics(reader, board, k) if lists else board


def compare(
    workspace: "Workspace",
    k: int | None = None,
    metric: str | None = None,
    **scope: Unpack[ScopeOptions],
) -> pd.DataFrame:
    """A row per pair of ready models: the `difference`, its interval, and Holm's p-value."""
    if isinstance(k, str):
        raise InputError("This tests all pairs. For a base and a candidate, use compare_models.")
    reader = scoped_reader(workspace, **scope)
    return pair_tests(reader, workspace.cutoff(k), metric_named(workspace, metric))


def breakdown(
    workspace: "Workspace",
    by: str,
    k: int | None = None,
    metric: str | None = None,
    **scope: Unpack[ScopeOptions],
) -> pd.DataFrame:
    """The leaderboard for each `group` of a dimension. A group of too few users has no figures."""
    reader = scoped_reader(workspace, **scope)
    dimension, chosen = dimension_named(workspace, by, reader), metric_named(workspace, metric)
    rows = breakdowns.breakdown(reader, dimension, workspace.cutoff(k), metric=chosen)
    return without_small_groups(rows, dimension)


def shown_breakdown(
    workspace: "Workspace", by: str, k: int, metric: str, **scope: Unpack[ScopeOptions]
) -> pd.DataFrame:
    """For a page: `group`, `model`, `users`, `cases`, and a metric's `value`, `low` and `high`."""
    reader, chosen = scoped_reader(workspace, **scope), metric_named(workspace, metric)
    dimension, board = dimension_named(workspace, by, reader), leaderboard(reader, k, chosen)
    models = list(comparable(board)["model"])
    units = {model: _usual_hit(reader, model, chosen, k) for model in models}
    rows = []
    for group, model, totals in breakdowns.group_totals(reader, dimension, k, models, chosen):
        means = Means.from_totals(totals.sums(chosen), totals.counts(chosen), chosen.bounds)
        labels = pd.DataFrame({"group": [group], "model": model})
        rows.append(mean_table(labels, means, dimension, rounded=True, unit=units[model]))
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()


def _usual_hit(reader: Reader, model: str, metric: Metric, k: int) -> float | None:
    if metric.bounds == RATE:
        return None
    values = case_values(reader, model, metric, k).values
    return float(values.sum() / max((values != 0).sum(), 1))


def case_metrics(
    workspace: "Workspace", model: str, k: int | None = None, **scope: Unpack[ScopeOptions]
) -> pd.DataFrame:
    """A row per case of the model, with each metric at `k`. One with no choice has only some."""
    reader = scoped_reader(workspace, **scope)
    metrics = metrics_of(reader, model)
    chosen = chosen_sql(reader, model, workspace.cutoff(k), metrics.values())
    columns = (
        f"coalesce({quoted(name)}, {0 if each.over == 'all' else 'NULL'}) AS {quoted(name)}"
        for name, each in metrics.items()
    )
    return reader.frame(
        f"""SELECT case_no AS "case", user_id, {", ".join(columns)}
            FROM {reader.model_table(model, "served")} JOIN cases USING (case_no)
            LEFT JOIN ({chosen}) USING (case_no) LEFT JOIN people USING (person) ORDER BY case_no"""
    )


def split_warnings(workspace: "Workspace", **scope: Unpack[ScopeOptions]) -> list[str]:
    """What suggests that requests were not split between the arms at random."""
    findings = arms.split_findings(scoped_reader(workspace, **scope))
    return [finding.sentence for finding in findings]


def metric_named(workspace: "Workspace", name: str | None) -> Metric:
    return find_metric(workspace.summary(), name)


def offered_metrics(workspace: "Workspace") -> dict[str, Metric]:
    """Those that the data has, the default first."""
    metrics = [metric_named(workspace, None), *available_metrics(workspace.summary()).values()]
    return {metric.name: metric for metric in metrics}


def tuning_trials(workspace: "Workspace", model: str) -> list[Exhibit]:
    """The trials of a ready model's latest tuning on this data, if there was one."""
    workspace.reader.model(model)
    return load_exhibits(trials_folder(workspace.store, model))
