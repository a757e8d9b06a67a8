"""SKNN_E and SKNN_EB (Latifi et al., 2021): session kNN over all the actions of a history."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import Model, ModelConfig, popularity_prior
from recsys_core.models.cross_session.steps import pooled_tags, web_actions
from recsys_core.models.neighbours.similarity import strongest_products, unit_rows


class ActionKnnConfig(ModelConfig):
    neighbours: PositiveInt = 30
    boost: NonNegativeFloat = 0.0  # an item in the history scores this share more
    latest: PositiveInt = 100_000  # past histories that may be neighbours


class ActionKnn(Model[ActionKnnConfig]):
    Config = ActionKnnConfig
    stored = ("telling", "histories_by_tag", "votes", "prior")

    def fit(self, data: TrainingData) -> None:
        by_purchase = self.vocabulary.task == "next-purchase"
        past = web_actions(data.cases if by_purchase else data.sequences)
        past = past.take(past.time.argsort(kind="stable")[-self.config.latest :])
        tags = pooled_tags(past.events, past.history)
        # A tag that every history has, such as the only action, would make all of them neighbours.
        self.telling = np.flatnonzero(tags.sum(axis=0) < len(past))
        self.histories_by_tag = unit_rows(tags[:, self.telling]).T.tocsr()
        self.votes = past.target_matrix() if by_purchase else past.item_counts().sign()
        self.prior = popularity_prior(data)

    def score(self, cases: Cases) -> Array:
        cases = web_actions(cases)
        tags = unit_rows(pooled_tags(cases.events, cases.history)[:, self.telling])
        neighbours = strongest_products(tags, self.histories_by_tag, self.config.neighbours)
        scores: Array = (neighbours @ self.votes).toarray() + self.prior
        scores[cases.item_counts().nonzero()] *= 1 + self.config.boost
        return scores

    def falls_back(self, cases: Cases) -> Array:
        return np.asarray(web_actions(cases).history.lengths == 0)
