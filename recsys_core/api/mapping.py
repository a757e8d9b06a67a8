"""Maps of what models have learned."""

from recsys_core.api.base import WorkspaceBase


class Mapping(WorkspaceBase):
    pass
