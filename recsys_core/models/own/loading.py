"""Finding the user's model in their file."""

import runpy
from typing import Any

from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.errors import ModelError
from recsys_core.models.base import Model
from recsys_core.models.own.function import FunctionModel
from recsys_core.store.manifest import ModelEntry


def load_own_model(entry: ModelEntry, vocabulary: Vocabulary) -> Model[Any]:
    file, name = entry.config["file"], entry.config["name"]
    try:
        return FunctionModel(runpy.run_path(file)[name], vocabulary)
    except Exception as error:
        raise ModelError(f"Cannot load {name} from {file}: {error!r}.") from error
