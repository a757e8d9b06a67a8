"""Lists and ranks made without a dense matrix are those of the dense rule, to the last bit."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.training_data import TrainingData
from recsys_core.metrics import dot_ranking, sparse_ranking
from recsys_core.metrics.dot_ranking import DotRanking, ItemBlocks, dot_scores
from recsys_core.metrics.ranking import Ranking
from recsys_core.metrics.sparse_ranking import SharedOrder, SparseRanking
from recsys_core.models import scoring
from recsys_core.models.matrix import content_knn
from recsys_core.models.neighbours import similarity
from recsys_core.models.registry import build_model
from tests.models.test_contract import import_tastes

SPARSE = [
    *("popular", "item-knn", "item-knn-hybrid", "rp3beta", "content-knn"),
    *("sknn", "sknn-e", "user-knn", "user-knn-bm25"),
]


def plain_rule(cases, scores):
    full = np.full((len(cases), len(cases.vocabulary.items)), -np.inf, dtype=scores.dtype)
    full[:, : scores.shape[1]] = scores
    return Ranking(
        np.where(cases.eligible(), full, -np.inf), cases.number, cases.vocabulary.item_seeds
    )


def assert_same(found, expected):
    pairs = np.divmod(np.arange(expected.scores.size), expected.scores.shape[1])
    for k in (1, 3, 10, 99):
        (top, scores), wanted = found.best(k), expected.top(k)
        assert_array_equal(top.padded(), wanted.padded())
        assert_array_equal(scores, expected.scores[wanted.flat()])
    assert_array_equal(found.ranks(*pairs), expected.ranks(*pairs))
    assert_array_equal(found.scores_at(*pairs), expected.scores[pairs])


def random_cases(shop, seed, rng):
    cases = shop.reader.remember("all test cases", lambda: load_test_cases(shop.reader))
    vocabulary = replace(
        cases.vocabulary,
        candidate=rng.random(40) < rng.choice([0, 0.3, 1, 1, 1]),
        exclude_repeats=bool(seed % 2),
    )
    return replace(cases.read_with(vocabulary), is_training=np.full(len(cases), seed % 7 == 0))


@pytest.mark.parametrize("seed", range(36))
def test_any_sum_of_sparse_scores_and_a_prior(shop, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(sparse_ranking, "LONG_TIE", rng.choice([0, 3, 256]))
    cases = random_cases(shop, seed, rng)
    width, levels = rng.choice([32, 40]), rng.choice([1, 2, 5, 1000])  # some items are new
    prior = rng.integers(-levels, levels, width).astype(np.float32) * (seed % 5 > 0)
    added = rng.integers(-levels, levels + 1, (len(cases), width)).astype(np.float32)
    added *= rng.random(added.shape) < rng.choice([0, 0.1, 0.9], (len(cases), 1)) * (seed % 9 > 0)
    shared = SharedOrder(prior, cases.shared_candidates()[:width], cases.vocabulary.item_seeds)
    expected = plain_rule(cases, added + prior)
    assert_same(SparseRanking(cases, sparse.csr_array(added), shared), expected)
    assert_same(Ranking.of(cases, added + prior), expected)


@pytest.mark.parametrize("seed", range(24))
def test_any_dot_product_and_a_bias(shop, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(dot_ranking, "BLOCK_ITEMS", rng.choice([3, 8, 64]))
    monkeypatch.setattr(dot_ranking, "ROWS_AT_ONCE", rng.choice([37, 256]))
    cases = random_cases(shop, seed, rng).take(slice(20))
    width, dimensions = rng.choice([32, 40]), rng.choice([1, 3, 30])  # with 1 the bound is reached

    def vectors(count):
        """Long-tailed, with twins and zeros. Whole numbers also tie by chance."""
        drawn = rng.normal(size=(count, dimensions)) * rng.choice([0, 0.01, 1, 9], (count, 1))
        return (drawn.round() if seed % 3 else drawn)[rng.integers(count, size=count)].astype("f4")

    own, items = vectors(len(cases)), vectors(width)
    bias = (rng.integers(-2, 3, width) * rng.choice([0, 1e-6, 1])).astype(np.float32)
    scores = ((own[:, None].astype(float) * items).sum(axis=2) + bias).astype(np.float32)
    assert_array_equal(dot_scores(own, items, bias), scores)
    blocks = ItemBlocks(items, bias, cases.shared_candidates())
    assert_same(DotRanking(cases, own, blocks), plain_rule(cases, scores))


@pytest.mark.parametrize("matrix", ["content", "portfolio"])
def test_svd(matrix, shop):
    data, cases = TrainingData.load(shop.reader), load_test_cases(shop.reader)
    model = build_model("svd", data.vocabulary, config={"matrix": matrix})
    model.fit(data)
    ranking = scoring.ranking_of(model, cases)
    assert isinstance(ranking, DotRanking) == (matrix == "content")
    assert_same(ranking, plain_rule(cases, model.score(cases)))


@pytest.mark.parametrize("name", SPARSE)
def test_each_sparse_model(name, built_once, monkeypatch):
    reader = built_once("tastes-next-basket", lambda new: import_tastes(new, "next-basket")).reader
    data, cases = TrainingData.load(reader), load_test_cases(reader)
    model = build_model(name, data.vocabulary)
    model.fit(data)
    monkeypatch.setattr(content_knn, "MAX_SPARSE_SHARE", 9)
    monkeypatch.setattr(scoring, "SCORES_PER_PRODUCT", 0)
    monkeypatch.setattr(scoring, "PRODUCTS_AT_ONCE", 2000)
    for chunk, ranking in scoring.rankings(model, cases):
        assert isinstance(ranking, SparseRanking)
        assert_same(ranking, plain_rule(chunk, model.score(chunk)))

    monkeypatch.setattr(scoring, "SCORES_PER_PRODUCT", 10**6)
    monkeypatch.setattr(similarity, "PRODUCTS_IN_CACHE", 500)
    assert_same(scoring.ranking_of(model, cases), plain_rule(cases, model.score(cases)))

    listed = replace(cases, allowed=Ragged.from_lists([[1, 2, 30]] * len(cases)))
    for some in (cases, listed):
        expected = plain_rule(some, model.score(some)).top(5)
        assert_array_equal(scoring.top_items(model, some, 5)[0].padded(), expected.padded())
