"""Every built-in model. A family is a folder whose `specs.py` lists its `SPECS`."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.errors import InputError
from recsys_core.models.base import Model
from recsys_core.models.spec import ModelSpec


@cache
def all_specs() -> dict[str, ModelSpec]:
    """By name, the quickest first."""
    families = sorted(file.parent.name for file in Path(__file__).parent.glob("*/specs.py"))
    specs = [spec for f in families for spec in import_module(f"{__package__}.{f}.specs").SPECS]
    return {spec.name: spec for spec in sorted(specs, key=lambda s: (s.cost, not s.default))}


def find_spec(name: str) -> ModelSpec:
    if name not in all_specs():
        near = get_close_matches(name, all_specs(), 1)
        hint = f"Did you mean '{near[0]}'?" if near else "`reclens models` lists them."
        raise InputError(f"There is no built-in model named '{name}'. {hint}")
    return all_specs()[name]


def build_model(
    name: str, vocabulary: Vocabulary, *, seed: int = 0, config: Mapping[str, Any] | None = None
) -> Model[Any]:
    """An unfitted model, with `config` laid over its spec's."""
    spec = find_spec(name)
    model_class: type[Model[Any]] = resolve_name(spec.model)
    try:
        settings = model_class.Config(**{**spec.config, **(config or {})})
    except ValidationError as error:
        first = error.errors()[0]
        setting = ".".join(map(str, first["loc"]))
        raise InputError(f"The setting '{setting}' of {name}: {first['msg']}.") from error
    return model_class(settings, vocabulary, seed)
