"""reclens: what recommenders suggest to a person, why, and whom they serve worse."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace
    from recsys_core.cases.lookup import Who
    from recsys_core.explain.edits import Edit

__all__ = ["Edit", "Who", "Workspace"]
_HOMES = {
    "Edit": "recsys_core.explain.edits",
    "Who": "recsys_core.cases.lookup",
    "Workspace": "recsys_core.api.workspace",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `reclens --help` does not wait for pandas."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")
