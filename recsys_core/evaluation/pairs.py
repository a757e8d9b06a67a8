"""One model against another: in pairs on the cases that they share, or else as arms."""

from itertools import combinations

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.cases.summary import MAX_SHARED_REQUESTS
from recsys_core.evaluation.leaderboard import leaderboard
from recsys_core.evaluation.totals import user_totals
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import case_values
from recsys_core.stats.differences import (
    Difference,
    corrected_pairs,
    paired_difference,
    unpaired_difference,
)
from recsys_core.stats.means import user_totals as sum_by_user
from recsys_core.store.reader import Reader


def pair_tests(reader: Reader, k: int, metric: Metric) -> pd.DataFrame:
    """Every pair of ready models that can be compared, the better first, with Holm's correction."""
    board = leaderboard(reader, k, metric).dropna(subset=metric.name)

    def compute() -> pd.DataFrame:
        kinds = board.groupby("judged_on", sort=False)["model"]
        pairs = [pair for _, models in kinds for pair in combinations(models, 2)]
        return corrected_pairs({pair: model_difference(reader, *pair, metric, k) for pair in pairs})

    parts = tuple((name, reader.model(name).parts) for name in board["model"])
    return reader.remember(("pair tests", parts, k, metric), compute).copy()


def model_difference(reader: Reader, model: str, other: str, metric: Metric, k: int) -> Difference:
    """`model` less `other`, uncorrected."""
    numbers = model_numbers(reader, model), model_numbers(reader, other)
    first, second = user_totals(reader, model, k), user_totals(reader, other, k)
    if np.array_equal(*numbers):
        differences = first.sums(metric) - second.sums(metric)
        return paired_difference(differences, first.counts(metric), metric.bounds)
    if share_cases(reader, model, other):
        own, theirs = (case_values(reader, name, metric, k) for name in (model, other))
        _, here, there = np.intersect1d(own.numbers, theirs.numbers, True, True)
        by_user = sum_by_user(own.values[here] - theirs.values[there], own.people[here])
        return paired_difference(*by_user, metric.bounds)
    people = 1 + max(side.columns["person"].max() for side in (first, second))

    def spread(person: Array, sums: Array, counts: Array) -> tuple[Array, Array]:
        return np.bincount(person, sums, people), np.bincount(person, counts, people)

    one, two = (
        spread(s.columns["person"], s.sums(metric), s.counts(metric)) for s in (first, second)
    )
    return unpaired_difference(one, two, metric.bounds)


def share_cases(reader: Reader, model: str, other: str) -> bool:
    """Whether they have enough in common to be compared in pairs."""

    def compute() -> bool:
        numbers = model_numbers(reader, model), model_numbers(reader, other)
        return bool(np.isin(*numbers).sum() >= MAX_SHARED_REQUESTS * min(map(len, numbers)))

    parts = reader.model(model).parts, reader.model(other).parts
    return reader.remember(("share cases", parts), compute)
