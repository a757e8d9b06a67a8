"""Item kNN: cosine similarity between items, over the sessions that hold them."""

from pydantic import Field, PositiveInt

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import Model, ModelConfig, popularity_prior
from recsys_core.models.neighbours.similarity import (
    recency_weighted,
    strongest_products,
    unit_rows,
)


class ItemKnnConfig(ModelConfig):
    neighbours: PositiveInt = 100
    decay: float = Field(0.8, gt=0, le=1)


class ItemKnn(Model[ItemKnnConfig]):
    """An item is its own nearest neighbour: whether it may be repeated is up to eligibility."""

    Config = ItemKnnConfig
    stored = ("similarity", "prior")

    def fit(self, data: TrainingData) -> None:
        runs = data.sessions if self.vocabulary.task == "next-basket" else data.sequences
        items = unit_rows(runs.item_counts().sign().T.tocsr())
        self.similarity = strongest_products(items, items.T.tocsr(), self.config.neighbours + 1)
        self.prior = popularity_prior(data)

    def score(self, cases: Cases) -> Array:
        scores: Array = (recency_weighted(cases, self.config.decay) @ self.similarity).toarray()
        scores += self.prior
        return scores

    def score_items(self, cases: Cases, items: Array) -> Array:
        history = recency_weighted(cases, self.config.decay)
        scores: Array = (history @ self.similarity[:, items]).toarray() + self.prior[items]
        return scores
