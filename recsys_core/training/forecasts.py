"""How long a model's first fit should take on one core, from the size of the data.

The rates were fitted to the times that `benchmarks/model_speed.py` measures, and it prints the
forecast beside each. A model that is not listed goes by its spec's `cost`.
"""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core.models.registry import all_specs
from recsys_core.store.manifest import DataSummary
from recsys_core.store.reader import Reader

# The models' default sizes, which bound their work:
NEGATIVES, BATCH_RUNS, WINDOW, EPOCH_STEPS = 1024, 128, 50, 2500
MOST_NEIGHBOURS, MOST_GRAPH_RUNS, MOST_MIXED_ITEMS, MOST_EASE_ITEMS = 200_000, 50_000, 5800, 30_000
SAMPLED_EVENTS = 200_000
WALK_PER_EDGE, WALK_PER_ITEM = 0.006, 0.045  # microseconds


@dataclass(frozen=True)
class Overlap:
    """What a summary does not say. The defaults are those of a middling shop."""

    items: float = 0.02  # that two random runs have in common
    has_actions: bool = True  # of several kinds

    @classmethod
    def of(cls, reader: Reader) -> "Overlap":
        query = f"SELECT item, action FROM log LIMIT {SAMPLED_EVENTS}"
        sample, data = reader.arrays(query), reader.summary
        counts = np.bincount(sample["item"] + 1)[1:]  # many events may have no item
        shares = -np.expm1(-data.events / _runs(data) * counts / max(len(sample["item"]), 1))
        return cls(float(shares @ shares), len(np.unique(sample["action"])) > 1)


@dataclass(frozen=True, kw_only=True)
class Rates:
    """In microseconds, but for `start`."""

    start: float = 0.3  # seconds
    event: float = 0.35  # to read and count one
    inverse: float = 0.0  # times the cube of the number of items
    # In each round, which is an epoch or a generation:
    rounds: int = 1
    most_rounds: int = 1  # it takes more where a round covers only some of the log
    most_events: float = 1.6e6  # that a round goes through
    step: float = 0.0  # per event
    wide_step: float = 0.0  # more per event, for each 1,000 items in its softmax
    item: float = 0.0
    search_walks: int = 0
    in_windows: bool = False  # it batches windows of runs, and ends with a pass over the whole log
    refits: int = 0  # of each model that it uses
    # For each test case:
    case: float = 20.0
    score: float = 0.002  # per item
    history: float = 0.5  # per event of its history
    match: float = 0.0  # per item that it has in common with a past run
    action_match: float = 0.0  # per past run, if they have actions
    walks: bool = False


_SPARSE = Rates(item=3, score=0, history=0.9)
_NEIGHBOURS = Rates(score=0, history=0.5, match=0.0055)
_BY_ACTIONS = replace(_NEIGHBOURS, action_match=0.006)
_WALK = Rates(walks=True)
_NETWORK = Rates(
    start=4, rounds=10, most_rounds=40, step=1.5, wide_step=3.5, item=12, most_events=3e6
)
_SEQUENCE = replace(_NETWORK, in_windows=True, rounds=15, wide_step=8, item=0, case=100)
_AUTOENCODER = Rates(start=3.5, rounds=10, step=0.5, wide_step=1, item=33, score=0.003)
_RANKER = Rates(
    start=2, most_events=400e3, step=20, wide_step=55, refits=1, case=350, history=6, match=0.0055
)

