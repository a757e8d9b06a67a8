"""`Ranking`'s lists and ranks without a score for every case and item.

Most items have only their prior, so one order of them serves all cases. A case's own entries are
merged into it, and each hides that item's place in the shared order.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Ragged, count_matrix
from recsys_core.metrics.ranking import first_of_each, lowest_keys, pair_tie_keys

MANY_LOOKUPS = 30  # for one case
LONG_TIE = 256  # from here on, a tie is quicker to settle for one case at a time
_OUT = 0xFF800000  # the level of -inf


def levels_of(scores: Array) -> Array:
    """Whole numbers that rise as 32-bit scores fall."""
    return _flipped((scores + np.float32(0)).view(np.int32)).view(np.uint32)  # -0.0 is 0.0


def _flipped(bits: Array) -> Array:
    return np.asarray(bits ^ (~(bits >> 31) & 0x7FFFFFFF))


def most_cases(items: int) -> int:
    """An entry is one 64-bit number: its case, its level and its item. So one sort orders them."""
    return 1 << (32 - items.bit_length())


class SharedOrder:
    """The candidates, by their priors."""

    def __init__(self, prior: Array, is_candidate: Array, item_seeds: Array) -> None:
        self.prior = np.where(is_candidate, prior, -np.inf).astype(np.float32)
        self.level_of = levels_of(self.prior)
        items = np.flatnonzero(is_candidate)
        entries = np.sort(self.level_of[items].astype(np.uint64) << 32 | items.astype(np.uint64))
        self.levels, self.items = (entries >> 32).astype(np.uint32), entries.astype(np.uint32)
        self.seeds = item_seeds[self.items]


class SparseRanking:
    """The order by `added + prior`, for cases that have `shared_candidates`."""

    def __init__(self, cases: Cases, added: sparse.csr_array, shared: SharedOrder) -> None:
        width = len(shared.prior)
        assert len(cases) <= most_cases(width) and added.dtype == np.float32
        if cases.vocabulary.exclude_repeats:
            added = added + cases.repeats(width) * np.float32(-np.inf)
        self._added, self._shared = added, shared
        self._numbers, self._seeds = cases.number, cases.vocabulary.item_seeds
        self._item_bits = width.bit_length()
        self._rows = np.arange(len(cases))

    def top(self, k: int) -> Ragged:
        return self.best(k)[0]

    def best(self, k: int) -> tuple[Ragged, Array]:
        """As `Ranking.best`."""
        own, floors = self._down_to(self._own, k)
        entries, _ = self._down_to(np.sort(np.append(own, self._best_shared(k, floors))), k)
        rows = (entries >> (32 + self._item_bits)).astype(np.int64)
        scores = _flipped((entries >> self._item_bits).astype(np.int32)).view(np.float32)
        items = self._items(entries)
        return first_of_each(k, rows, items, scores, self._numbers, self._seeds)

    def scores_at(self, rows: Array, items: Array) -> Array:
        """As `Ranking.scores_at`."""
        scores = np.full(len(rows), -np.inf, dtype=np.float32)
        if (known := items < len(self._shared.prior)).any():
            rows, items, added = rows[known], items[known], self._added
            if len(rows) > MANY_LOOKUPS * len(self._rows):  # each would go through its whole row
                added = added.multiply(count_matrix(rows, items, added.shape).sign())
                added.sort_indices()
            scores[known] = added[rows, items] + self._shared.prior[items]
        return scores

    def ranks(self, rows: Array, items: Array) -> Array:
        """As `Ranking.ranks`."""
        ranks, scores = np.zeros(len(rows), dtype=np.int32), self.scores_at(rows, items)
        is_in, shared = scores > -np.inf, self._shared
        rows, levels = rows[is_in], levels_of(scores[is_in])
        numbers = self._numbers[rows]
        keys = pair_tie_keys(numbers, self._seeds[items[is_in]])

        def ahead_among(entries: Array) -> Array:
            lowest = self._entries(rows, levels, 0)
            starts, stops = np.searchsorted(entries, [lowest, lowest + (1 << self._item_bits)])
            tied = _wins(
                starts, stops, lambda at: self._seeds[self._items(entries[at])], numbers, keys
            )
            return np.asarray(starts - np.searchsorted(entries, self._entries(rows, 0, 0)) + tied)

        starts, stops = (np.searchsorted(shared.levels, levels, side) for side in ("left", "right"))
        ahead = starts + _wins(starts, stops, shared.seeds.__getitem__, numbers, keys)
        hidden = self._hidden(np.unique(rows[stops > 0]))
        ranks[is_in] = 1 + ahead + ahead_among(self._own) - ahead_among(hidden)
        return ranks

    @cached_property
    def _own(self) -> Array:
        added = self._added
        return self._sorted(
            self._rows, added, levels_of(added.data + self._shared.prior[added.indices])
        )

    def _hidden(self, rows: Array) -> Array:
        """The entries of the shared order that these cases' own replace."""
        added = self._added[rows]
        return self._sorted(rows, added, self._shared.level_of[added.indices])

    def _sorted(self, rows: Array, added: sparse.csr_array, levels: Array) -> Array:
        entries = np.repeat(self._entries(rows, 0, 0), np.diff(added.indptr))
        entries |= np.left_shift(levels, self._item_bits, dtype=np.uint64)
        entries |= added.indices.astype(np.uint32)
        entries.sort()
        return entries

    def _down_to(self, entries: Array, k: int) -> tuple[Array, Array]:
        """Each case's first `k` entries and those tied with them, and the last level allowed."""
        starts = np.searchsorted(entries, self._entries(self._rows, 0, 0))
        is_full = np.diff(starts, append=len(entries)) >= k
        floors = np.full(len(starts), _OUT - 1, dtype=np.uint32)
        kth = (entries[starts[is_full] + k - 1] >> self._item_bits).astype(np.uint32)
        floors[is_full] = np.minimum(kth, _OUT - 1)
        stops = np.searchsorted(entries, self._entries(self._rows, floors + 1, 0))
        return Ragged(entries, starts, stops).flat()[1], floors

    def _best_shared(self, k: int, floors: Array) -> Array:
        """Enough entries of the shared order to fill each list, wherever they reach its floor."""
        shared = self._shared
        wanted = k + np.diff(self._added.indptr)
        wanted = np.minimum(wanted, np.searchsorted(shared.levels, floors, "right"))
        if not len(rows := np.flatnonzero(wanted)):
            return np.empty(0, dtype=np.uint64)
        wanted = wanted[rows]
        last = shared.levels[wanted - 1]
        starts, stops = (np.searchsorted(shared.levels, last, side) for side in ("left", "right"))
        is_long = stops - wanted > LONG_TIE
        owners, items = Ragged(shared.items, 0 * stops, np.where(is_long, starts, stops)).flat()
        found = [self._entries(rows[owners], shared.level_of[items], items)]
        for at in np.flatnonzero(is_long):
            tie, count = slice(starts[at], stops[at]), wanted[at] - starts[at]
            keys = pair_tie_keys(self._numbers[rows[[at]]], shared.seeds[tie])
            items = shared.items[tie][lowest_keys(keys, count)]
            found.append(self._entries(rows[at], last[at], items))
        entries = np.concatenate(found)
        if len(hidden := self._hidden(rows)):
            entries = entries[hidden.take(np.searchsorted(hidden, entries), mode="clip") != entries]
        return entries

    def _entries(self, rows: Array, levels: Array | int, items: Array | int) -> Array:
        row, level, item = (np.asarray(each, dtype=np.uint64) for each in (rows, levels, items))
        return np.asarray((row << 32 | level) << self._item_bits | item)

    def _items(self, entries: Array) -> Array:
        return (entries & ((1 << self._item_bits) - 1)).view(np.int64)


def _wins(
    starts: Array,
    stops: Array,
    seeds_at: Callable[[Array | slice], Array],
    numbers: Array,
    keys: Array,
) -> Array:
    """For each range of tied items, how many of them have a lower key for that case."""
    is_long = stops - starts > LONG_TIE
    short = Ragged(starts, starts, np.where(is_long, starts, stops))
    owners = np.repeat(np.arange(len(short)), short.lengths)
    theirs = pair_tie_keys(numbers[owners], seeds_at(starts[owners] + short.positions()))
    wins = np.bincount(owners[theirs < keys[owners]], minlength=len(short))
    for at in np.flatnonzero(is_long):
        theirs = pair_tie_keys(numbers[at : at + 1], seeds_at(slice(starts[at], stops[at])))
        wins[at] = np.count_nonzero(theirs < keys[at])
    return wins
