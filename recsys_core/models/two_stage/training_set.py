"""What the ranker learns from: late cases, seen through models that never saw them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.errors import ModelError
from recsys_core.models.base import Model, ModelConfig
from recsys_core.models.matrix.memory import require_memory
from recsys_core.models.two_stage.boosters import Rows
from recsys_core.models.two_stage.first_stage import (
    ATTRIBUTE_ENCODER,
    SESSION_ENCODER,
    FirstStage,
    Table,
    batches,
)
from recsys_core.models.two_stage.linear import Linear
from recsys_core.models.two_stage.shortening import cut_short, step_back
from recsys_core.models.two_stage.sieve import linear_columns, sifted
from recsys_core.models.two_stage.statistics import Statistics

MAX_EVENTS_FOR_LAST_PASS = 2_000_000  # of a network's twin; unlike an epoch, that pass has no cap
LEAST_ROWS, EVENTS_PER_ROW = 20, 5  # what a case and its history count for
SIEVE_VALUES = 20_000_000  # to learn it from
BYTES_PER_VALUE = 16  # the table, and the copies that the linear score and the trees make


class TrainingSetConfig(ModelConfig):
    depth: int = Field(60, ge=1, le=1000)  # candidates from each source
    embeddings: bool = True  # as features
    steps_back: NonNegativeInt = 10  # next-item: also learn from so many earlier steps of a case
    least_share: float = Field(1.0, gt=0, le=1)  # below 1, cut histories as Dressipi's test does
    most_values: PositiveInt = 120_000_000  # rows times features


@dataclass(frozen=True)
class RankerTrainingSet:
    stage: FirstStage  # fitted before the validation period
    sieve: Linear | None  # none where every item is a candidate
    rows: Rows  # of contenders, in the lists where one is a target
    case_numbers: Array  # by row
    columns: list[tuple[str, str]]
    target_ranks: pd.DataFrame  # a row per target, a column per source
    cases: int
    left_out: dict[str, str]  # why each of these base models is not a source


def training_set_for(
    data: TrainingData, bases: Mapping[str, Model[Any]], config: TrainingSetConfig, seed: int
) -> RankerTrainingSet:
    settings = {name: getattr(config, name) for name in TrainingSetConfig.model_fields}
    key = (settings, seed, {name: (base.config, base.seed) for name, base in bases.items()})
    # Tuning and studies fit many rankers on one `TrainingData`. Only the latest set is kept.
    if data.memo.get(__name__, [None])[0] != key:
        data.memo[__name__] = key, _prepare(data, bases, config, seed)
    return cast(RankerTrainingSet, data.memo[__name__][1])


def _prepare(
    data: TrainingData, bases: Mapping[str, Model[Any]], config: TrainingSetConfig, seed: int
) -> RankerTrainingSet:
    if not len(data.validation):
        raise ModelError("Its ranker learns from validation cases, and there are none.")
    earlier = data.earlier()
    stage, left_out = _stage_on(earlier, bases, config, data.report)
    weights = np.ones(data.cases.number.max() + 1)
    weights[data.cases.number] = data.weights
    ranks, judged = [], 0

    def periods() -> Iterator[tuple[FirstStage, Cases]]:
        yield stage, data.validation
        # A network fitted one more period back would have no validation cases to stop on.
        if len(earlier.validation) and not any(hasattr(m.config, "epochs") for m in bases.values()):
            oldest, _ = _stage_on(earlier.earlier(), stage.sources, config, data.report)
            if oldest.sources.keys() == stage.sources.keys():
                yield oldest, earlier.validation

    def pools() -> Iterator[tuple[FirstStage, Table]]:
        nonlocal judged
        for fitted, cases, step in _practice_cases(periods(), config, seed):
            pool = fitted.pool(cases)
            if fitted is stage and not step:
                judged += len(cases)
                ranks.append(_target_ranks(pool, config.depth))
            yield fitted, _with_targets(pool)

    sieve, first, later = None, [], pools()
    for fitted, pool in later:
        first.append((fitted, pool))
        if sum(_size(pool) for _, pool in first) >= SIEVE_VALUES:
            break
    if data.vocabulary.n_items > config.depth and any(len(pool.pairs) for _, pool in first):
        rows = Rows.joined([_rows(pool, weights, at) for at, (_, pool) in enumerate(first)])
        sieve = Linear.fit(rows, linear_columns(first[0][1].columns))

    parts: list[Rows] = []
    numbers, size = [], 0
    for at, (fitted, pool) in enumerate(chain(first, later)):
        data.report(0.75, f"{sum(len(part.lists) for part in parts):,} candidates")
        table = fitted.completed(_with_targets(pool.take(sifted(pool, sieve)[0])))
        if not at:
            most_lists = len(data.cases) * (1 + config.steps_back)
            values = min(config.most_values, most_lists * table.values.size // len(pool.cases))
            require_memory(values * BYTES_PER_VALUE, "The ranker's table", "Lower its most_values.")
        parts.append(_rows(table, weights, at))
        numbers.append(table.cases.number[table.pairs.owners])
        if (size := size + _size(table)) >= config.most_values:
            break
    found = pd.concat(ranks, ignore_index=True)
    rows, cases = Rows.joined(parts), np.concatenate(numbers)
    return RankerTrainingSet(stage, sieve, rows, cases, table.columns, found, judged, left_out)


def _with_targets(table: Table) -> Table:
    """The eligible rows of the lists in which one of them is a target."""
    owners, hits = table.pairs.owners, _labels(table) * table.is_eligible
    has_target = np.bincount(owners, hits, len(table.cases)) > 0
    return table.take(np.flatnonzero(table.is_eligible & has_target[owners]))


def _size(table: Table) -> int:
    """In values. Cases without rows take time too, and so do long histories."""
    least = LEAST_ROWS * len(table.cases), len(table.cases.events) // EVENTS_PER_ROW
    return len(table.columns) * max(len(table.pairs), *least)


def _labels(table: Table) -> Array:
    return table.pairs.pick(table.cases.target_matrix())


def _rows(table: Table, weights: Array, batch: int) -> Rows:
    owners = table.pairs.owners
    own_weights = weights[table.cases.number[owners]]
    return Rows(table.values, _labels(table), (batch << 32) + owners, table.blend, own_weights)


def _stage_on(
    earlier: TrainingData,
    bases: Mapping[str, Model[Any]],
    config: TrainingSetConfig,
    report_all: Callable[[float, str], None],
) -> tuple[FirstStage, dict[str, str]]:
    """Twins of the base models, fitted on `earlier`; and why any of them could not be."""
    sources, left_out = {}, {}
    for done, (name, base) in enumerate(bases.items()):
        if name == ATTRIBUTE_ENCODER:  # its embeddings come from attributes, which have no period
            continue

        def report(share: float, text: str, done: int = done, name: str = name) -> None:
            report_all(0.7 * (done + share) / len(bases), f"refitting {name}: {text}")

        report(0, "starting")
        settings = base.config
        if hasattr(settings, "refit") and earlier.event_count > MAX_EVENTS_FOR_LAST_PASS:
            settings = settings.model_copy(update={"refit": False})
        model = type(base)(settings, base.vocabulary, base.seed)
        try:
            model.fit(replace(earlier, report=report))
            sources[name] = model
        except ModelError as error:
            left_out[name] = str(error)
    if not sources:
        raise ModelError(f"None of its base models could be fitted. {' '.join(left_out.values())}")
    encoders = {
        name: models[name]
        for name, models in ((ATTRIBUTE_ENCODER, bases), (SESSION_ENCODER, sources))
        if config.embeddings and name in models
    }
    return FirstStage(sources, encoders, Statistics.of(earlier), config.depth), left_out


def _practice_cases(
    periods: Iterable[tuple[FirstStage, Cases]], config: TrainingSetConfig, seed: int
) -> Iterator[tuple[FirstStage, Cases, int]]:
    """Batches of a period's cases, the latest first; then of the same one step back, and so on."""
    rng = np.random.default_rng(seed)
    for stage, whole in periods:
        cases = cut_short(whole.take(slice(None, None, -1)), config.least_share, rng)
        steps = config.steps_back if cases.vocabulary.task.traits.history == "session" else 0
        for step in range(steps + 1):
            yield from ((stage, batch, step) for batch in batches(cases))
            cases = step_back(cases)


def _target_ranks(pool: Table, depth: int) -> pd.DataFrame:
    is_hit = pool.is_eligible & (_labels(pool) > 0)
    found = pd.DataFrame({name: ranks[is_hit] for name, ranks in pool.ranks.items()})
    return found.reindex(range(pool.cases.targets.lengths.sum()), fill_value=depth + 1)
