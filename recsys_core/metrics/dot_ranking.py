"""`Ranking`'s lists and ranks, where a score is a case's vector times an item's, plus its bias.

Items stand in blocks by falling length. No score lies further from the bias than the product of the
two lengths (Cauchy-Schwarz), so a case is multiplied only with the blocks that can matter to it.
Most of a long-tailed catalogue has short vectors.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged, count_matrix, run_starts
from recsys_core.metrics.ranking import first_of_each, pair_tie_keys
from recsys_core.metrics.sparse_ranking import levels_of

BLOCK_ITEMS = 1024
ROWS_AT_ONCE = 256  # their scores for one block stay in the processor's cache
SLACK = 1e-6  # of a bound, for rounding


def dot_scores(cases: Array, items: Array, bias: Array) -> Array:
    """[case, item]. Summed in 32 bits, a score would depend on its place in the matrix."""
    scores = np.matmul(cases, items.T, dtype=np.float64)
    return np.asarray(np.add(scores, bias, out=np.empty(scores.shape, np.float32)))


class ItemBlocks:
    """The candidates, longest first. A bias is one more dimension, in which every case has 1."""

    def __init__(self, vectors: Array, bias: Array, is_candidate: Array) -> None:
        lengths = np.linalg.norm(vectors.astype(np.float64), axis=1)
        order = np.lexsort((-bias, -lengths))
        self.items = order[is_candidate[order]]
        self.place_of = np.full(len(is_candidate), -1)
        self.place_of[self.items] = np.arange(len(self.items))
        self.vectors = np.column_stack([vectors, bias])[self.items].astype(np.float64)
        starts, bias = np.arange(0, len(self.items), BLOCK_ITEMS), self.vectors[:, -1]
        self.spans = [slice(start, start + BLOCK_ITEMS) for start in starts]
        self.sizes = np.diff(starts, append=len(self.items))
        self.longest = lengths[self.items[starts]] * (1 + SLACK)
        margin = SLACK * np.abs(bias) + np.finfo(np.float32).tiny
        self.least_bias = np.minimum.reduceat(bias - margin, starts)
        self.most_bias = np.maximum.reduceat(bias + margin, starts)


class DotRanking:
    """The order by `dot_scores`, for cases that have `shared_candidates`."""

    def __init__(self, cases: Cases, vectors: Array, blocks: ItemBlocks) -> None:
        self._cases, self._blocks, self._seeds = cases, blocks, cases.vocabulary.item_seeds
        self._vectors = np.column_stack([vectors, np.ones(len(cases))])
        lengths = np.linalg.norm(self._vectors[:, :-1], axis=1)
        reach = blocks.longest[:, None] * lengths
        self._lowest = blocks.least_bias[:, None] - reach  # [block, case]
        self._highest = blocks.most_bias[:, None] + reach

    def top(self, k: int) -> Ragged:
        return self.best(k)[0]

    def best(self, k: int) -> tuple[Ragged, Array]:
        """As `Ranking.best`. Each case has a floor, which its `k` best so far reach."""
        floors = np.full(len(self._cases), np.finfo(np.float32).min)
        found, fresh = [(np.empty(0, np.int64), np.empty(0, np.int64), floors[:0])], 0
        for block, span in enumerate(self._blocks.spans):
            for rows in _batches(self._highest[block] >= floors):
                scores = self._scores(rows, span)
                if block == 0 and k <= scores.shape[1]:
                    floors[rows] = np.maximum(floors[rows], np.partition(scores, -k)[:, -k])
                cells = np.flatnonzero(scores >= floors[rows, None])
                at, places = np.divmod(cells, scores.shape[1])
                found.append((rows[at], self._blocks.items[span][places], scores.take(cells)))
                fresh += len(cells)
            if fresh > 2 * k * len(floors):
                top, scores = self._first(k, found)
                floors[top.lengths == k] = scores[top.stops[top.lengths == k] - 1]
                found, fresh = [(*top.flat(), scores)], 0
        return self._first(k, found)

    def scores_at(self, rows: Array, items: Array) -> Array:
        """As `Ranking.scores_at`."""
        scores, places = np.full(len(rows), -np.inf, np.float32), self._blocks.place_of[items]
        is_in = places >= 0
        if self._repeats is not None and is_in.any():
            is_in[is_in] = self._repeats[rows[is_in], places[is_in]] == 0
        for some in _batches(is_in):
            scores[some] = np.vecdot(self._vectors[rows[some]], self._blocks.vectors[places[some]])
        return scores

    def ranks(self, rows: Array, items: Array) -> Array:
        """As `Ranking.ranks`."""
        ranks, own = np.zeros(len(rows), dtype=np.int32), self.scores_at(rows, items)
        is_in, blocks = own > -np.inf, self._blocks
        rows, items, own = rows[is_in], items[is_in], own[is_in]
        numbers, places = self._cases.number[rows], blocks.place_of[items]
        keys, ahead = pair_tie_keys(numbers, self._seeds[items]), np.zeros(len(rows), np.int64)
        for block, (span, sizes) in enumerate(zip(blocks.spans, self._sizes(), strict=True)):
            is_behind_all = own < self._lowest[block, rows]
            ahead += is_behind_all * sizes[rows]
            for pairs in _batches(~is_behind_all & (own <= self._highest[block, rows])):
                scores = self._scores(rows[pairs], span)
                itself = np.flatnonzero(places[pairs] // BLOCK_ITEMS == block)
                scores[itself, places[pairs[itself]] - span.start] = -np.inf
                is_ahead, is_tied = scores > own[pairs, None], scores == own[pairs, None]
                if len(tied := np.flatnonzero(is_tied.any(axis=1))):
                    seeds = self._seeds[blocks.items[span]]
                    theirs = pair_tie_keys(numbers[pairs[tied], None], seeds)
                    is_ahead[tied] |= is_tied[tied] & (theirs < keys[pairs[tied], None])
                ahead[pairs] += np.bitwise_count(np.packbits(is_ahead, 1)).sum(1, np.uint16)
        ranks[is_in] = 1 + ahead
        return ranks

    def _scores(self, rows: Array, span: slice) -> Array:
        """[row, item of a block]. A case that fills several rows is multiplied once."""
        is_first = run_starts(rows)
        distinct = rows[is_first]
        scores = (self._vectors[distinct] @ self._blocks.vectors[span].T).astype(np.float32)
        if self._repeats is not None:
            scores[self._repeats[:, span][distinct].nonzero()] = -np.inf
        return np.asarray(scores if is_first.all() else scores[np.cumsum(is_first) - 1])

    def _first(self, k: int, found: list[tuple[Array, Array, Array]]) -> tuple[Ragged, Array]:
        rows, items, scores = map(np.concatenate, zip(*found, strict=True))
        order = order_by(rows, levels_of(scores), items)
        entries = rows[order], items[order], scores[order]
        return first_of_each(k, *entries, self._cases.number, self._seeds)

    def _sizes(self) -> Array:
        """[block, case]: how many of its items are in."""
        sizes = np.repeat(self._blocks.sizes[:, None], len(self._cases), axis=1)
        if self._repeats is not None:
            rows, places = self._repeats.nonzero()
            np.subtract.at(sizes, (places // BLOCK_ITEMS, rows), 1)
        return sizes

    @cached_property
    def _repeats(self) -> sparse.csc_array | None:
        """[case, place]: the candidates that are out for one case."""
        if not self._cases.vocabulary.exclude_repeats:
            return None
        rows, items = self._cases.repeats(len(self._seeds)).nonzero()
        shape = len(self._cases), len(self._blocks.items)
        return count_matrix(rows, self._blocks.place_of[items], shape).tocsc()


def _batches(is_chosen: Array) -> Iterator[Array]:
    chosen = np.flatnonzero(is_chosen)
    return (chosen[at : at + ROWS_AT_ONCE] for at in range(0, len(chosen), ROWS_AT_ONCE))
