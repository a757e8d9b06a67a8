"""RP3beta: a walk from an item through a session to an item, with popularity discounted."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import popularity_prior
from recsys_core.models.matrix.item_to_item import ItemToItem, MatrixConfig
from recsys_core.models.matrix.weighting import training_runs, weighted_matrix
from recsys_core.models.neighbours.similarity import row_shares, strongest_products


class Rp3BetaConfig(MatrixConfig):
    alpha: PositiveFloat = 0.99  # the power of each step's probability
    beta: NonNegativeFloat = 0.3  # the power of the popularity that divides a score
    neighbours: PositiveInt = 156


class Rp3Beta(ItemToItem[Rp3BetaConfig]):
    Config = Rp3BetaConfig

    def fit(self, data: TrainingData) -> None:
        config = self.config
        matrix = weighted_matrix(training_runs(data), config)
        sessions_by_item = matrix.sign().T.tocsr()
        discount = np.maximum(sessions_by_item.sum(axis=1), 1) ** -config.beta
        to_sessions = row_shares(sessions_by_item).power(config.alpha)
        to_items = sparse.csr_array(row_shares(matrix).power(config.alpha).multiply(discount))
        self.similarity = row_shares(strongest_products(to_sessions, to_items, config.neighbours))
        self.prior = popularity_prior(data)
