"""The workspaces that a visitor can switch between: the one served, and those beside it."""

import os
import re
from pathlib import Path

from app import selection
from app.access import is_local
from recsys_core.errors import InputError

_NAME = r"\w[\w .-]{0,79}(?<![ .])"


def served_folder() -> Path:
    return Path(os.environ["RECLENS_WORKSPACE"])


def current_folder() -> Path:
    """The selection names the workspace, so that a link opens on the data that it was made on."""
    name = selection.get("workspace")
    if name is None or name == served_folder().name:
        return served_folder()
    if not (is_local() and _is_workspace(folder_named(name))):
        selection.update(workspace=None)
        raise InputError(f"The link is to the workspace '{name}', which is not here.")
    return folder_named(name)


def folder_named(name: str) -> Path:
    if name != served_folder().name and not re.fullmatch(_NAME, name):
        raise InputError(f"'{name}' cannot name a workspace. Use letters, digits, spaces and . - _")
    return served_folder().with_name(name)


def workspace_names() -> list[str]:
    served = served_folder()
    beside = served.parent.iterdir() if is_local() and served.parent.is_dir() else ()
    names = {f.name for f in beside if re.fullmatch(_NAME, f.name) and _is_workspace(f)}
    return sorted(names | {served.name}, key=str.casefold)


def switch_to(name: str) -> None:
    """People, models and cohorts belong to one workspace, so their selection ends here."""
    other = None if name == served_folder().name else name
    selection.update(**dict.fromkeys(selection.everything()) | {"workspace": other})


def _is_workspace(folder: Path) -> bool:
    return os.path.isfile(folder / "manifest.json") and (folder / "parts").is_dir()  # noqa: PTH113
