"""Session kNN: the most similar past sessions vote with what they chose."""

from pydantic import Field, PositiveInt
from scipy import sparse

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import Model, ModelConfig, popularity_prior
from recsys_core.models.neighbours.similarity import (
    recency_weighted,
    strongest_products,
    unit_rows,
)


class SessionKnnConfig(ModelConfig):
    neighbours: PositiveInt = 100
    decay: float = Field(0.8, gt=0, le=1)
    latest: PositiveInt = 200_000  # past sessions that may be neighbours


class SessionKnn(Model[SessionKnnConfig]):
    Config = SessionKnnConfig
    stored = ("sessions_by_item", "votes", "prior")

    def fit(self, data: TrainingData) -> None:
        by_purchase = self.vocabulary.task == "next-purchase"
        past = data.cases if by_purchase else data.sequences
        # Of equally similar sessions the later ones win, so they go last.
        past = past.take(past.time.argsort(kind="stable")[-self.config.latest :])
        held = past.item_counts().sign()
        self.sessions_by_item = unit_rows(held).T.tocsr()
        self.votes = past.target_matrix() if by_purchase else held
        self.prior = popularity_prior(data)

    def score(self, cases: Cases) -> Array:
        scores: Array = (self._neighbours(cases) @ self.votes).toarray()
        scores += self.prior
        return scores

    def _neighbours(self, cases: Cases) -> sparse.csr_array:
        history = unit_rows(recency_weighted(cases, self.config.decay))
        return strongest_products(history, self.sessions_by_item, self.config.neighbours)
