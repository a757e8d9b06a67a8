"""A linear score of the quick features. Only its best candidates get the rest, and the trees."""

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.ragged import first_of_run, run_starts
from recsys_core.models.two_stage.candidates import best_first
from recsys_core.models.two_stage.first_stage import EMBEDDINGS, TIMES_MET, Table
from recsys_core.models.two_stage.linear import Linear

CONTENDERS = 50  # of each case; as many as a stored list holds


def linear_columns(columns: list[tuple[str, str]]) -> Array:
    others = [each for each in columns if each != TIMES_MET and each[0] != EMBEDDINGS]
    return np.array([columns.index(each) for each in (TIMES_MET, *others)])


def sifted(pool: Table, sieve: Linear | None) -> tuple[Array, Array]:
    """The contenders' rows; and by row, how far its score is above the last contender's."""
    owners = pool.pairs.owners
    if sieve is None:
        return np.arange(len(owners)), np.zeros(len(owners))
    scores = pool.blend + sieve.predict(pool.values)
    places = np.arange(len(owners)) - first_of_run(run_starts(owners))
    rows = np.sort(best_first(owners, scores)[places < CONTENDERS])
    return rows, scores - lowest_of(owners[rows], scores[rows], len(pool.cases))[owners]


def lowest_of(owners: Array, scores: Array, count: int) -> Array:
    """By case; infinite for one that has no score."""
    lowest = np.full(count, np.inf, dtype=scores.dtype)
    np.minimum.at(lowest, owners, scores)
    return lowest
