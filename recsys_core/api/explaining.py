"""Why a model recommended an item."""

from recsys_core.api.base import WorkspaceBase


class Explaining(WorkspaceBase):
    pass
