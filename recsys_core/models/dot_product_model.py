"""Models whose score is a case's vector times an item's, plus the item's bias."""

from abc import abstractmethod

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.metrics.dot_ranking import dot_scores
from recsys_core.models.base import ConfigT, Model


class DotProductModel(Model[ConfigT]):
    """Its lists skip the items whose vectors are too short to matter."""

    prior: Array  # the bias, by known item

    @abstractmethod
    def case_vectors(self, cases: Cases) -> Array:
        """[case, dimension]"""

    @abstractmethod
    def item_vectors(self) -> Array:
        """[known item, dimension]"""

    @property
    def is_dot_product(self) -> bool:
        """Whether to make its lists from those vectors. If not, they come from `score`."""
        return True

    def score(self, cases: Cases) -> Array:
        return self.score_items(cases, slice(None))

    def score_items(self, cases: Cases, items: Array | slice) -> Array:
        return dot_scores(self.case_vectors(cases), self.item_vectors()[items], self.prior[items])
