"""What is being built in a workspace right now, for any process to see or cancel."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from socket import gethostname
from typing import Literal

import psutil
from pydantic import BaseModel, ValidationError

from recsys_core.store.folder import Store

SILENT_SECONDS = 900  # after which work on another machine is taken to have died


class Activity(BaseModel, frozen=True):
    key: str  # a model's name, or the key of a result
    state: Literal["queued", "running", "failed"]
    share: float = 0.0
    text: str = ""
    machine: str
    process: int


class Activities:
    def __init__(self, store: Store) -> None:
        self._folder = store.folder / "activity"

    def current(self) -> dict[str, Activity]:
        """By key. What a killed process left behind is not current."""
        found = {}
        for file in sorted(self._folder.glob("*.json")):
            with suppress(FileNotFoundError, ValidationError):
                activity = Activity.model_validate_json(file.read_bytes())
                if _is_alive(activity, file):
                    found[activity.key] = activity
        return found

    def set(
        self,
        key: str,
        state: Literal["queued", "running", "failed"],
        share: float = 0.0,
        text: str = "",
    ) -> None:
        self._folder.mkdir(exist_ok=True)
        activity = Activity(
            key=key, state=state, share=share, text=text, machine=gethostname(), process=os.getpid()
        )
        draft = self._folder / f"{_stem(key)}.{os.getpid()}"
        draft.write_text(activity.model_dump_json(), encoding="utf-8")
        draft.replace(draft.with_suffix(".json"))

    def clear(self, key: str) -> None:
        for suffix in ("json", "cancel"):
            (self._folder / f"{_stem(key)}.{suffix}").unlink(missing_ok=True)

    def cancel(self, key: str) -> None:
        (self._folder / f"{_stem(key)}.cancel").touch()

    def is_cancelled(self, key: str) -> bool:
        return (self._folder / f"{_stem(key)}.cancel").exists()


def _is_alive(activity: Activity, file: Path) -> bool:
    if activity.machine == gethostname():
        return bool(psutil.pid_exists(activity.process))
    return time.time() - file.stat().st_mtime < SILENT_SECONDS


def _stem(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]
