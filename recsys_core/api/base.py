"""What every part of the API shares."""

import os
from pathlib import Path
from types import TracebackType
from typing import Self

from recsys_core.errors import InputError
from recsys_core.store.activity import Activities, Activity
from recsys_core.store.folder import Store
from recsys_core.store.manifest import DataSummary
from recsys_core.store.reader import Reader
from recsys_core.worker.worker import TIMEOUT_SECONDS, Worker


class WorkspaceBase:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        isolated: bool = False,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        """`isolated` keeps every model out of this process; `timeout` limits each call there."""
        self.store = Store(folder)
        self.worker = Worker(self.store, isolated=isolated, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.worker.close()

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def reader(self) -> Reader:
        """The workspace as it stands now. Take it once per call, for a consistent view."""
        return self.store.reader()

    def exists(self) -> bool:
        return self.store.exists()

    def summary(self) -> DataSummary:
        return self.reader.summary

    def version(self) -> str:
        """Changes whenever the data, a model or a stored result does. Key caches on it."""
        return " ".join(sorted(self.reader.manifest.parts()))

    def ready_models(self) -> list[str]:
        return self.reader.manifest.ready_models()

    def activities(self) -> dict[str, Activity]:
        """The fits, studies and maps that are queued or running, in any process."""
        return Activities(self.store).current()

    def cancel(self) -> None:
        """Stop all of those. What has finished stays."""
        for key, activity in self.activities().items():
            if activity.state != "failed":
                Activities(self.store).cancel(key)

    def cutoff(self, k: int | None) -> int:
        """`k`, or the workspace's default length of a list."""
        if k is not None and k < 1:
            raise InputError(f"--k must be at least 1, not {k}.")
        return k or self.summary().default_k
