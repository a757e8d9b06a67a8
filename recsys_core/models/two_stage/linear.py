"""The linear score that the trees start from.

Most of the signal is smooth, and a few thousand lists teach trees only coarse steps of it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.models.two_stage.boosters import Rows

PENALTY = 20.0
MAX_STEPS = 20
MIN_GAIN = 0.5  # in log-likelihood, for another step
MAX_VALUES = 50_000_000  # to learn from
ROWS_AT_ONCE = 2**12  # they stay in the processor's cache


@dataclass(frozen=True)
class Linear:
    """A weight for each feature, and a second that counts only for items in the history."""

    used: Array  # the features that it reads; the first is how often the item was met
    scales: Array
    weights: Array

    @classmethod
    def fit(cls, rows: Rows, used: Array) -> Self:
        """Maximise the penalised likelihood of the targets under a softmax over each list."""
        if len(rows.lists) > (most := MAX_VALUES // len(used)):
            rows = rows.take(slice(rows.list_starts[rows.list_starts <= most][-1]))
        sizes = np.nan_to_num(np.abs(rows.values[:: 1 + len(rows.lists) // 50_000, used]))
        blank = cls(used, sizes.mean(axis=0) / 2 + 1e-9, np.zeros(2 * len(used) + 1))
        return cls(used, blank.scales, _newton(blank._design(rows.values), rows))

    def predict(self, values: Array) -> Array:
        weights, scores = self.weights[:-1].reshape(2, -1), np.empty(len(values), np.float32)
        for at in range(0, len(values), ROWS_AT_ONCE):
            squashed = self._squashed(values[at : at + ROWS_AT_ONCE])
            always, if_met = weights @ squashed.T
            if_met += self.weights[-1]
            scores[at : at + ROWS_AT_ONCE] = always + if_met * (squashed[:, 0] > 0)
        return scores

    def contributions(self, values: Array) -> Array:
        """[row, feature]: each feature's part of the prediction."""
        terms, count = self._design(values) * self.weights, len(self.used)
        parts = np.zeros(values.shape)
        parts[:, self.used] = terms[:, :count] + terms[:, count:-1]
        parts[:, self.used[0]] += terms[:, -1]
        return parts

    def _squashed(self, values: Array) -> Array:
        """The inverse hyperbolic sine is a logarithm that allows zero and less."""
        scaled = values[:, self.used]
        scaled /= self.scales
        scaled[~np.isfinite(scaled)] = 0
        return np.asarray(np.arcsinh(scaled, out=scaled))

    def _design(self, values: Array) -> Array:
        design = np.empty((len(values), len(self.weights)), np.float32)
        for at in range(0, len(values), ROWS_AT_ONCE):
            squashed = self._squashed(values[at : at + ROWS_AT_ONCE])
            is_met = squashed[:, :1] > 0
            design[at : at + ROWS_AT_ONCE] = np.hstack([squashed, squashed * is_met, is_met])
        return design


def _newton(design: Array, rows: Rows) -> Array:
    starts, sizes = rows.list_starts, rows.list_sizes
    wanted = rows.labels * rows.weights
    totals = np.add.reduceat(wanted, starts)

    def judge(weights: Array) -> tuple[Array, float]:
        scores = rows.starts + design @ weights.astype(np.float32)
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        return np.exp(scores), float(PENALTY / 2 * weights @ weights - wanted @ scores)

    weights = np.zeros(design.shape[1])
    chances, loss = judge(weights)
    for _ in range(MAX_STEPS):
        expected = (chances * np.repeat(totals, sizes)).astype(np.float32)
        by_list = sparse.csr_array((expected, np.arange(len(design)), [*starts, len(design)]))
        means = (by_list @ design) / np.sqrt(np.maximum(totals, 1e-12))[:, None]
        curvature = PENALTY * np.eye(len(weights)) - means.T @ means
        for at in range(0, len(design), ROWS_AT_ONCE):
            block = slice(at, at + ROWS_AT_ONCE)
            weighted = design[block] * np.sqrt(expected[block, None])
            curvature += weighted.T @ weighted
        slope = (wanted.astype(np.float32) - expected) @ design - PENALTY * weights
        step = np.linalg.solve(curvature, slope)
        while (tried := judge(weights + step))[1] > loss + 1e-6:
            step /= 2
        gain, weights, (chances, loss) = loss - tried[1], weights + step, tried
        if gain < MIN_GAIN:
            break
    return weights.astype(np.float32)
