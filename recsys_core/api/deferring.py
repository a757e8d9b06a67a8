"""Methods whose modules are imported at their first use, so a command waits only for its own."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any


@dataclass(frozen=True)
class DeferredMethod:
    load: Callable[[], Any]

    def __get__(self, instance: object, owner: type) -> Any:
        return self.load().__get__(instance, owner)

    def __call__(self, method: "DeferredMethod") -> "DeferredMethod":
        """As a decorator."""
        return DeferredMethod(lambda: self.load()(method.load()))


class DeferredModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, function: str) -> DeferredMethod:
        if function.startswith("_"):  # as tools that inspect a module's values ask
            raise AttributeError(function)
        return DeferredMethod(lambda: getattr(import_module(self._name), function))


def deferred_modules(package: str) -> dict[str, DeferredModule]:
    found = iter_modules(import_module(package).__path__)
    return {each.name: DeferredModule(f"{package}.{each.name}") for each in found}
