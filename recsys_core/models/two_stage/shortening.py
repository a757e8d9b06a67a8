"""Shorter versions of the cases that the ranker learns from."""

from dataclasses import replace

import numpy as np

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Ragged


def step_back(cases: Cases) -> Cases:
    """Next-item cases one event earlier: that event's item is the target. Some may drop out."""
    history = cases.history
    rows = np.append(history.values, 0)[history.stops - 1]
    items = cases.events.item[rows]
    earlier = replace(
        cases,
        history=Ragged(history.values, history.starts, history.stops - 1),
        targets=Ragged.from_lengths(items, np.ones(len(cases))),
    )
    return earlier.take((history.lengths > 1) & (items >= 0))


def cut_short(cases: Cases, least_share: float, rng: np.random.Generator) -> Cases:
    """Each history's first events: a random share of them, of at least `least_share`."""
    history = cases.history
    kept = np.ceil(history.lengths * rng.uniform(least_share, 1, len(cases))).astype(np.int64)
    return replace(cases, history=Ragged(history.values, history.starts, history.starts + kept))
