import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from recsys_core.maps.projection import distances_between, mixing, project
from recsys_core.maps.sampling import sample_by_stratum


def clusters(size=40, seed=0):
    groups = np.repeat(np.arange(3), size)
    return np.eye(8)[groups] + np.random.default_rng(seed).normal(0, 0.08, (3 * size, 8)), groups


def test_clusters_stay_apart_and_the_kept_share_is_scikit_learns():
    vectors, groups = clusters()
    found = project(distances_between(vectors), "tsne")
    flat = NearestNeighbors(n_neighbors=10).fit(found.places).kneighbors()[1]
    true = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors()[1]
    assert (groups[flat] == groups[:, None]).all()
    kept = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(flat, true, strict=True)])
    assert found.neighbours_kept == pytest.approx(kept)
    assert 0.9 < found.trustworthiness < 1


def test_mixing_is_0_for_separate_groups_and_1_for_shuffled_ones():
    vectors, groups = clusters(200)
    distances = distances_between(vectors)
    assert mixing(distances, groups) == 0
    unequal = np.random.default_rng(1).random(len(groups)) < 0.2
    assert mixing(distances, unequal) == pytest.approx(1, abs=0.1)
    assert mixing(np.zeros_like(distances), groups) == pytest.approx(1, abs=0.1)
    assert mixing(distances, np.zeros(len(groups))) is None


def test_equal_points_lie_side_by_side():
    vectors = np.vstack([clusters(10)[0], np.zeros((20, 8))])
    found = project(distances_between(sparse.csr_array(vectors)), "tsne")
    assert found.most_alike == 20
    assert len(np.unique(found.places, axis=0)) == 50
    assert np.ptp(found.places[30:], axis=0).max() < 0.05 * np.ptp(found.places, axis=0).max()


@pytest.mark.parametrize(("distinct", "is_drawn"), [(1, False), (3, False), (5, True)])
def test_too_few_different_points_have_no_projection(distinct, is_drawn):
    vectors = np.tile(np.eye(distinct), (10, 1))
    assert (project(distances_between(vectors), "tsne") is not None) == is_drawn


@pytest.mark.parametrize("seed", range(5))
def test_each_stratum_keeps_its_share(seed):
    strata = np.random.default_rng(seed).choice(4, 5000, p=[0.7, 0.2, 0.09, 0.01])
    rows = sample_by_stratum([strata], 300)
    assert len(set(rows)) == 300
    assert np.abs(np.bincount(strata[rows]) - np.bincount(strata) * 300 / 5000).max() <= 1
