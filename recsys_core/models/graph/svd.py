"""Truncated SVD of the user × content matrix, or of the customers' portfolios."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import count_matrix
from recsys_core.cases.training_log import TrainingLog
from recsys_core.models.base import ModelConfig, popularity_prior
from recsys_core.models.dot_product_model import DotProductModel
from recsys_core.models.graph.runs import content_matrix, has_no_content, past_runs


class SvdConfig(ModelConfig):
    """None takes the thesis's choice: portfolios and 1 factor for next-purchase, else 30."""

    matrix: Literal["portfolio", "content"] | None = None
    factors: PositiveInt | None = None
    latest: PositiveInt = 500_000


class Svd(DotProductModel[SvdConfig]):
    """A case is folded in by projecting its row x onto the factors V: its scores are x V Vᵀ."""

    Config = SvdConfig
    reads = "events"
    stored = ("factors", "prior")
    streams = True

    @property
    def _reads_portfolios(self) -> bool:
        usual = "portfolio" if self.vocabulary.task.traits.predicts_purchases else "content"
        return (self.config.matrix or usual) == "portfolio"

    def fit(self, data: TrainingLog) -> None:
        from sklearn.utils.extmath import randomized_svd  # slow to import, and scoring needs none

        if self._reads_portfolios:
            matrix, usual = _portfolios(data), 1
        else:
            matrix = content_matrix(past_runs(data, self.config.latest))
            # With nearly as many factors as columns it would only repeat the history.
            usual = int(np.clip(len(np.unique(matrix.indices)) // 4, 1, 30))
        count = min(self.config.factors or usual, *matrix.shape)
        self.factors = randomized_svd(matrix, count, n_iter=12, random_state=self.seed)[2].T
        self.prior = popularity_prior(data)

    def case_vectors(self, cases: Cases) -> Array:
        rows = cases.owned() if self._reads_portfolios else content_matrix(cases)
        return np.asarray(rows @ self.factors[: rows.shape[1]])

    def item_vectors(self) -> Array:
        return np.asarray(self.factors[: len(self.prior)])

    @property
    def is_dot_product(self) -> bool:
        return not self._reads_portfolios

    def score_items(self, cases: Cases, items: Array | slice) -> Array:
        scores = super().score_items(cases, items)
        if not self._reads_portfolios:
            return scores
        again = self.case_vectors(cases) @ self.factors[len(self.prior) :][items].T
        return np.where(cases.owned().toarray()[:, items], again + self.prior[items], scores)

    def falls_back(self, cases: Cases) -> Array:
        if self._reads_portfolios:
            return np.asarray(cases.owned().sum(axis=1) == 0)
        return has_no_content(cases)


def _portfolios(data: TrainingLog) -> sparse.csr_array:
    """[person, 2 × item]: bought, then bought again, which is how it can recommend a repeat."""
    purchases = []
    for part in data.run_partitions():
        bought = part.events.bought & (part.events.item >= 0)
        purchases.append([part.events.person[bought], part.events.item[bought]])
    people, items = np.hstack(purchases)
    counts = count_matrix(people, items, (int(people.max(initial=0)) + 1, data.vocabulary.n_items))
    return sparse.hstack([counts > 0, counts > 1], format="csr", dtype=np.float32)
