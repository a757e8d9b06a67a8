"""A network whose score is a case's vector times an item's, plus the item's bias."""

from functools import cached_property

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.models.neural.network_model import NetworkConfigT, NetworkModel


class ItemVectorModel(NetworkModel[NetworkConfigT]):
    """Its network has the weights `items` and `bias`, and a subclass defines `embed`."""

    def score(self, cases: Cases) -> Array:
        return self.score_items(cases, slice(None))

    def score_items(self, cases: Cases, items: Array | slice) -> Array:
        vectors, bias = self._output_weights
        scores: Array = self.embed(cases) @ vectors[items].T
        scores += bias[items]
        return scores

    def embed_items(self) -> Array:
        return self._output_weights[0]

    @cached_property
    def _output_weights(self) -> tuple[Array, Array]:
        return self.network.items.numpy(), self.network.bias.numpy()
