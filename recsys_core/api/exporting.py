"""Writing a model's lists for use elsewhere."""

from recsys_core.api.base import WorkspaceBase


class Exporting(WorkspaceBase):
    pass
