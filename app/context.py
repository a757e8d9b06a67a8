"""The open workspace, and caching of what pages read from it."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from pickle import dumps, loads
from threading import Condition
from typing import Concatenate, ParamSpec, TypeVar, cast

import cachetools

from app.workspaces import current_folder
from recsys_core import Workspace

ASSETS = Path(__file__).parents[1] / "assets"
P = ParamSpec("P")
T = TypeVar("T")


def workspace() -> Workspace:
    """The one that was served, unless this browser session has switched to another."""
    return opened_at(str(current_folder()))


def cached(
    function: Callable[Concatenate[Workspace, P], T], of: Workspace | None = None
) -> Callable[P, T]:
    """`function` of the open workspace, or `of` another, remembered until its `version` changes."""

    def read(*args: P.args, **kwargs: P.kwargs) -> T:
        opened = of or workspace()
        key = function.__module__, function.__qualname__, sha256(dumps((args, kwargs))).digest()
        # Pickled, so that each visitor gets a copy to change.
        return cast(
            T, loads(opened.remember(key, lambda: dumps(function(opened, *args, **kwargs))))
        )

    return read


@cachetools.cached({}, condition=Condition())  # Streamlit's cache is slow for a page's many calls
def opened_at(folder: str) -> Workspace:
    return Workspace(folder, isolated=True)