_BY_COST = (_SPARSE, Rates(item=5), _NETWORK, replace(_NETWORK, step=2.5))
_BY_NAME = {
    "popular": Rates(event=0.15, score=0, history=0.1),
    "random": Rates(event=0.15, history=0.1),
    "rp3beta": _SPARSE,
    **dict.fromkeys(["item-knn-hybrid", "content-knn"], replace(_SPARSE, case=40, history=1.4)),
    "ease": Rates(inverse=1e-5, score=0.006),
    "svd": Rates(start=0.8, most_events=4e6, step=0.7, score=0.0006),
    **dict.fromkeys(["sknn", "user-knn", "user-knn-bm25"], _NEIGHBOURS),
    "sknn-e": _BY_ACTIONS,
    "sknn-eb": replace(_BY_ACTIONS, score=0.003),
    "ppr": _WALK,
    **dict.fromkeys(["ppr-ga", "ppr-ga-undirected"], replace(_WALK, rounds=15, search_walks=1600)),
    **dict.fromkeys(["gru4rec", "sasrec", "gru4rec-concat"], _SEQUENCE),
    "gru4rec-bpr": replace(_SEQUENCE, wide_step=4),
    "multvae": _AUTOENCODER,
    "recvae": replace(_AUTOENCODER, step=2, wide_step=3, item=57),
    "attribute-vae": replace(_AUTOENCODER, rounds=20, step=0, wide_step=0, item=18),
    "neumf": replace(_AUTOENCODER, rounds=20, step=0.1, wide_step=1.5, item=60, score=0.014),
    "ngcf": replace(_AUTOENCODER, rounds=20, wide_step=4.5, item=76, score=0.01),
    **dict.fromkeys(["demographic", "conversation", "late-fusion"], Rates(start=4)),
    "two-stage": _RANKER,
    "two-stage-paper": replace(_RANKER, start=5, case=500, score=0.012),
}


def expected_seconds(
    model: str, data: DataSummary, rounds: int | None = None, overlap: Overlap | None = None
) -> float:
    """To fit it and score the test cases, with the usual number of `rounds` or at most these."""
    rates, runs, overlap = _rates(model), _runs(data), overlap or Overlap()
    each = rates.case + rates.score * data.items + rates.history * data.events / runs
    matches = rates.match * overlap.items + rates.action_match * overlap.has_actions
    each += matches * min(runs, MOST_NEIGHBOURS)
    walking = _walk_seconds(rates, data, rounds, overlap) if rates.walks else 0
    return rates.start + _fit_seconds(model, data, rounds) + each * data.test_cases / 1e6 + walking


def _walk_seconds(rates: Rates, data: DataSummary, rounds: int | None, overlap: Overlap) -> float:
    walks = data.test_cases
    if data.items <= MOST_MIXED_ITEMS and data.task.traits.history != "person":
        walks = min(walks, 2 * data.items)  # later cases mix the walks from their items
    if overlap.has_actions or "edges" in data.has:  # or there are no weights to search for
        walks += rates.search_walks * (1 + min(rates.rounds, rounds or rates.rounds))
    edges = data.events * min(MOST_GRAPH_RUNS / _runs(data), 1)
    return walks * (WALK_PER_EDGE * edges + WALK_PER_ITEM * data.items) / 1e6


def _fit_seconds(model: str, data: DataSummary, rounds: int | None) -> float:
    rates, specs, length = _rates(model), all_specs(), data.events / _runs(data)
    softmax, most_events, last_pass = 2.0 * NEGATIVES, rates.most_events, 0.0
    if rates.in_windows:  # its softmax has the distinct items of the negatives and the batch
        batch = BATCH_RUNS * min(length, WINDOW)
        softmax = data.items * -np.expm1(-(NEGATIVES + batch / 2) / max(data.items, 1))
        most_events = EPOCH_STEPS * batch
        last_pass = 0 if data.task.traits.predicts_purchases else 1.1 * data.events
    step = rates.step + rates.wide_step * min(data.items, softmax) / 1000
    in_round = min(data.events, most_events)
    usual = min(rates.rounds * data.events / max(in_round, 1), max(rates.rounds, rates.most_rounds))
    own = (step * in_round + rates.item * data.items) * min(usual, rounds or usual)
    own += rates.event * data.events + step * last_pass
    own += rates.inverse * data.items**3 * (data.items <= MOST_EASE_ITEMS)
    uses = specs[model].uses if rates.refits else ()
    bases = (_fit_seconds(n, data, rounds) for n in uses if not specs[n].unavailable_reason(data))
    return float(own / 1e6 + rates.refits * sum(bases))


def _rates(model: str) -> Rates:
    spec = all_specs().get(model)
    return _BY_NAME.get(model, _BY_COST[spec.cost if spec else 1])


def _runs(data: DataSummary) -> int:
    """How many sessions, people or journeys the events divide into."""
    cases = data.train_cases + data.validation_cases + data.test_cases
    counts = {"session": data.sessions, "person": data.users, "journey": cases}
    return max(1, counts[data.task.traits.history] or data.sessions)
