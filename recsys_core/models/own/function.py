"""A Python function of the user's, as a model."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array
from recsys_core.cases.training_data import TrainingData
from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.errors import ModelError
from recsys_core.models.base import Model, ModelConfig


class FunctionModel(Model[ModelConfig]):
    """It scores every item, even one that is new in the test period, and NaN means no score."""

    reads = "nothing"

    def __init__(self, function: Callable[..., Any], vocabulary: Vocabulary) -> None:
        super().__init__(ModelConfig(), vocabulary)
        self._function = function

    def fit(self, data: TrainingData) -> None:
        """Its owner has trained it."""

    def score(self, cases: Cases) -> Array:
        ids = self.vocabulary.items.names
        history = cases.where(cases.events.any_item >= 0).history
        histories = [ids[cases.events.any_item[history[at]]].tolist() for at in range(len(cases))]
        wants_users = "users" in inspect.signature(self._function).parameters
        extra = {"users": cases.user_id.tolist()} if wants_users else {}
        try:
            scores = np.asarray(self._function(histories, ids.tolist(), **extra), dtype=np.float64)
        except Exception as error:
            raise ModelError(f"The function raised {error!r}.") from error
        if scores.shape != (len(cases), len(ids)):
            raise ModelError(
                f"The function returned scores of shape {scores.shape} for {len(cases)} "
                f"histories and {len(ids)} items. It must return a row per history."
            )
        return scores
