"""Moving millions of rows cheaply: on every core, and not at all where a column has one value."""

import os
from collections.abc import Callable, Iterable, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from recsys_core.arrays import Array

BLOCK_ROWS = 2**18  # which stay in the processor's cache
T = TypeVar("T")


def thread_map(
    function: Callable[[Any], T], each: Iterable[Any], at_once: int | None = None
) -> list[T]:
    """`map` in threads, which helps because NumPy, Arrow and DuckDB release the interpreter.

    The next value is taken only once a thread is free for it, so values do not pile up.
    """
    count = min(filter(None, [at_once, os.cpu_count() or 1, isinstance(each, Sized) and len(each)]))
    if count == 1:
        return list(map(function, each))
    started: list[Future[T]] = []
    with ThreadPoolExecutor(count) as threads:
        for value in each:
            if len(started) >= count:
                started[-count].result()
            started.append(threads.submit(function, value))
    return [future.result() for future in started]


def filled(count: int, kind: DTypeLike, values: Callable[[slice], Array]) -> Array:
    """A column of `values(block)`. Fresh memory is slow, so the steps to them take little."""
    column = np.empty(count, kind)

    def fill(start: int) -> None:
        block = slice(start, min(start + BLOCK_ROWS, count))
        column[block] = values(block)

    thread_map(fill, range(0, count, BLOCK_ROWS))
    return column


def constant(value: np.generic, count: int) -> Array:
    """A read-only column that takes no memory."""
    return np.broadcast_to(value, count)


def is_constant(column: Array) -> bool:
    return len(column) > 0 and column.strides == (0,)


def gather(column: Array, rows: Array) -> Array:
    """`column[rows]`, for row numbers."""
    if is_constant(column):
        return constant(column[0], len(rows))
    if len(rows) <= BLOCK_ROWS:
        return column.take(rows)
    return filled(len(rows), column.dtype, lambda block: column.take(rows[block]))


def compact(flags: Array) -> Array:
    """As a constant, if they are all alike."""
    return constant(flags[0], len(flags)) if flags.any() == flags.all() else flags
