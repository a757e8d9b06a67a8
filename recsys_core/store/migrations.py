"""Bringing the manifest of an earlier format up to date.

A migration changes no file. It is worked out in memory, so a read-only workspace opens, and is
stored by the next write's atomic swap of the manifest, so a kill cannot leave it half done.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from recsys_core.errors import ReclensError
from recsys_core.store.inputs import read_inputs
from recsys_core.store.manifest import DataEntry
from recsys_core.store.reader import open_tables
from recsys_core.store.views import TABLES_FILE

Fields = dict[str, Any]


def migrate(manifest: Fields, parts: Path) -> Fields:
    while migration := _MIGRATIONS.get(manifest["format"]):
        manifest = migration(manifest, parts) | {"format": manifest["format"] + 1}
    return manifest


def _from_format_1(manifest: Fields, parts: Path) -> Fields:
    """Its one data part serves as the only partition, and a model's part as fit and evaluation.

    It kept no sources. Importing the same files again adds them, and keeps the models.
    """
    data = manifest["data"] | {"options": manifest["data"].get("source", {})}
    # Importing again mends a damaged part, and then gives its models their inputs.
    with suppress(ReclensError, duckdb.Error), open_tables(parts, [DataEntry(**data).part]) as db:
        data["inputs"] = read_inputs(db).model_dump()
    models = {}
    for name, entry in manifest.get("models", {}).items():
        part, origin = entry.get("part"), entry.get("origin", "built-in")
        changes: Fields = {"evaluations": [part] if part else []}
        if origin in ("scores", "logged"):
            changes["part"] = None
        elif part and entry["data_fingerprint"] == data["fingerprint"]:
            changes["inputs"] = data.get("inputs")
            if origin == "built-in":
                changes["trained_until"] = data["summary"]["test_from"]
            elif {file.name for file in (parts / part).glob("*")} - {TABLES_FILE, "exhibits.json"}:
                changes["declared"] = {"offers": ["profile"]}  # only a class saves anything
        models[name] = entry | changes
    for result in manifest.get("results", {}).values():
        for space in result.get("details", {}).get("spaces", []):
            space["unavailable_reason"] = space.pop("obstacle", None)
    return manifest | {"data": data, "models": models}


def _from_format_2(manifest: Fields, parts: Path) -> Fields:
    """Its data parts have copies of their sources' lists, which are no longer read."""
    return manifest


_MIGRATIONS = {1: _from_format_1, 2: _from_format_2}
