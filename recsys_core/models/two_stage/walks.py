"""Random walks between items that are met close together. Runs come oldest first."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import count_matrix
from recsys_core.models.neighbours.similarity import keep_largest, row_factors, strongest_products

NEAR_STEPS = 10
NEARNESS_POWER = 0.7
MAX_NEIGHBOURS = 100
MAX_REACHED = 200
SMALL_CHANCE = 1 / 2000
TREND_SPAN, TREND_POWER = 0.1, 0.5
LATEST_SHARES = (0.05, 0.25)
REGIONS = {2: "neighbourhood", 8: "region"}  # by the walk's steps
DIMENSIONS = 64
PROPOSING = "a short walk to rising items"


def followers_in(runs: Cases, most_steps: int, power: float = 1.0) -> sparse.csr_array:
    """[item, later item]: one that comes d steps after another counts 1 / d ** power."""
    owners, rows = runs.where(runs.events.item >= 0).history.flat()
    items, shape = runs.events.item[rows], (runs.vocabulary.n_items,) * 2
    counts = sparse.csr_array(shape, dtype=np.float32)
    for steps in range(1, most_steps + 1):
        same = owners[steps:] == owners[:-steps]
        counts += count_matrix(items[:-steps][same], items[steps:][same], shape) / steps**power
    return counts


def step_in(runs: Cases, pseudo_count: float = 0) -> sparse.csr_array:
    """[item, other item]: the chance of one step of a walk, in either direction."""
    after = _off_diagonal(followers_in(runs, NEAR_STEPS, NEARNESS_POWER))
    return keep_largest(shrunk_shares(after + after.T, pseudo_count), MAX_NEIGHBOURS)


def shrunk_shares(counts: sparse.csr_array, pseudo_count: float) -> sparse.csr_array:
    """A row with few counts sums to less than 1."""
    shares = counts.astype(np.float32)
    shares.data *= row_factors(counts, counts.sum(axis=1) + pseudo_count)
    return shares


def walks_in(runs: Cases, step: sparse.csr_array) -> dict[str, sparse.csr_array]:
    """[item of a history, candidate] matrices, each under its feature's name."""
    two_steps = strongest_products(step, step, MAX_REACHED)
    three_steps = strongest_products(two_steps, step, MAX_REACHED)
    short = (step + two_steps + three_steps) / 3
    least = 1 / max(TREND_SPAN * len(runs), 1)  # the share of one recent run
    recent, overall = recent_shares(runs, (TREND_SPAN, np.inf))
    trend = (recent + least) / (overall + least)
    lately = {
        f"one step in the latest {share:.0%} of sessions": step_in(
            runs.take(slice(int((1 - share) * len(runs)), None)), pseudo_count=1
        )
        for share in LATEST_SHARES
    }
    return lately | {
        "one step from the history": step,
        "two steps from the history": two_steps,
        "one step to the history": step.T.tocsr(),
        # A sum of logarithms favours an item that is near all of the history, not just some.
        "near all of the history": (short / SMALL_CHANCE).log1p(),
        PROPOSING: short.multiply(trend**TREND_POWER).tocsr(),
    }


def moves_in(runs: Cases) -> dict[str, sparse.csr_array]:
    """[last item, candidate] matrices, each under its feature's name."""
    moves = _off_diagonal(followers_in(runs, 1))
    return {
        "comes right after the last item": shrunk_shares(moves, 1),
        "comes right before the last item": shrunk_shares(moves.T.tocsr(), 1),
    }


def regions_of(step: sparse.csr_array) -> dict[str, Array]:
    """Unit vectors by item, which are alike where walks from two items end in the same places.

    Each is a random projection of a row of a power of `step`, which would itself be dense
    (Chen et al., FastRP, 2019).
    """
    vectors = np.random.default_rng(0).standard_normal((step.shape[0], DIMENSIONS), np.float32)
    regions = {}
    for steps in range(1, max(REGIONS) + 1):
        vectors = step @ vectors
        if steps in REGIONS:
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            regions[REGIONS[steps]] = vectors / np.maximum(lengths, 1e-20)
    return regions


def recent_shares(runs: Cases, spans: Iterable[float]) -> list[Array]:
    """By item, the share of runs with it, where a run counts 1/e once a span of all are newer."""
    ages, met = 1 - np.arange(len(runs)) / max(len(runs), 1), runs.item_counts().sign()
    weights = (np.exp(-ages / span) for span in spans)
    return [(each @ met / max(each.sum(), 1e-12)).astype(np.float32) for each in weights]


def _off_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    return matrix - sparse.diags_array(matrix.diagonal())
