"""From scores to lists and ranks, with one rule for ties."""

from dataclasses import dataclass

import numpy as np

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array, Ragged, first_of_run, run_starts

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], dtype=np.uint64)  # SplitMix64's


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


@dataclass(frozen=True)
class Ranking:
    """Each case's order of items. An item that is ineligible, or has no score, is not in it."""

    scores: Array  # [case, any item], -inf where out
    keys: Array

    @classmethod
    def of(cls, cases: Cases, scores: Array) -> "Ranking":
        """`scores` has a column per known item, or per item. NaN and -inf mean no score."""
        full = np.full(
            (len(cases), len(cases.vocabulary.items)), -np.inf, np.result_type(scores, 1.0)
        )
        width = scores.shape[1]
        np.copyto(full[:, :width], scores, where=cases.eligible()[:, :width] & (scores > -np.inf))
        return cls(full, tie_keys(cases))

    def top(self, k: int) -> Ragged:
        """Each case's best `k` items, best first. A list is shorter where fewer are in."""
        count, width = self.scores.shape
        k = min(k, width)
        floor = np.partition(self.scores, width - k, axis=1)[:, width - k, None]
        chosen = self.scores >= np.maximum(floor, np.finfo(floor.dtype).min)
        crowded = np.flatnonzero(np.count_nonzero(chosen, axis=1) > 2 * k)
        if len(crowded):  # thin out big ties, which are slow to sort
            tied = self.scores[crowded] == floor[crowded]
            keys = np.where(tied, self.keys[crowded], np.iinfo(np.uint32).max)
            chosen[crowded] &= ~tied | (keys <= np.partition(keys, k - 1, axis=1)[:, k - 1, None])
        rows, items = np.divmod(np.flatnonzero(chosen), width)
        order = np.lexsort((self.keys[rows, items], -self.scores[rows, items], rows))
        rows, items = rows[order], items[order]
        within = np.arange(len(rows)) - first_of_run(run_starts(rows)) < k
        return Ragged.from_lengths(items[within], np.bincount(rows[within], minlength=count))

    def ranks(self, rows: Array, items: Array) -> Array:
        """The rank of each (case, item) pair, counted from 1; 0 for an item that is out."""
        ranks = np.zeros(len(rows), dtype=np.int32)
        step = max(1, 2**18 // self.scores.shape[1])
        for at in range(0, len(rows), step):
            part = slice(at, at + step)
            scores, keys = self.scores[rows[part]], self.keys[rows[part]]
            own = self.scores[rows[part], items[part]][:, None]
            own_key = self.keys[rows[part], items[part]][:, None]
            ahead = (scores > own) | ((scores == own) & (keys < own_key))
            counted = np.bitwise_count(np.packbits(ahead, axis=1)).sum(axis=1)
            ranks[part] = np.where(own[:, 0] > -np.inf, counted + 1, 0)
        return ranks
