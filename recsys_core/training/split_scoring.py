"""A fit on a cluster: one worker learns, then all of them score ranges of the test cases."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.loading import load_vocabulary, test_numbers
from recsys_core.jobs.steps import report
from recsys_core.models.registry import spec_of
from recsys_core.models.scoring import cases_at_once
from recsys_core.store.folder import NewPart, Store
from recsys_core.store.manifest import ModelEntry
from recsys_core.store.reader import Reader
from recsys_core.training.evaluating import case_ranges, write_evaluation
from recsys_core.training.fitting import Fit, finished, fitted, save_model, scoring_progress
from recsys_core.training.model_cache import load_fit, model_cache_of

# Each share of the cases becomes a part, which every later reader has to open.
MIN_CASES_PER_SHARE = 5_000
MAX_SHARES = 64


def share_count(reader: Reader, fit: Fit, workers: int) -> int:
    """1 for a fit that is one task. The user's code may not expect to run twice at once."""
    if fit.only_scores or spec_of(reader.manifest, fit.name).runs_user_code:
        return 1
    return max(1, min(workers, MAX_SHARES, reader.summary.test_cases // MIN_CASES_PER_SHARE))


def run_split_fit(store: Store, fit: Fit, count: int, call: Callable[..., Any]) -> None:
    """`call(function, *arguments)` runs a function of the workspace's folder on a worker."""
    reader = store.reader()
    with ExitStack() as stack:
        part = stack.enter_context(store.new_part("model"))
        entry, fitting = call(_fit_into, part, fit)
        shares = _shares(reader, count)
        evaluations = [stack.enter_context(store.new_part("evaluation")) for _ in shares]
        with ThreadPoolExecutor(len(shares)) as threads:
            scoring = sum(threads.map(partial(call, _score_into, part, entry), evaluations, shares))
        entry = finished(entry, reader, part, evaluations, fitting, scoring)
        store.publish_model(fit.name, entry, reader)


def _shares(reader: Reader, count: int) -> list[list[Array]]:
    """Cut between one machine's chunks, since a network's last digits depend on its batch."""
    numbers, chunk = test_numbers(reader), cases_at_once(load_vocabulary(reader))
    size = chunk * math.ceil(len(numbers) / count / chunk)
    shares: list[list[Array]] = [[]]
    for rest in case_ranges(reader, numbers):
        while len(rest):
            if (room := size - sum(map(len, shares[-1]))) <= 0:
                shares.append([])
                continue
            taken, rest = np.split(rest, [chunk * math.ceil(room / chunk)])
            shares[-1].append(taken)
    return shares


def _fit_into(folder: Path, part: NewPart, fit: Fit) -> tuple[ModelEntry, float]:
    started, cache = time.monotonic(), model_cache_of(folder)
    model, entry = fitted(cache, fit)
    save_model(_emptied(part), cache.reader, model, report)
    return entry, time.monotonic() - started


def _score_into(
    folder: Path, fit: NewPart, entry: ModelEntry, evaluation: NewPart, ranges: Sequence[Array]
) -> float:
    started, reader = time.monotonic(), model_cache_of(folder).reader
    model = load_fit(reader, str(entry.spec), entry, fit.folder)
    write_evaluation(_emptied(evaluation), reader, model, ranges, scoring_progress(report))
    return time.monotonic() - started


def _emptied(part: NewPart) -> NewPart:
    """Of whatever a killed worker left."""
    for path in part.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return part
