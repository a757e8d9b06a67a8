"""Many lists of different lengths, held as ranges of one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.columns import is_constant


@dataclass(frozen=True)
class Ragged:
    """List `i` is `values[starts[i]:stops[i]]`. Ranges may overlap, so prefixes cost nothing."""

    values: Array
    starts: Array
    stops: Array

    @classmethod
    def from_lengths(cls, values: Array, lengths: ArrayLike) -> Self:
        sizes = np.asarray(lengths, dtype=np.int64)
        stops = np.cumsum(sizes)
        return cls(values, stops - sizes, stops)

    @classmethod
    def from_owners(cls, owners: Array, values: Array, count: int) -> Self:
        """`count` lists, from each value's list number. Values keep their order."""
        order = np.argsort(owners, kind="stable")
        return cls.from_lengths(values[order], np.bincount(owners, minlength=count))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int] | Array]) -> Self:
        parts = [np.asarray(each, dtype=np.int64) for each in [[], *lists]]
        return cls.from_lengths(np.concatenate(parts), [len(each) for each in lists])

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls.from_lengths(np.empty(0, np.int64), np.zeros(count))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Array:
        return self.values[self.starts[index] : self.stops[index]]

    @property
    def lengths(self) -> Array:
        return np.asarray(self.stops - self.starts)

    def take(self, which: Array | slice) -> Self:
        return type(self)(self.values, self.starts[which], self.stops[which])

    def tail(self, count: int) -> Self:
        return type(self)(self.values, np.maximum(self.starts, self.stops - count), self.stops)

    def flat(self) -> tuple[Array, Array]:
        """Every entry's list number, and its value."""
        lengths = self.lengths
        places = np.repeat(self.stops - np.cumsum(lengths), lengths)
        places += np.arange(len(places))
        return np.repeat(np.arange(len(self)), lengths), self.values[places]

    def positions(self) -> Array:
        """Every entry's position in its list, in the order of `flat`."""
        lengths = self.lengths
        firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        return np.asarray(np.arange(len(firsts)) - firsts)

    def keep(self, kept: Array) -> Self:
        """Only the entries that `kept`, in the order of `flat`, marks."""
        owners, values = self.flat()
        return self.from_lengths(values[kept], np.bincount(owners[kept], minlength=len(self)))

    def padded(self, *, left: bool = False) -> Array:
        """A matrix with a row per list, at least one column wide, padded with -1."""
        lengths = self.lengths
        width = int(lengths.max(initial=1))
        owners, values = self.flat()
        matrix = np.full((len(self), width), -1, dtype=np.int64)
        matrix[owners, self.positions() + (width - lengths[owners] if left else 0)] = values
        return matrix

    def marks(self, width: int) -> sparse.csr_array:
        """A row per list, with 1 at each of its values below `width`."""
        return count_matrix(*self.flat(), (len(self), width)).sign()


def count_matrix(
    rows: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None
) -> sparse.csr_array:
    """The summed weight of each (row, column) pair. Columns outside the shape are left out."""
    inside = (columns >= 0) & (columns < shape[1])
    rows, columns = rows[inside], columns[inside]
    if weights is None:  # NumPy sorts ten times as fast as SciPy would
        cells = np.sort(rows.astype(np.int64) << 32 | columns)
        rows, columns = cells >> 32, cells & 0xFFFFFFFF
    values = np.ones(len(rows), np.float32) if weights is None else weights[inside]
    places = rows.astype(np.int32), columns.astype(np.int32)  # SciPy keeps the type
    return sparse.csr_array((values.astype(np.float32), places), shape)


def run_starts(*keys: Array) -> Array:
    """True where any key differs from the entry before."""
    changed = np.zeros(len(keys[0]), dtype=bool)
    changed[:1] = True
    for key in filterfalse(is_constant, keys):
        changed[1:] |= key[1:] != key[:-1]
    return changed


def first_of_run(starts: Array) -> Array:
    """For each entry, the index at which its run starts."""
    places = np.arange(len(starts))
    places *= starts
    return np.maximum.accumulate(places, out=places)
