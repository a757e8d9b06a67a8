"""Fitting a model on other data than the workspace's, together with the models that it uses."""

from collections.abc import Mapping
from typing import Any

from recsys_core.cases.training_data import TrainingData
from recsys_core.models.base import Model
from recsys_core.models.registry import build_model, find_spec
from recsys_core.store.manifest import Manifest


class Refitter:
    """The stored base models have seen other data, so each is fitted again, once."""

    def __init__(self, manifest: Manifest, data: TrainingData, seed: int) -> None:
        self._manifest, self._data, self._seed = manifest, data, seed
        self._bases: dict[str, Model[Any]] = {}

    def fit(self, spec: str, config: Mapping[str, Any]) -> Model[Any]:
        model = build_model(spec, self._data.vocabulary, seed=self._seed, config=config)
        usable = filter(self._manifest.is_ready, find_spec(spec).uses)
        model.bases = {name: self._base(name) for name in usable}
        model.fit(self._data)
        return model

    def _base(self, name: str) -> Model[Any]:
        if name not in self._bases:
            self._bases[name] = self.fit(name, self._manifest.models[name].config)
        return self._bases[name]
