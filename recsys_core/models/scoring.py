"""Scoring any number of cases in bounded memory."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.metrics.dot_ranking import DotRanking, ItemBlocks
from recsys_core.metrics.ranking import Ranking
from recsys_core.metrics.sparse_ranking import SharedOrder, SparseRanking, most_cases
from recsys_core.models.base import Model
from recsys_core.models.dot_product_model import DotProductModel
from recsys_core.models.neighbours.similarity import dense_product, product_blocks
from recsys_core.models.sparse_model import SparseModel

SCORES_AT_ONCE = 2**22
MAX_CASES_AT_ONCE = 1024
PRODUCTS_AT_ONCE = 2**21
SCORES_PER_PRODUCT = 8  # a term of a sparse sum takes as long to rank as so many dense scores

AnyRanking = Ranking | SparseRanking | DotRanking  # all have `top`, `best`, `ranks` and `scores_at`
Shared = SharedOrder | ItemBlocks  # a model's candidates, arranged once for all cases

_shared: WeakKeyDictionary[Model[Any], tuple[Array, Array, Shared]] = WeakKeyDictionary()


def chunk_size(cases: Cases) -> int:
    return cases_at_once(cases.vocabulary)


def cases_at_once(vocabulary: Vocabulary) -> int:
    return max(1, min(MAX_CASES_AT_ONCE, SCORES_AT_ONCE // len(vocabulary.items)))


def rankings(model: Model[Any], cases: Cases) -> Iterator[tuple[Cases, AnyRanking]]:
    """Each chunk of the cases, with the model's order of its eligible items."""
    cases = cases.read_with(model.vocabulary)
    shared = _shared_by(model, cases)
    if not (isinstance(model, SparseModel) and isinstance(shared, SharedOrder)):
        for chunk in cases.chunks(MAX_CASES_AT_ONCE if shared else chunk_size(cases)):
            yield chunk, _ranking(model, chunk, shared)
        return
    for chunk in cases.chunks(min(2 * MAX_CASES_AT_ONCE, most_cases(len(model.prior)))):
        weights, votes = model.factors(chunk)
        for rows in product_blocks(weights, votes, PRODUCTS_AT_ONCE):
            block = chunk.take(rows)
            yield block, _of_sum(block, weights[rows], votes, shared)


def ranking_of(model: Model[Any], cases: Cases) -> AnyRanking:
    """Of one chunk of cases, for a caller that sets several models' side by side."""
    cases = cases.read_with(model.vocabulary)
    return _ranking(model, cases, _shared_by(model, cases))


def top_items(model: Model[Any], cases: Cases, k: int) -> tuple[Ragged, Array]:
    """Each case's best `k` eligible items, best first, and their scores in the order of `flat`."""
    found = [(Ragged.empty(0), np.empty(0, np.float32))]
    found += [ranking.best(k) for _, ranking in rankings(model, cases)]
    columns = zip(*((top.values, top.lengths, scores) for top, scores in found), strict=True)
    items, lengths, scores = map(np.concatenate, columns)
    return Ragged.from_lengths(items, lengths), scores


def _ranking(model: Model[Any], cases: Cases, shared: Shared | None) -> AnyRanking:
    if isinstance(model, SparseModel) and isinstance(shared, SharedOrder):
        return _of_sum(cases, *model.factors(cases), shared)
    if isinstance(model, DotProductModel) and isinstance(shared, ItemBlocks):
        return DotRanking(cases, model.case_vectors(cases), shared)
    scores = model.score(cases)
    return Ranking.in_place(cases, np.require(scores, np.result_type(scores, 1.0), ["C", "O", "W"]))


def _of_sum(
    cases: Cases, weights: sparse.csr_array, votes: sparse.csr_array, shared: SharedOrder
) -> AnyRanking:
    products = np.diff(votes.indptr)[weights.indices].sum()
    if products * SCORES_PER_PRODUCT < len(cases) * len(shared.prior):
        return SparseRanking(cases, weights @ votes, shared)
    scores = dense_product(weights, votes)
    scores += shared.prior  # -inf but for the candidates
    if cases.vocabulary.exclude_repeats:
        scores[cases.repeats(len(shared.prior)).nonzero()] = -np.inf
    return Ranking(scores, cases.number, cases.vocabulary.item_seeds)


def _shared_by(model: Model[Any], cases: Cases) -> Shared | None:
    """None if every item has to be scored."""
    if not isinstance(model, SparseModel | DotProductModel):
        return None
    is_direct = model.is_sparse if isinstance(model, SparseModel) else model.is_dot_product
    if not is_direct or (candidates := cases.shared_candidates()) is None:
        return None
    kept, prior = _shared.get(model), model.prior
    if not (kept and kept[0] is prior and np.array_equal(kept[1], candidates)):
        shared = (
            SharedOrder(prior, candidates[: len(prior)], cases.vocabulary.item_seeds)
            if isinstance(model, SparseModel)
            else ItemBlocks(model.item_vectors(), prior, candidates)
        )
        kept = _shared[model] = prior, candidates, shared
    return kept[2]
