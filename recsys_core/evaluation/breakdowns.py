"""The leaderboard for each group of a dimension."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from recsys_core.cases.loading import model_numbers
from recsys_core.dimensions.definitions import MODALITY
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.lookup import data_dimensions, find_dimension
from recsys_core.evaluation.leaderboard import figure_columns, figures, leaderboard
from recsys_core.evaluation.totals import UserTotals, metrics_of, sum_by_user
from recsys_core.metrics.definitions import METRICS, Metric
from recsys_core.store.reader import Reader

MODALITIES = ("web only", "calls only", "both")


def possible_breakdowns(reader: Reader) -> list[str]:
    return list(data_dimensions(reader))


def breakdown(
    reader: Reader,
    by: str | Dimension,
    k: int,
    models: Sequence[str] | None = None,
    metric: Metric = METRICS["hr"],
) -> pd.DataFrame:
    """The leaderboard's rows for each `group` that has cases, with the models in its order."""
    dimension = find_dimension(data_dimensions(reader), by) if isinstance(by, str) else by
    board = leaderboard(reader, k, metric, models=models)
    rows = [
        {"group": group, "model": model, "users": np.count_nonzero(totals.counts(metric))}
        | figures(reader, model, totals, metric)
        for group, model, totals in group_totals(reader, dimension, k, board["model"], metric)
    ]
    found = pd.DataFrame(rows, columns=["group", "model", *figure_columns(reader), "users"])
    return found.merge(board[["model", "judged_on", "may_have_seen_test"]], "left", "model")


def group_totals(
    reader: Reader, dimension: Dimension, k: int, models: Sequence[str], metric: Metric
) -> list[tuple[str, str, UserTotals]]:
    """By group and then model, where the model has any of the cases that `metric` is over."""
    split = _by_target if dimension.of == "target" else _by_case
    found = [
        (place, label, model, totals)
        for model in models
        if metric.name in metrics_of(reader, model)
        for place, label, totals in split(reader, dimension, k, model)
        if totals.counts(metric).any()
    ]
    return [each[1:] for each in sorted(found, key=lambda each: each[0])]


def _by_case(
    reader: Reader, dimension: Dimension, k: int, model: str
) -> Iterator[tuple[int, str, UserTotals]]:
    grouping = dimension.groups(reader, model_numbers(reader, model))
    rows = pd.DataFrame(sum_by_user(reader, model, k, grouping.codes).columns, copy=False)
    order = [*(MODALITIES if dimension.name == MODALITY else ()), *grouping.labels]
    for code, own in rows.groupby("code"):
        label = grouping.labels[code]
        yield order.index(label), label, UserTotals({n: c.to_numpy() for n, c in own.items()})


def _by_target(
    reader: Reader, dimension: Dimension, k: int, model: str
) -> Iterator[tuple[int, str, UserTotals]]:
    """A case with targets in several groups counts in each, with those targets alone."""
    conditions = dimension.conditions(reader)
    if stored := dimension.in_ranks:  # which spares a search of the log
        conditions = {label: f"{stored} = {at}" for at, label in enumerate(dimension.levels)}
    for place, (label, targets) in enumerate(conditions.items()):
        totals = sum_by_user(reader, model, k, targets=targets)
        if totals.columns["chosen cases"].any():
            yield place, label, totals
