"""Sparse arithmetic that neighbourhood models share."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array

PRODUCTS_AT_ONCE = 2**24


def recency_weighted(cases: Cases, decay: float) -> sparse.csr_array:
    """[case, item], where an event counts `decay` times as much as the next one.

    A basket has no order, so there the step is the basket.
    """
    cases = cases.where(cases.events.item >= 0)
    by_basket = cases.vocabulary.task == "next-basket"
    steps = cases.sessions_back() if by_basket else cases.steps_back()
    return cases.item_counts(np.maximum(decay**steps, 1e-4))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sparse.csr_array(matrix.multiply(1 / np.maximum(lengths, 1e-12)[:, None]))


def strongest_products(left: sparse.csr_array, right: sparse.csr_array, k: int) -> sparse.csr_array:
    """Each row's `k` largest entries of `left @ right`, worked out a block of rows at a time."""
    work = np.cumsum(left.sign() @ np.diff(right.indptr).astype(np.float64))
    cuts = np.flatnonzero(np.diff(work // PRODUCTS_AT_ONCE)) + 1
    blocks = pairwise([0, *cuts, left.shape[0]])
    return sparse.vstack([keep_largest(left[a:b] @ right, k) for a, b in blocks], format="csr")


def keep_largest(matrix: sparse.csr_array, k: int) -> sparse.csr_array:
    """Zero all but each row's `k` largest entries, in place. Ties go to the later columns."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > k):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        values = matrix.data[span]
        values[_outside_top(values, matrix.indices[span], k)] = 0
    matrix.eliminate_zeros()
    return matrix


def _outside_top(values: Array, columns: Array, k: int) -> Array:
    floor = np.partition(values, -k)[-k]
    outside = values < floor
    spare = len(values) - np.count_nonzero(outside) - k
    if spare:
        tied = np.flatnonzero(values == floor)
        outside[tied[np.argpartition(columns[tied], spare)[:spare]]] = True
    return np.asarray(outside)
