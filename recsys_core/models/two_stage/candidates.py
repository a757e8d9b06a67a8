"""What each source proposes, and the union of that."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged, count_matrix, run_starts
from recsys_core.metrics.ranking import Ranking
from recsys_core.metrics.sparse_ranking import levels_of
from recsys_core.models.base import Model
from recsys_core.models.neighbours.similarity import keep_largest
from recsys_core.models.scoring import ranking_of


@dataclass(frozen=True)
class Pairs:
    """Rows of the ranker's table, in order of case: a case's number in its batch, and an item."""

    owners: Array
    items: Array
    shape: tuple[int, int]  # how many cases, and how many known items

    @classmethod
    def of_each(cls, cases: Cases, items: Array) -> Self:
        owners = np.repeat(np.arange(len(cases)), len(items))
        return cls(owners, np.tile(items, len(cases)), (len(cases), cases.vocabulary.n_items))

    @classmethod
    def of_entries(cls, matrix: sparse.csr_array) -> Self:
        owners, items = matrix.sorted_indices().nonzero()
        return cls(owners.astype(np.int64), items.astype(np.int64), matrix.shape)

    def __len__(self) -> int:
        return len(self.owners)

    def pick(self, matrix: Array | sparse.csr_array) -> Array:
        """Each pair's entry of a [case, item] matrix."""
        if not len(self):
            return np.zeros(0, matrix.dtype)
        if isinstance(matrix, np.ndarray):
            return np.asarray(matrix[self.owners, self.items])
        if matrix.nnz > len(self):  # a lookup is quick in sorted rows, and a sort in short ones
            matrix = matrix.multiply(self._marks)
        matrix.sort_indices()
        return np.asarray(matrix[self.owners, self.items])

    @cached_property
    def _marks(self) -> sparse.csr_array:
        return count_matrix(self.owners, self.items, self.shape).sign()


def blend_of(ranks: Iterable[Array], trust: Iterable[float]) -> Array:
    """Reciprocal rank fusion, on a log scale."""
    votes = (weight / (1.0 + rank) for rank, weight in zip(ranks, trust, strict=False))
    return np.asarray(np.log(sum(votes)))


def best_first(owners: Array, scores: Array) -> Array:
    """The order by owner, and then by falling score."""
    return order_by(owners, levels_of(scores.astype(np.float32)))


def places_of(top: Ragged, scores: Array, width: int) -> sparse.csr_array:
    """[case, item]: ranks from 1, in lists that start with the best. Ties share their last."""
    owners, items = top.flat()
    is_first = run_starts(owners, scores)
    places = top.positions()[np.roll(is_first, -1)][np.cumsum(is_first) - 1]
    return count_matrix(owners, items, (len(top), width), places + 1)


def best_entries(scores: sparse.csr_array, eligible: Array, depth: int) -> sparse.csr_array:
    """The `places_of` each row's largest entries, among those that are eligible."""
    kept, rows = scores.copy(), np.arange(scores.shape[0])
    kept.data *= eligible[np.repeat(rows, np.diff(kept.indptr)), kept.indices]
    lengths = np.diff(keep_largest(kept, depth).indptr)
    order = best_first(np.repeat(rows, lengths), kept.data)
    top = Ragged.from_lengths(kept.indices[order], lengths)
    return places_of(top, kept.data[order], scores.shape[1])


@dataclass(frozen=True)
class Proposal:
    """One source's scores for a batch of cases, and its best eligible items."""

    scores_at: Callable[[Array, Array], Array]  # of (case, item) pairs
    top: Ragged
    top_scores: Array

    @classmethod
    def of(cls, model: Model[Any], cases: Cases, depth: int, *, any_item: bool) -> Self:
        """Unless `any_item`, it has scores only for the eligible items."""
        if not any_item:
            ranking = ranking_of(model, cases)
            return cls(ranking.scores_at, *ranking.best(depth))
        scores = model.score(cases)
        return cls(lambda *pairs: scores[pairs], *Ranking.of(cases, scores).best(depth))

    def scaled(self, pairs: Pairs, scores: Array) -> Array:
        """1 for the case's best proposal and 0 for its worst, so below 0 for the rest."""
        top_scores = np.append(self.top_scores, np.float32(0))  # a case may have no eligible item
        best, worst = top_scores[self.top.starts], top_scores[self.top.stops - 1]
        spread = np.maximum(best - worst, 1e-12)
        return np.asarray((scores - worst[pairs.owners]) / spread[pairs.owners])
