"""From cases to the ranker's table: a row for each candidate, a column for each feature."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import repeat
from operator import add
from typing import Any, Self

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Ragged
from recsys_core.memory import batch_bytes
from recsys_core.models.base import Model
from recsys_core.models.neighbours.similarity import recency_weighted
from recsys_core.models.two_stage.candidates import (
    Pairs,
    Proposal,
    best_entries,
    blend_of,
    places_of,
)
from recsys_core.models.two_stage.features import (
    DECAY,
    Features,
    history_features,
    history_shares,
    item_features,
    pair_features,
)
from recsys_core.models.two_stage.statistics import Statistics
from recsys_core.models.two_stage.visits import Visits
from recsys_core.models.two_stage.walks import PROPOSING

HISTORY = "history"  # the source that proposes the items met lately
WALKS = "walks"  # and the one that proposes the items near those
ATTRIBUTE_ENCODER, SESSION_ENCODER = "attribute-vae", "recvae"
BLEND = ("all sources", "blend of ranks")
TIMES_MET = (HISTORY, "times in the history")
PAIRS, ITEM, EMBEDDINGS = "item pairs", "item", "embeddings"
SCORES_AT_ONCE, MAX_CASES_AT_ONCE = 2**25, 1024
BYTES_PER_SCORE = 40  # if all sources are dense


@dataclass(frozen=True)
class Table:
    cases: Cases
    pairs: Pairs
    groups: dict[str, Features]
    ranks: dict[str, Array]  # by source: each pair's rank, or more than the depth
    is_eligible: Array  # by pair

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [(group, name) for group, features in self.groups.items() for name in features]

    @cached_property
    def values(self) -> Array:
        """[pair, column]"""
        return np.array([self.groups[g][name] for g, name in self.columns], dtype=np.float32).T

    @property
    def blend(self) -> Array:
        """By pair: the score that the ranker starts from."""
        return self.groups[BLEND[0]][BLEND[1]]

    def take(self, rows: Array) -> Self:
        def some(features: Features) -> Features:
            return {name: values.take(rows) for name, values in features.items()}

        pairs = Pairs(self.pairs.owners[rows], self.pairs.items[rows], self.pairs.shape)
        groups = {group: some(features) for group, features in self.groups.items()}
        return type(self)(self.cases, pairs, groups, some(self.ranks), self.is_eligible[rows])


@dataclass(frozen=True)
class FirstStage:
    """Everything in it was fitted on data before the cases that it is used on."""

    sources: Mapping[str, Model[Any]]
    encoders: Mapping[str, Model[Any]]  # their embeddings are features
    statistics: Statistics
    depth: int

    def table(self, cases: Cases, items: Array | None = None) -> Table:
        return self.completed(self.pool(cases, items))

    def pool(self, cases: Cases, items: Array | None = None) -> Table:
        """The quick features of each case's candidates; or else of `items`, candidates or not."""
        cases, width = _with_own_events(cases), cases.vocabulary.n_items
        any_item = items is not None or width <= self.depth
        proposals = {
            name: Proposal.of(model, cases, self.depth, any_item=any_item)
            for name, model in self.sources.items()
        }
        places = {name: places_of(p.top, p.top_scores, width) for name, p in proposals.items()}
        eligible, walked = cases.eligible(), {}
        places[HISTORY] = best_entries(recency_weighted(cases, DECAY), eligible, self.depth)
        if walks := self.statistics.walks:
            history = history_shares(cases)
            walked = {name: history @ matrix for name, matrix in walks.items()}
            places[WALKS] = best_entries(walked[PROPOSING], eligible, self.depth)
        if any_item:
            pairs = Pairs.of_each(cases, np.arange(width) if items is None else items)
        else:
            pairs = Pairs.of_entries(reduce(add, places.values()))

        ranks = {name: pairs.pick(each).astype(np.int16) for name, each in places.items()}
        ranks = {name: np.where(each > 0, each, self.depth + 1) for name, each in ranks.items()}
        groups: dict[str, Features] = {}
        for name, proposal in proposals.items():
            scores = proposal.scores_at(pairs.owners, pairs.items)
            scaled = proposal.scaled(pairs, scores)
            groups[name] = {"score": scores, "scaled score": scaled, "rank": ranks[name]}
        visits = Visits(cases, pairs)
        groups |= {
            BLEND[0]: {BLEND[1]: blend_of((ranks[name] for name in proposals), repeat(1.0))},
            HISTORY: history_features(visits, bool(self.statistics.seasons)),
            PAIRS: {},  # the columns' order is that of stored rankers
            ITEM: item_features(visits, self.statistics),
            WALKS: {name: pairs.pick(chances) for name, chances in walked.items()},
        }
        return Table(cases, pairs, groups, ranks, pairs.pick(eligible))

    def completed(self, pool: Table) -> Table:
        """With the slow features too."""
        slow = {
            PAIRS: pair_features(Visits(pool.cases, pool.pairs), self.statistics),
            EMBEDDINGS: self._embeddings(pool.cases, pool.pairs),
        }
        return replace(pool, groups=pool.groups | slow)

    def _embeddings(self, cases: Cases, pairs: Pairs) -> Features:
        features = {}
        for name, model in self.encoders.items():
            vectors = {"history": model.embed(cases)[pairs.owners]}
            if name == ATTRIBUTE_ENCODER:
                vectors["item"] = model.embed_items()[pairs.items]
                features[f"{name} match"] = np.vecdot(vectors["history"], vectors["item"])
            for kind, matrix in vectors.items():
                features |= {f"{name} {kind} {at + 1}": each for at, each in enumerate(matrix.T)}
        return features


def batches(cases: Cases) -> Iterator[Cases]:
    """As large as a source's dense scores may be, since a table takes hundreds of small steps."""
    most = min(SCORES_AT_ONCE, batch_bytes() // BYTES_PER_SCORE) // len(cases.vocabulary.items)
    return cases.chunks(max(1, min(MAX_CASES_AT_ONCE, most)))


def _with_own_events(cases: Cases) -> Cases:
    """So that no step goes through all the events of the log."""
    rows = cases.history.flat()[1]
    history = Ragged.from_lengths(np.arange(len(rows)), cases.history.lengths)
    return replace(cases, events=cases.events.take(rows), history=history)
