"""The user's own models."""

import time
from pathlib import Path

from recsys_core.api.base import WorkspaceBase
from recsys_core.cases.loading import load_vocabulary
from recsys_core.models.own.loading import load_own_model
from recsys_core.store.manifest import ModelEntry
from recsys_core.training.fitting import store_model
from recsys_core.training.host import Host


class OwnModels(WorkspaceBase):
    def add_model(self, name: str, *, python: str) -> None:
        """Add `FILE.py:FUNCTION` as a model, and score the test cases with it."""
        file, _, function = python.rpartition(":")
        entry = ModelEntry(
            origin="python",
            config={"file": str(Path(file).absolute()), "name": function},
            data_fingerprint=self.reader.manifest.data.fingerprint,
            may_have_seen_test=True,
        )
        self.worker.call_apart(name, _add, name, entry)


def _add(host: Host, name: str, entry: ModelEntry) -> None:
    model = load_own_model(entry, load_vocabulary(host.reader))
    store_model(host.store, host.reader, name, model, entry, time.monotonic())
