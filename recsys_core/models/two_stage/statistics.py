"""What the past says of each item and pair of items: the ranker's features that are counted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.matrix.weighting import training_runs
from recsys_core.models.neighbours.similarity import (
    keep_largest,
    recency_weighted,
    strongest_products,
    unit_rows,
)
from recsys_core.models.two_stage.candidates import Pairs
from recsys_core.models.two_stage.seasons import season_shares
from recsys_core.models.two_stage.visits import PATTERNS, Visits
from recsys_core.models.two_stage.walks import (
    followers_in,
    moves_in,
    recent_shares,
    regions_of,
    shrunk_shares,
    step_in,
    walks_in,
)

FOLLOWING_STEPS = 5
MAX_FOLLOWERS = 200
MAX_COMPANY = 100
MAX_RUNS = 400_000  # the latest, for pairs of items
MAX_CASES, MAX_EVENTS = 200_000, 30_000_000  # the latest, and in their histories, for rates
PSEUDO_COUNT = 10  # pulls the rate of a rare item towards the average
RECENT_SHARES = (0.03, 0.15)
RECENT_SPANS = (0.01, 0.05, 0.25)
BASKET_DECAY = 0.8
OF_LAST_ITEM = POPULARITY, TWICE_RUNNING = "share of sessions", "rate of being met twice running"
_MATRICES = ("followers", "company")


@dataclass(frozen=True)
class Statistics:
    """All are shares or rates, so that they keep their scale when recounted on more data."""

    by_item: dict[str, Array]
    seasons: dict[str, Array]  # [item, season] by kind of event; empty without times
    followers: sparse.csr_array  # [item, item]: how often the second came soon after the first
    company: sparse.csr_array  # [item, item]: unit rows of the others that it shares sessions with
    returns: Array  # by `Visits.patterns`: how often such an item was the target
    end: float  # the time of the latest event
    # See `walks.py`. These are empty unless a history is a session.
    walks: dict[str, sparse.csr_array]
    moves: dict[str, sparse.csr_array]
    regions: dict[str, Array]

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        events, n_items = data.events, data.vocabulary.n_items
        end = float(events.time.max(initial=-np.inf))
        kinds = {"events": events.item >= 0}
        if data.vocabulary.has_goal:
            kinds = {"views": kinds["events"] & ~events.bought, "purchases": events.bought}
        items = {kind: events.item[chosen & (events.item >= 0)] for kind, chosen in kinds.items()}
        by_item = {f"share of all {kind}": _shares(items[kind], n_items) for kind in kinds}
        seasons = {
            kind: season_shares(items[kind], events.time[chosen & (events.item >= 0)], n_items)
            for kind, chosen in kinds.items()
            if np.isfinite(end)
        }
        by_item |= _trends(data) | _loyalty(data)
        runs = training_runs(data)
        runs = runs.take(np.argsort(runs.time, kind="stable")[-MAX_RUNS:])
        walks, moves, regions = {}, {}, {}
        if data.vocabulary.task.traits.history == "session":
            step = step_in(runs)
            walks, moves, regions = walks_in(runs, step), moves_in(runs), regions_of(step)
            by_item |= _in_sessions(runs, step)
        counted = _followers(data, runs), _company(runs), _returns(data)
        return cls(by_item, seasons, *counted, end, *map(_by_name, (walks, moves, regions)))

    @cached_property
    def leaders(self) -> sparse.csr_array:
        return self.followers.T.tocsr()

    def save(self, folder: Path) -> None:
        np.savez(folder / "by_item.npz", allow_pickle=False, **self.by_item)
        np.savez(folder / "seasons.npz", allow_pickle=False, **self.seasons)
        np.savez(folder / "rates.npz", returns=self.returns, end=self.end)
        matrices = {name: getattr(self, name) for name in _MATRICES}
        matrices |= {f"{name}.walk": matrix for name, matrix in self.walks.items()}
        matrices |= {f"{name}.move": matrix for name, matrix in self.moves.items()}
        for name, matrix in matrices.items():
            sparse.save_npz(folder / f"{name}.npz", matrix, compressed=False)
        for name, vectors in self.regions.items():
            np.save(folder / f"{name}.region.npy", vectors, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        def arrays(name: str) -> dict[str, Array]:
            with np.load(folder / f"{name}.npz") as stored:
                return dict(stored)

        def each(suffix: str, read: Callable[[Path], Any] = sparse.load_npz) -> dict[str, Any]:
            files = folder.glob(f"*{suffix}")
            return _by_name({file.name.removesuffix(suffix): read(file) for file in files})

        followers, company = (sparse.load_npz(folder / f"{name}.npz") for name in _MATRICES)
        returns, end = arrays("rates").values()
        walked = each(".walk.npz"), each(".move.npz"), each(".region.npy", np.load)
        by_item, seasons = arrays("by_item"), arrays("seasons")
        return cls(by_item, seasons, followers, company, returns, float(end), *walked)


def _by_name(named: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(named.items()))


def _shares(items: Array, n_items: int) -> Array:
    return np.asarray(np.bincount(items, minlength=n_items) / max(len(items), 1), dtype=np.float32)


def _rate(hits: Array, chances: Array) -> Array:
    average = hits.sum() / max(chances.sum(), 1)
    return np.asarray((hits + PSEUDO_COUNT * average) / (chances + PSEUDO_COUNT), dtype=np.float32)


def _trends(data: TrainingData) -> dict[str, Array]:
    """Each item's share of the latest cases, against its share of all."""
    by_session = data.vocabulary.task.traits.history == "session"
    met = data.cases.item_counts().sign() if by_session else data.cases.target_matrix()
    overall, count = met.sum(axis=0), len(data.cases)
    trends = {}
    for share in RECENT_SHARES:
        lift = (met[count - int(share * count) :].sum(axis=0) + 1) / (share * overall + 1)
        trends[f"trend in the latest {share:.0%} of cases"] = lift.astype(np.float32)
    return trends


