"""From scores to lists and ranks, with one rule for ties."""

from dataclasses import dataclass

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged, first_of_run, run_starts

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], dtype=np.uint64)  # SplitMix64's
PILES_PER_PLACE = 64


def tie_keys(cases: Cases, seed: int = 0) -> Array:
    """[case, any item]: among equal scores the lower key wins."""
    return pair_tie_keys(cases.number[:, None], cases.vocabulary.item_seeds, seed)


def pair_tie_keys(numbers: Array, item_seeds: Array, seed: int = 0) -> Array:
    """The key of each (case number, item seed) pair.

    The order is fixed but differs from case to case, so a model gains nothing from ties: by id, it
    would gain wherever low ids are popular.
    """
    mixed = (numbers.astype(np.uint64) + np.uint64((seed << 32) + 2)) * _MIXERS[0]
    mixed = (mixed ^ (mixed >> np.uint64(31))) * _MIXERS[1]
    keys = ((mixed >> np.uint64(32)).astype(np.uint32) | 1) * item_seeds
    keys += mixed.astype(np.uint32)
    return np.asarray(keys)


def lowest_keys(keys: Array, count: int) -> Array:
    """Marks the `count` winners of a tie, and any that share the last one's key."""
    last = min(count, len(keys)) - 1
    return np.asarray(keys <= np.partition(keys, last)[last])


def first_of_each(
    k: int, rows: Array, items: Array, scores: Array, numbers: Array, item_seeds: Array
) -> tuple[Ragged, Array]:
    """Each case's best `k` of entries that are in order of case, falling score and item."""
    is_first = run_starts(rows, scores)
    if len(tied := np.flatnonzero(~(is_first & np.roll(is_first, -1)))):
        keys = pair_tie_keys(numbers[rows[tied]], item_seeds[items[tied]])
        items = items.copy()
        items[tied] = items[tied[order_by(np.cumsum(is_first[tied]), keys)]]
    within = np.arange(len(rows)) - first_of_run(run_starts(rows)) < k
    lengths = np.bincount(rows[within], minlength=len(numbers))
    return Ragged.from_lengths(items[within], lengths), scores[within]


@dataclass(frozen=True)
class Ranking:
    """Each case's order of items. An item that is ineligible, or has no score, is not in it."""

    scores: Array  # [case, any item], -inf where out
    numbers: Array
    item_seeds: Array

    @classmethod
    def of(cls, cases: Cases, scores: Array) -> "Ranking":
        """`scores` has a column per known item, or per item. NaN and -inf mean no score."""
        shape, width = (len(cases), len(cases.vocabulary.items)), scores.shape[1]
        full = np.empty(shape, np.result_type(scores, 1.0))
        full[:, :width], full[:, width:] = scores, -np.inf
        return cls.in_place(cases, full)

    @classmethod
    def in_place(cls, cases: Cases, scores: Array) -> "Ranking":
        """As `of`, but it changes `scores`, and keeps their width."""
        vocabulary, width = cases.vocabulary, scores.shape[1]
        if np.isnan(scores.max(initial=0)):
            scores[np.isnan(scores)] = -np.inf
        if (candidates := cases.shared_candidates()) is None:
            scores[~cases.eligible()[:, :width]] = -np.inf
        else:
            scores[:, np.flatnonzero(~candidates[:width])] = -np.inf
            if vocabulary.exclude_repeats:
                scores[cases.repeats(width).nonzero()] = -np.inf
        return cls(scores, cases.number, vocabulary.item_seeds)

    def top(self, k: int) -> Ragged:
        """Each case's best `k` items, best first. A list is shorter where fewer are in."""
        return self.best(k)[0]

    def best(self, k: int) -> tuple[Ragged, Array]:
        """`top`, with its scores in the order of `flat`."""
        count, width = self.scores.shape
        k = min(k, width)
        # Items are dealt to piles. The kth best of the piles' best is a floor that little more
        # than k items reach, and only their piles need be looked at again.
        depth = max(1, width // (PILES_PER_PLACE * k))
        piles, left_over = divmod(width, depth)
        best = self.scores[:, : width - left_over].reshape(count, depth, piles).max(1)
        floors = np.maximum(np.partition(best, -k, axis=1)[:, -k], np.finfo(best.dtype).min)
        reached = best >= floors[:, None]
        is_crowded = reached.sum(axis=1) > 4 * k  # a big tie, which is slow to sort
        rows, firsts = np.nonzero(reached & ~is_crowded[:, None])
        piled = (rows * width + firsts)[:, None] + piles * np.arange(depth)
        rest = np.flatnonzero(~is_crowded)[:, None] * width + np.arange(width - left_over, width)
        found = [
            cells[self.scores.take(cells) >= floors[cells[:, :1] // width]]
            for cells in (piled, rest)
            if cells.size
        ]
        for row in np.flatnonzero(is_crowded):
            tied = np.flatnonzero(self.scores[row] == floors[row])
            above = np.flatnonzero(self.scores[row] > floors[row])
            winners = tied[lowest_keys(self._keys(np.array([row]), tied), k)]
            found.append(row * width + np.append(above, winners))
        rows, items = np.divmod(np.sort(np.concatenate([rows[:0], *found])), width)
        scores = self.scores[rows, items]
        order = np.lexsort((-scores, rows))
        return first_of_each(k, rows, items[order], scores[order], self.numbers, self.item_seeds)

    def scores_at(self, rows: Array, items: Array) -> Array:
        """The score of each (case, item) pair; -inf for an item that is out."""
        last = self.scores.shape[1] - 1
        return np.where(items > last, -np.inf, self.scores[rows, np.minimum(items, last)])

    def ranks(self, rows: Array, items: Array) -> Array:
        """The rank of each (case, item) pair, counted from 1; 0 for an item that is out."""
        ranks = np.zeros(len(rows), dtype=np.int32)
        own_scores, own_keys = self.scores_at(rows, items), self._keys(rows, items)
        for at in np.flatnonzero(own_scores > -np.inf):
            scores = self.scores[rows[at]]
            ranks[at] = 1 + np.count_nonzero(scores > own_scores[at])
            if np.count_nonzero(is_tied := scores == own_scores[at]) > 1:
                keys = self._keys(rows[at : at + 1], np.flatnonzero(is_tied))
                ranks[at] += np.count_nonzero(keys < own_keys[at])
        return ranks

    def _keys(self, rows: Array, items: Array) -> Array:
        return pair_tie_keys(self.numbers[rows], self.item_seeds[items])
