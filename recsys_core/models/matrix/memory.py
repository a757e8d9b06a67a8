"""Refusing a fit that would not fit."""

from pathlib import Path

import psutil

from recsys_core.errors import ModelError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(size: float, what: str, advice: str) -> None:
    """Raise unless `size` more bytes are at hand."""
    free = psutil.virtual_memory().available
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    if size > free:
        raise ModelError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + advice
        )
