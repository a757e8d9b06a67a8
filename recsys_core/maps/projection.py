"""From vectors to two dimensions, and how much of their neighbourhoods survives."""

import warnings
from dataclasses import dataclass
from importlib import import_module
from inspect import isfunction
from threading import RLock
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import NearestNeighbors

from recsys_core.arrays import Array
from recsys_core.maps.stored import MIN_POINTS, NEIGHBOURS

SAME = 1e-5  # a cosine distance that is only rounding
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


@dataclass(frozen=True)
class Projection:
    places: Array  # [point, 2]
    most_alike: int
    neighbours: int
    neighbours_kept: float
    trustworthiness: float


def distances_between(vectors: Any) -> Array:
    """Cosine distances of the rows of a dense or sparse matrix. Rows of zeros are all alike."""
    distances = cosine_distances(vectors).astype(np.float32)
    is_zero = np.asarray(abs(vectors).sum(axis=1)).ravel() == 0
    distances[np.ix_(is_zero, is_zero)] = 0
    return np.asarray(distances)


def project(distances: Array, method: str) -> Projection | None:
    """None if too few points differ. Equal points are projected once, and drawn side by side."""
    distinct, twin = np.unique((distances < SAME).argmax(axis=1), return_inverse=True)
    if len(distinct) < MIN_POINTS:
        return None
    distances = distances[np.ix_(distinct, distinct)]
    places = _tsne(distances) if method == "tsne" else _umap(distances)
    count = min(NEIGHBOURS, (len(places) - 1) // 3)
    return Projection(
        places=places[twin] + _fan_out(twin, float(np.ptp(places, axis=0).max())),
        most_alike=int(np.bincount(twin).max()),
        neighbours=count,
        neighbours_kept=kept_share(distances, places, count),
        trustworthiness=float(
            trustworthiness(distances, places, n_neighbors=count, metric="precomputed")
        ),
    )


def kept_share(distances: Array, places: Array, count: int = NEIGHBOURS) -> float:
    """Of each point's nearest, the share that are also its nearest on the picture."""
    before = nearest(distances, count)
    after = NearestNeighbors(n_neighbors=count).fit(places).kneighbors(return_distance=False)
    return float((before[:, :, None] == after[:, None, :]).any(axis=2).mean())


def nearest(distances: Array, count: int) -> Array:
    """[point, count]: each point's nearest others."""
    others = distances.copy()
    np.fill_diagonal(others, np.inf)
    return np.argpartition(others, count - 1, axis=1)[:, :count]


def mixing(distances: Array, groups: Array) -> float | None:
    """The share of neighbours that are of another group, over that share under shuffled groups."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    total = len(group)
    # In file order, ties in distance would favour whichever group comes first.
    order = np.random.default_rng(0).permutation(total)
    group = group[order]
    around = nearest(distances[np.ix_(order, order)], max(1, min(NEIGHBOURS, (total - 1) // 3)))
    by_chance = (sizes * (total - sizes)).sum() / (total * (total - 1))
    return float((group[around] != group[:, None]).mean() / by_chance)


def _tsne(distances: Array) -> Array:
    # Starting from the main axes keeps the layout of distant clusters meaningful.
    start = PCA(2, svd_solver="randomized", random_state=0).fit_transform(distances)
    # Coarser and shorter than the defaults, and as faithful: see benchmarks/map_speed.py.
    tsne = TSNE(
        perplexity=min(15.0, (len(distances) - 1) / 3),
        metric="precomputed",
        init=1e-4 * start / start[:, 0].std(),
        early_exaggeration=4,
        angle=0.9,
        max_iter=350,
        random_state=0,
    )
    return np.asarray(tsne.fit_transform(np.sqrt(distances)))  # it squares what it is given


def _umap(distances: Array) -> Array:
    count = int(np.clip((len(distances) - 1) // 3, 2, 15))
    search = NearestNeighbors(n_neighbors=count, metric="precomputed").fit(distances)
    lengths, neighbours = search.kneighbors(distances)  # UMAP would compile a search of its own
    with warnings.catch_warnings(action="ignore"):  # of features that are not used here
        umap = _import_umap().UMAP(
            count,
            metric="precomputed",
            precomputed_knn=(neighbours, lengths),
            init="pca",
            n_epochs=300,
            random_state=0,
        )
        return np.asarray(umap.fit_transform(distances))


def _import_umap() -> ModuleType:
    """The library, with each function compiled only when it is called, and for one thread.

    As it is written, importing it compiles for most of a minute what no map here calls. Nothing is
    cached, since Numba would hand this code to other programs that use the library.
    """
    import numba
    from tqdm import tqdm

    tqdm.set_lock(RLock())  # its own would be reported as leaked when the job's process is ended
    njit = numba.njit

    def lazy_njit(function: object = None, **options: Any) -> Any:
        decorate = njit(**options | {"parallel": False, "cache": False})
        return decorate(function) if isfunction(function) else decorate  # else it is a signature

    with patch.object(numba.config, "DISABLE_JIT", True):
        import_module("pynndescent")  # its search for neighbours is never run
    with patch.object(numba, "njit", lazy_njit):
        return import_module("umap")


def _fan_out(twin: Array, extent: float) -> Array:
    """Offsets that lay each set of equal points out in a small disc."""
    order = np.argsort(twin, kind="stable")
    nth = np.empty(len(twin))
    nth[order] = np.arange(len(twin)) - np.searchsorted(twin[order], twin[order])
    radius, angle = extent * 0.003 * np.sqrt(nth), nth * GOLDEN_ANGLE
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
