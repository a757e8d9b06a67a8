"""Item kNN: cosine similarity between items, over their sessions and, if asked, attributes."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from recsys_core.cases.training_log import TrainingLog
from recsys_core.models.base import popularity_prior
from recsys_core.models.matrix.attributes import attribute_matrix
from recsys_core.models.matrix.item_to_item import ItemToItem, MatrixConfig
from recsys_core.models.matrix.weighting import training_matrix
from recsys_core.models.neighbours.similarity import nearest_by_cosine, row_lengths, tf_idf

MAX_ITEMS_PER_VALUE = 5000  # a commoner attribute value says little, and costs its count squared


class ItemKnnConfig(MatrixConfig):
    neighbours: PositiveInt = 100
    shrink: NonNegativeFloat = 0.0  # added to the cosine's denominator, to distrust rare items
    tf_idf: bool = False
    attribute_weight: NonNegativeFloat = 0.0  # of one attribute, against one session


class ItemKnn(ItemToItem[ItemKnnConfig]):
    """An item is its own nearest neighbour: whether it may be repeated is up to eligibility."""

    Config = ItemKnnConfig

    def fit(self, data: TrainingLog) -> None:
        config = self.config
        others = training_matrix(data, config)
        has_events = others.sum(axis=0) > 0
        if config.attribute_weight:
            attributes = attribute_matrix(data)
            is_telling = attributes.sum(axis=0) <= MAX_ITEMS_PER_VALUE
            attributes = attributes[:, is_telling] * config.attribute_weight
            others = sparse.vstack([others, attributes.T.tocsr()], format="csr")
        if config.tf_idf:
            others = tf_idf(others.T.tocsr()).T.tocsr()
        items = others.T.tocsr()
        lengths = row_lengths(items)
        # Items without events can be neighbours but get none: most of a catalogue may be such.
        items.data *= np.repeat(has_events, np.diff(items.indptr))
        items.eliminate_zeros()
        self.similarity = nearest_by_cosine(
            items, others, lengths, config.neighbours + 1, config.shrink
        )
        self.prior = popularity_prior(data)
