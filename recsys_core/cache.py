"""What has been worked out once, kept in memory up to a limit in bytes."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable
from itertools import islice
from threading import Condition
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache, cached

from recsys_core.memory import memory_limit

T = TypeVar("T")
MEMORY_SHARE = 0.2
SMALL_SHARE, SMALL = 0.15, 0.001  # of the cache: for all small values, and the most that one takes
ENTRY_BYTES = 4096  # for its key, so that small values are bounded in number too
MEASURED_MEMBERS = 100  # of a collection; the rest are taken to be like them
MAX_DEPTH = 12
LONG_BYTES = 1_000_000


class _Values:
    """Small values are kept apart, so that long arrays never push out the findings made of them."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._small: LRUCache[Hashable, tuple[Any, int]] = LRUCache(
            SMALL_SHARE * max_bytes, lambda entry: entry[1]
        )
        self._large: OrderedDict[Hashable, tuple[Any, dict[Hashable, int]]] = OrderedDict()

    def __getitem__(self, key: Hashable) -> Any:
        if key not in self._large:
            return self._small[key][0]
        self._large.move_to_end(key)
        return self._large[key][0]

    def __setitem__(self, key: Hashable, value: Any) -> None:
        arrays: dict[Hashable, int] = {}
        size, room = ENTRY_BYTES + size_of(value, arrays), (1 - SMALL_SHARE) * self._max_bytes
        if size <= SMALL * self._max_bytes:
            self._small[key] = value, size
        elif size <= room:
            self._large[key] = value, arrays | {object(): size - sum(arrays.values())}
            while self._large_bytes() > room:
                self._large.popitem(last=False)

    def _large_bytes(self) -> int:
        """An array that several values share counts once."""
        return sum({at: n for _, own in self._large.values() for at, n in own.items()}.values())


class Cache:
    """The least recently used values go first, and one that is over the limit is not kept."""

    nbytes = 0  # a value that refers to its cache does not weigh as much as the cache

    def __init__(self, max_bytes: int | None = None) -> None:
        values: Any = _Values(max_bytes or int(MEMORY_SHARE * memory_limit()))
        # With the condition, threads that ask for the same value wait for one computation.
        remembering = cached(values, key=lambda key, _: key, condition=Condition())
        self._get = remembering(lambda key, compute: compute())

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        return cast(T, self._get(key, compute))


def size_of(value: object, arrays: dict[Hashable, int] | None = None) -> int:
    """An estimate of the bytes that `value` keeps alive. An object may state its own `nbytes`.

    The bytes of each of its long arrays are noted in `arrays`, by the array's identity.
    """
    seen: set[int] = set()

    def measure(each: Any, depth: int) -> int:
        if id(each) in seen or depth > MAX_DEPTH or isinstance(each, type | ModuleType):
            return 0
        seen.add(id(each))
        members: Collection[Any]
        if hasattr(each, "memory_usage"):  # pandas counts its texts itself
            return sys.getsizeof(each)
        if isinstance(each, np.ndarray) and each.dtype == object:
            members = each.ravel()
        elif hasattr(each, "nbytes"):
            if arrays is not None and isinstance(each, np.ndarray) and each.nbytes > LONG_BYTES:
                arrays[id(each)] = each.nbytes
            return int(each.nbytes)
        elif isinstance(each, list | tuple | set | frozenset):
            members = each
        else:
            members = (each if isinstance(each, dict) else getattr(each, "__dict__", {})).values()
        first = list(islice(members, MEASURED_MEMBERS))
        inside = sum(measure(member, depth + 1) for member in first)
        return sys.getsizeof(each) + inside * len(members) // max(len(first), 1)

    return measure(value, 0)