def _in_sessions(runs: Cases, step: sparse.csr_array) -> dict[str, Array]:
    overall, *recent = recent_shares(runs, (np.inf, *RECENT_SPANS))
    shares = {POPULARITY: overall}
    for span, share in zip(RECENT_SPANS, recent, strict=True):
        shares[f"share of sessions, fading over {span:.0%}"] = share
    shares |= {f"its neighbours' {name}": step @ share for name, share in shares.items()}
    met, first, last = (
        runs.item_counts(weights).sum(axis=0)
        for weights in (None, runs.history.positions() == 0, runs.steps_back() == 0)
    )
    return shares | {
        "rate of opening a session": _rate(first, met),
        "rate of closing a session": _rate(last, met),
        TWICE_RUNNING: _rate(followers_in(runs, 1).diagonal(), met),
    }


def _loyalty(data: TrainingData) -> dict[str, Array]:
    cases = _latest(data.cases.tail(200))
    met, chosen = cases.item_counts(), cases.target_matrix()
    histories = met.sign().sum(axis=0)
    return {
        "rate of being met again": _rate((met > 1).sum(axis=0), histories),
        "rate of being chosen once met": _rate(chosen.multiply(met.sign()).sum(axis=0), histories),
        "rate of being the choice": _rate(chosen.sum(axis=0), histories + chosen.sum(axis=0)),
    }


def _latest(cases: Cases) -> Cases:
    events = np.cumsum(cases.history.lengths[::-1][:MAX_CASES])
    return cases.take(slice(-1 - int(np.searchsorted(events[1:], MAX_EVENTS)), None))


def _returns(data: TrainingData) -> Array:
    if data.vocabulary.task.traits.history != "session":
        return np.zeros(0)
    cases = _latest(data.cases)
    pairs = Pairs.of_entries(cases.item_counts())
    patterns = Visits(cases, pairs).patterns()
    owners, items = cases.targets.flat()
    is_target = np.isin((pairs.owners << 32) + pairs.items, (owners << 32) + items)
    seen = np.bincount(patterns, minlength=PATTERNS)
    return np.where(seen > 0, _rate(np.bincount(patterns, is_target, PATTERNS), seen), 0)


def _company(runs: Cases) -> sparse.csr_array:
    items = unit_rows(runs.item_counts().sign().T.tocsr())
    cosines = strongest_products(items, items.T.tocsr(), MAX_COMPANY + 1)
    return unit_rows(cosines - sparse.diags_array(cosines.diagonal()))


def _followers(data: TrainingData, runs: Cases) -> sparse.csr_array:
    if data.vocabulary.task.traits.history == "session":
        counts = keep_largest(followers_in(runs, FOLLOWING_STEPS), MAX_FOLLOWERS)
    else:
        cases = _latest(data.cases.tail(30))
        before = recency_weighted(cases.last_sessions(2), BASKET_DECAY)
        counts = strongest_products(before.T.tocsr(), cases.target_matrix(), MAX_FOLLOWERS)
    return shrunk_shares(counts, PSEUDO_COUNT)
