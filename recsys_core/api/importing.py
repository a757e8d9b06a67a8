"""Reading files into a workspace."""

from typing import Any

from recsys_core.api.base import WorkspaceBase
from recsys_core.cases.building import build_cases
from recsys_core.cases.settings import CaseSettings
from recsys_core.ingest.read import read_sources
from recsys_core.ingest.sources import Sources
from recsys_core.store.manifest import DataEntry, DataSummary


class Importing(WorkspaceBase):
    def import_data(self, **options: Any) -> DataSummary:
        """Read files or DataFrames and make cases. Takes the fields of `Sources` and `CaseSettings`."""
        given = {name: value for name, value in options.items() if value is not None}
        chosen = {name: given.pop(name) for name in CaseSettings.model_fields if name in given}
        sources = Sources(**given)
        with self.store.new_part("data") as part:
            with part.connect() as db:
                reading = read_sources(db, sources)
                defaults = {"task": reading.task, "goal": reading.goal, "repeats": reading.repeats}
                summary, fingerprint = build_cases(db, CaseSettings(**(defaults | chosen)))
            summary = summary.model_copy(update={"notes": [*reading.notes, *summary.notes]})
            self.store.publish_data(
                DataEntry(part=part.name, fingerprint=fingerprint, summary=summary)
            )
        return summary
