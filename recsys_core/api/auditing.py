"""The fairness audit."""

from recsys_core.api.base import WorkspaceBase


class Auditing(WorkspaceBase):
    pass
