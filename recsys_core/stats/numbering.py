"""Numbering the different values of long arrays of codes, so that sums need no hashing."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array

SPARSEST = 16  # a table with a place for every code pays up to this many places for each row


def number(values: Array) -> tuple[Array, Array]:
    """Like `pd.factorize`, for whole numbers from 0: quicker, and in less memory."""
    count, size = len(values), int(values.max(initial=0)) + 1
    if size > min(SPARSEST * count, 2 * count + 2**22):
        codes, distinct = pd.factorize(values, size_hint=1024)
        return codes.astype(np.int32), np.asarray(distinct)
    table = np.full(size, count, np.int32)
    np.minimum.at(table, values, np.arange(count, dtype=np.int32))
    distinct = values[np.sort(table[table < count])]
    table[distinct] = np.arange(len(distinct), dtype=np.int32)
    return table[values], distinct


def number_units(people: Array, cells: Array | None = None) -> tuple[Array, Array]:
    """A unit is one person's rows in one cell. By row, its unit; and by unit, one of its rows."""
    unit, distinct = number(people)
    example = np.empty(len(distinct), np.int32)
    example[unit] = np.arange(len(unit), dtype=np.int32)
    # Most people are in one cell, so few rows are left to be numbered by both.
    if cells is None or not len(rest := np.flatnonzero(cells != cells[example][unit])):
        return unit, example
    more, examples = number_units(cells[rest].astype(np.int64) * len(example) + unit[rest])
    unit[rest] = len(example) + more
    return unit, np.append(example, rest[examples].astype(np.int32))


def places_in(numbers: Array, wanted: Array) -> Array:
    """The place of each of `wanted` among the sorted case `numbers`, which hold them all."""
    if not len(wanted):
        return np.zeros(0, np.int32)
    low, high = wanted.min(), wanted.max()
    start, stop = np.searchsorted(numbers, np.array([low, high + 1], numbers.dtype))
    table = np.zeros(high - low + 1, np.int32)
    table[numbers[start:stop] - low] = np.arange(start, stop, dtype=np.int32)
    return np.asarray(table[wanted - low])


def count_people(pairs: Array, items: int = 0) -> Array:
    """By item, its different people. A pair has the item above the 32 bits of the person."""
    pairs = np.sort(pairs)
    is_last = np.append(pairs[1:] != pairs[:-1], True)[: len(pairs)]
    return np.bincount(pairs[is_last] >> 32, minlength=items)
