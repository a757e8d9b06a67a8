"""A model with the full interface, which reclens trains and stores: which item follows which.

reclens add-model WS follows --python examples/class_model.py:Follows --training-data-only
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from recsys_core.cases.batch import Cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import Model, ModelConfig, popularity_prior


class Follows(Model[ModelConfig]):
    stored = ("counts", "prior")

    def fit(self, data: TrainingData) -> None:
        size = self.vocabulary.n_items
        runs = data.sequences.where(data.sequences.events.item >= 0)
        items = [runs.events.item[runs.history[at]] for at in range(len(runs))]
        pairs = np.array([pair for run in items for pair in pairwise(run)]).reshape(-1, 2)
        self.counts = sparse.csr_array((np.ones(len(pairs)), pairs.T), shape=(size, size))
        self.prior = popularity_prior(data)

    def score(self, cases: Cases) -> np.ndarray:
        last_item = cases.where(cases.events.item >= 0).tail(1).item_counts()
        return (last_item @ self.counts).toarray() + self.prior
