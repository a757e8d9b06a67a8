"""The second stage: the blend of the sources' ranks, plus a linear score, plus LambdaMART."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from recsys_core.arrays import Array
from recsys_core.models.two_stage.boosters import Booster, Rows
from recsys_core.models.two_stage.first_stage import BLEND
from recsys_core.models.two_stage.linear import Linear
from recsys_core.models.two_stage.sieve import linear_columns
from recsys_core.models.two_stage.training_set import RankerTrainingSet

LISTS_FOR_ALL_ROUNDS = 4000  # with fewer, the number of trees is chosen on held-out lists
HELD_OUT_SHARE = 0.25
ROWS_FOR_AVERAGES = 5000


@dataclass(frozen=True)
class Ranker:
    linear: Linear
    booster: Booster
    blend_column: int
    averages: Array  # by feature: the mean over the training rows of its part outside the trees

    @classmethod
    def fit(cls, training_set: RankerTrainingSet, booster: Booster) -> Self:
        rows, columns = training_set.rows, training_set.columns
        used = linear_columns(columns)
        rounds = booster.config.rounds
        is_late = training_set.case_numbers > np.quantile(
            training_set.case_numbers, 1 - HELD_OUT_SHARE
        )
        if len(rows.list_starts) < LISTS_FOR_ALL_ROUNDS and is_late.any():
            started = _started(rows, Linear.fit(rows.take(~is_late), used))
            rounds = booster.fit(started.take(~is_late), rounds, started.take(is_late))
        linear = Linear.fit(rows, used)
        booster.fit(_started(rows, linear), rounds)
        ranker = cls(linear, booster, columns.index(BLEND), np.zeros(len(columns)))
        return replace(ranker, averages=ranker._smooth_parts(sample(rows).values).mean(axis=0))

    def predict(self, values: Array) -> Array:
        start = values[:, self.blend_column] + self.linear.predict(values)
        return np.asarray(start + self.booster.predict(values))

    def contributions(self, values: Array) -> tuple[Array, float]:
        """Each feature's effect on each row's score, and the average score that they add to."""
        trees = self.booster.contributions(values)
        effects = trees[:, :-1] + self._smooth_parts(values) - self.averages
        return effects, float(trees[0, -1] + self.averages.sum())

    def save(self, folder: Path) -> None:
        self.booster.save(folder)
        parts = dict(vars(self.linear), blend_column=self.blend_column, averages=self.averages)
        np.savez(folder / "linear.npz", allow_pickle=False, **parts)

    @classmethod
    def load(cls, folder: Path, booster: Booster) -> Self:
        booster.load(folder)
        with np.load(folder / "linear.npz") as stored:
            linear = Linear(stored["used"], stored["scales"], stored["weights"])
            return cls(linear, booster, int(stored["blend_column"]), stored["averages"])

    def _smooth_parts(self, values: Array) -> Array:
        parts = self.linear.contributions(values)
        parts[:, self.blend_column] += values[:, self.blend_column]
        return parts


def sample(rows: Rows) -> Rows:
    """Whole lists, evenly spread."""
    every = -(-len(rows.lists) // ROWS_FOR_AVERAGES)
    return rows.take(np.isin(rows.lists, rows.lists[rows.list_starts[::every]]))


def _started(rows: Rows, linear: Linear) -> Rows:
    return replace(rows, starts=rows.starts + linear.predict(rows.values))
