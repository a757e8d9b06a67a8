"""What the benchmarks share: timing a process, and printing tables for the docs."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float  # of the process and its children together
    output: str


def run(*arguments: object, python: str = sys.executable) -> Run:
    """Run Python with these arguments. The time includes its start."""
    started, peak = time.perf_counter(), 0
    child = psutil.Popen([python, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.Error):
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        with suppress(subprocess.TimeoutExpired):
            output, _ = child.communicate(timeout=0.1)
            break
    if child.returncode:
        raise SystemExit(f"This failed: {arguments}")
    return Run(time.perf_counter() - started, peak / 1e9, output)


def reclens(*arguments: object) -> Run:
    return run("-m", "recsys_core.cli", *arguments)


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return (
            "| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])


def hardware() -> str:
    processor, details = platform.machine(), Path("/proc/cpuinfo")
    if details.exists():
        named = [row for row in details.read_text().splitlines() if row.startswith("model name")]
        processor = named[0].partition(": ")[2] if named else processor
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores ({processor}), {memory:.0f} GiB, no GPU, {platform.system()}, "
        f"Python {platform.python_version()}"
    )
