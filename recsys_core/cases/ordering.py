"""Sorting by several keys, ten times faster than `np.lexsort` on millions of rows."""

from collections.abc import Iterator

import numpy as np

from recsys_core.cases.ragged import Array


def order_by(*keys: Array) -> Array:
    """The stable order by the first key, then the second, and so on.

    NumPy sorts plain integers far faster than it sorts indices. So each pass packs as many bits of
    the keys as fit above the row's place, least significant first, and sorts those numbers.
    """
    count = len(keys[0])
    while keys and (keys[-1][1:] >= keys[-1][:-1]).all():
        keys = keys[:-1]  # the rows already stand in that order
    place_bits, places = count.bit_length(), np.arange(count, dtype=np.uint64)
    order = None
    for digit in _digits(keys, 64 - place_bits):
        packed = (digit if order is None else digit[order]) << place_bits
        packed |= places
        packed.sort()
        packed &= 2**place_bits - 1
        order = packed.view(np.int64) if order is None else order[packed.view(np.int64)]
    return places.view(np.int64) if order is None else order


def _digits(keys: tuple[Array, ...], width: int) -> Iterator[Array]:
    """The keys' bits in numbers of at most `width` bits, the least significant first."""
    digit: Array = np.zeros(1, np.uint64)
    used = 0
    for key in reversed(keys):
        if key.min() == key.max():
            continue
        whole = np.searchsorted(np.unique(key), key) if key.dtype.kind == "f" else key
        rest: Array = (whole.astype(np.int64) - int(whole.min())).view(np.uint64)
        bits = int(rest.max()).bit_length()
        while used + bits > width:
            room = width - used
            yield digit | (rest & (2**room - 1)) << used
            digit, used, rest, bits = np.zeros(1, np.uint64), 0, rest >> room, bits - room
        digit, used = digit | rest << used, used + bits
    if used:
        yield digit
