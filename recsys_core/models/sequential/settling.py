"""Two corrections to a cosine network's item weights, from counts, once it is trained."""

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.training_log import TrainingLog
from recsys_core.models.neighbours.similarity import row_shares

COMPANY_WEIGHT = 0.5
TREND_WEIGHT = 0.4


def settled(vectors: Array, bias: Array, data: TrainingLog) -> tuple[Array, Array]:
    """The unit `vectors` and the `bias` of the items, corrected.

    Most items have too few events to place them, so each moves towards those that it shares
    sessions with. A bias learns too slowly to follow fashion, so it gains the item's trend: its
    share of the validation period, against its share of all.
    """
    company, counts, recent = np.zeros_like(vectors), np.zeros(len(bias)), np.zeros(len(bias))
    for part in data.run_partitions():
        runs = part.sessions
        met = runs.item_counts().sign()
        company += met.T @ (row_shares(met).astype(np.float32) @ vectors)
        counts += met.sum(axis=0)
        recent += runs.where(part.is_validation_event).item_counts().sign().sum(axis=0)
    company /= np.maximum(np.linalg.norm(company, axis=1, keepdims=True), 1e-9)
    expected = counts * recent.sum() / max(counts.sum(), 1)
    trend = np.log1p(recent) - np.log1p(expected)
    return vectors + COMPANY_WEIGHT * company, bias + TREND_WEIGHT * trend
