"""Choosing a model's settings on validation data."""

from typing import Any

from recsys_core.cases.training_data import TrainingData
from recsys_core.errors import InputError
from recsys_core.training.host import Host


def tune(host: Host, name: str, data: TrainingData, *, trials: int, seed: int) -> dict[str, Any]:
    """The best settings of `trials` tries, each fitted on `data.earlier()`."""
    raise InputError("--tune is not available yet.")
