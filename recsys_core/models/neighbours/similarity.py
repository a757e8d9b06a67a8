"""Sparse arithmetic that neighbourhood models share."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.columns import thread_map
from recsys_core.memory import batch_size

PRODUCTS_AT_ONCE = 2**22
MAX_THREADS = 4
PRODUCTS_IN_CACHE = 2**19
BYTES_PER_PRODUCT = 32


def recency_weighted(cases: Cases, decay: float) -> sparse.csr_array:
    """[case, item], where an event counts `decay` times as much as the next one.

    A basket has no order, so there the step is the basket.
    """
    cases = cases.where(cases.events.item >= 0)
    by_basket = cases.vocabulary.task.traits.has_baskets
    steps = cases.sessions_back() if by_basket else cases.steps_back()
    # In logarithms, since a power that underflows is slow.
    logs = np.maximum(np.log(decay) * np.arange(steps.max(initial=0) + 1), np.log(1e-4))
    return cases.item_counts(np.exp(logs).astype(np.float32)[steps])


def row_lengths(matrix: sparse.csr_array) -> Array:
    return np.asarray(np.sqrt(_with_values(matrix, matrix.data**2).sum(axis=1)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return _divide_rows(matrix, row_lengths(matrix))


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1."""
    return _divide_rows(matrix, matrix.sum(axis=1))


def row_factors(matrix: sparse.csr_array, divisors: Array) -> Array:
    """For each stored entry, 1 over its row's divisor."""
    return np.repeat(1 / np.maximum(divisors, 1e-12), np.diff(matrix.indptr))


def tf_idf(matrix: sparse.csr_array) -> sparse.csr_array:
    """The root of each entry, times more the fewer rows have its column."""
    rarity, weighted = inverse_frequency(matrix), matrix.sqrt()
    weighted.data *= rarity[weighted.indices]
    return weighted


def bm25(matrix: sparse.csr_array, saturation: float = 1.2, b: float = 0.75) -> sparse.csr_array:
    """As `tf_idf`, but entries saturate, and count for less in a long row."""
    sizes = matrix.sum(axis=1)
    damping = saturation * (1 - b + b * sizes / max(sizes.mean(), 1e-12))
    weighted = matrix.copy()
    weighted.data *= (saturation + 1) / (matrix.data + np.repeat(damping, np.diff(matrix.indptr)))
    weighted.data *= inverse_frequency(matrix)[matrix.indices]
    return weighted


def inverse_frequency(matrix: sparse.csr_array) -> Array:
    """By column. It stays above zero even for a column that every row has."""
    rows_with = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.asarray(np.log1p(matrix.shape[0] / (1 + rows_with)), dtype=np.float32)


def nearest_by_cosine(
    queries: sparse.csr_array, others: sparse.csr_array, lengths: Array, k: int, shrink: float = 0
) -> sparse.csr_array:
    """Each query's `k` largest a·b / (|a||b| + shrink). The b are the columns of `others`."""
    own_lengths = row_lengths(queries)

    def to_cosines(rows: slice, products: sparse.csr_array) -> None:
        own = np.repeat(own_lengths[rows], np.diff(products.indptr))
        products.data /= own * lengths[products.indices] + shrink

    return strongest_products(queries, others, k, to_cosines)


def strongest_products(
    left: sparse.csr_array,
    right: sparse.csr_array,
    k: int,
    rescale: Callable[[slice, sparse.csr_array], None] = lambda rows, products: None,
) -> sparse.csr_array:
    """Each row's `k` largest entries of `left @ right`, in blocks of rows to bound the memory."""

    def strongest(rows: slice) -> sparse.csr_array:
        products = left[rows] @ right
        rescale(rows, products)
        return keep_largest(products, k)

    size = batch_size(BYTES_PER_PRODUCT, PRODUCTS_AT_ONCE)
    threads = batch_size(BYTES_PER_PRODUCT * size, MAX_THREADS)
    kept = thread_map(strongest, product_blocks(left, right, size), threads)
    return sparse.vstack(kept, format="csr")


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


def _divide_rows(matrix: sparse.csr_array, divisors: Array) -> sparse.csr_array:
    return _with_values(matrix, matrix.data * row_factors(matrix, divisors)).sorted_indices()


def _with_values(matrix: sparse.csr_array, values: Array) -> sparse.csr_array:
    """It shares the indices of `matrix`, so it must not be changed in place."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def product_blocks(left: sparse.csr_array, right: sparse.csr_array, most: int) -> Iterator[slice]:
    """Blocks of the rows of `left @ right` that take about `most` multiplications each."""
    sizes = np.diff(right.indptr).astype(np.float32)
    work = _with_values(left, np.ones(left.nnz, np.float32)) @ sizes
    cuts = np.flatnonzero(np.diff(np.cumsum(work, dtype=np.float64) // most)) + 1
    return (slice(*ends) for ends in pairwise([0, *cuts, left.shape[0]]))


def dense_product(left: sparse.csr_array, right: sparse.csr_array) -> Array:
    """`(left @ right).toarray()`, in half the time where most of it is not zero."""
    product = np.empty((left.shape[0], right.shape[1]), np.result_type(left.dtype, right.dtype))
    for rows in product_blocks(left, right, PRODUCTS_IN_CACHE):
        ends = left.indptr[rows.start : rows.stop + 1]
        entries = slice(ends[0], ends[-1])
        terms = right[left.indices[entries]]
        values = np.repeat(left.data[entries].astype(product.dtype), np.diff(terms.indptr))
        values *= terms.data
        # Entries in the same place add up as the array is filled.
        by_row = values, terms.indices, terms.indptr[ends - ends[0]]
        sparse.csr_array(by_row, product[rows].shape).toarray(out=product[rows])
    return product
