"""Interaction weighting: what an event counts for, by its kind and its date."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.columns import thread_map
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import count_matrix, run_starts
from recsys_core.cases.training_data import TrainingData
from recsys_core.cases.training_log import PartitionedData, TrainingLog, run_keys
from recsys_core.models.base import ModelConfig
from recsys_core.models.matrix.memory import require_memory

DAY = 86_400
YEAR_DAYS = 365
MIN_WEIGHT = 1e-6  # an old event must not round to no event
BYTES_PER_ENTRY = 24  # the matrix, its transpose, and what is made of either in passing


class WeightingConfig(ModelConfig):
    """The first needs a goal action and the other two need times. Without them they do nothing."""

    view_weight: float = Field(1.0, gt=0, le=1)  # a purchase counts 1
    cyclic: bool = False  # the coming time of year counts most
    fade_days: PositiveFloat | None = None  # an event this old counts 1/e


def training_runs(data: TrainingData) -> Cases:
    """The matrix's rows. Over months a shopper buys almost anything, so there a row is a basket."""
    return data.sessions if data.vocabulary.task.traits.has_baskets else data.sequences


def training_matrix(data: TrainingLog, config: WeightingConfig) -> sparse.csr_array:
    """The `weighted_matrix` of all training runs. It is the same however the log is divided."""
    if not isinstance(data, PartitionedData):
        return weighted_matrix(training_runs(data), config)
    what = f"The matrix of {data.event_count:,} training events"
    advice = "Popular and the session and user kNN models need less."
    require_memory(BYTES_PER_ENTRY * data.event_count, what, advice)
    traits = data.vocabulary.task.traits
    by_person = traits.history != "session" and not traits.has_baskets
    end = data.last_time(
        "cases" if traits.history == "journey" else "log", "true" if by_person else "session >= 0"
    )

    def partitions() -> Iterator[TrainingData]:
        for done, part in enumerate(data.run_partitions()):
            data.report(0.7 * done / data.partition_count, "reading the events")
            yield part

    def rows_of(part: TrainingData) -> tuple[sparse.csr_array, Array]:
        runs = training_runs(part)
        return weighted_matrix(runs, config, end), run_keys(runs, by_person)

    blocks, keys = zip(*thread_map(rows_of, partitions(), at_once=2), strict=True)
    matrix = sparse.vstack(blocks, format="csr")
    del blocks
    return matrix[order_by(np.concatenate(keys))]  # since sums of floats depend on their order


def weighted_matrix(
    runs: Cases, config: WeightingConfig, end: float | None = None
) -> sparse.csr_array:
    """[run, known item]: the weight of the run's last event on the item.

    Ages count back from `end`: by default the latest event, where the period to predict begins.
    """
    events, width = runs.events, runs.vocabulary.n_items
    owners, rows = runs.history.flat()
    if not len(rows):
        return count_matrix(owners, rows, (len(runs), width))
    items, times = events.item[rows], events.time[rows]
    order = order_by(owners, items)
    last = order[np.roll(run_starts(owners[order], items[order]), -1)]
    days = np.nan_to_num((times.max() if end is None else end) - times[last]) / DAY
    weights = np.where(events.bought[rows[last]], 1, config.view_weight) * _by_age(days, config)
    weights = np.maximum(weights, MIN_WEIGHT)
    return count_matrix(owners[last], items[last], (len(runs), width), weights)


def _by_age(days: Array, config: WeightingConfig) -> Array:
    faded = np.exp(-days / config.fade_days) if config.fade_days else np.ones(len(days))
    if not config.cyclic:
        return np.asarray(faded)
    season = np.cos(2 * np.pi * days / YEAR_DAYS)
    return np.asarray(faded * (2 + season) / 3 if config.fade_days else (1 + season) / 2)
