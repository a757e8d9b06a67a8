"""Fitted models, loaded from a workspace and kept warm."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from recsys_core.cases.loading import load_vocabulary
from recsys_core.errors import ModelError
from recsys_core.models.base import Model
from recsys_core.models.own.loading import load_own_model
from recsys_core.models.registry import spec_of
from recsys_core.models.reranking.model import Reranked, RerankedConfig
from recsys_core.store.folder import Store
from recsys_core.store.manifest import ModelEntry, Watch
from recsys_core.store.reader import Reader
from recsys_core.training.changed_answers import notice_change
from recsys_core.training.refitting import new_model

NETWORK_BYTES = 30_000_000  # allowed for what a library holds of a model beside its weights


@dataclass(frozen=True)
class _Loaded:
    model: Model[Any]
    nbytes: int  # from its files, since the cache cannot see into TensorFlow or a user's code


class ModelCache:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.watches: dict[str, Watch | None] = {}  # by model, as of its latest use

    @property
    def reader(self) -> Reader:
        return self.store.reader()

    def model(self, name: str) -> Model[Any]:
        reader = self.reader
        part = reader.model(name).parts[0]

        def load() -> _Loaded:
            stored = sum(file.stat().st_size for file in reader.part_folder(part).rglob("*"))
            return _Loaded(load_model(reader, name), stored + NETWORK_BYTES)

        model = reader.remember(("model", part), load).model
        run = model.base if isinstance(model, Reranked) else model
        self.watches[name] = notice_change(self.store, reader, reader.manifest.answering(name), run)
        return model

    def change_note(self, name: str) -> str | None:
        """What its latest use showed, which a read-only workspace could not record."""
        return watch.note if (watch := self.watches.get(name)) else None


@cache
def model_cache_of(folder: Path) -> ModelCache:
    """The one cache of a workspace in this process."""
    return ModelCache(Store(folder))


def load_model(reader: Reader, name: str) -> Model[Any]:
    entry, folder = reader.model(name), reader.model_folder(name)
    spec = spec_of(reader.manifest, name)
    if spec.runs_user_code and entry.origin != "reranked":
        return load_own_model(entry, load_vocabulary(reader, entry.inputs))
    if not spec.scores_live or folder is None:
        raise ModelError(f"'{name}' has stored lists only, so it cannot score another history.")
    if entry.origin == "reranked":
        return Reranked(RerankedConfig(**entry.config), load_model(reader, str(entry.spec)), folder)
    return load_fit(reader, name, entry, folder)


def load_fit(reader: Reader, name: str, entry: ModelEntry, folder: Path) -> Model[Any]:
    """A built-in model from its folder. The manifest need not have its `entry` yet."""
    vocabulary = load_vocabulary(reader, entry.inputs)
    model = new_model(reader.manifest, name, vocabulary, entry.seed, entry.settings)
    model.load(folder)
    return model
