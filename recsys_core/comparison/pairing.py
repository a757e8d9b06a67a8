"""Two models of a workspace: the cases on which they are compared, and their values there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.cases.ordering import order_by
from recsys_core.comparison.sides import Change, Sides
from recsys_core.dimensions.dimension import Dimension
from recsys_core.errors import InputError
from recsys_core.evaluation.pairs import share_cases
from recsys_core.evaluation.totals import judged_on, metrics_of
from recsys_core.metrics.definitions import COVERAGE, LIST_METRICS, Metric
from recsys_core.metrics.lists import find_any_metric, list_values
from recsys_core.metrics.per_case import case_values
from recsys_core.models.registry import spec_of
from recsys_core.store.reader import Reader

T = TypeVar("T")


@dataclass(frozen=True)
class Pairing:
    reader: Reader
    base: str
    candidate: str
    k: int

    def __post_init__(self) -> None:
        for model in self.models:
            self.reader.model(model)
        base, candidate = (judged_on(self.reader, model) for model in self.models)
        if base != candidate:
            raise InputError(
                f"{self.base} is judged on {base} and {self.candidate} on {candidate}, so they "
                "cannot be compared."
            )

    @property
    def models(self) -> tuple[str, str]:
        return self.base, self.candidate

    @property
    def titles(self) -> tuple[str, str]:
        base, candidate = map(self.title, self.models)
        return self.models if base == candidate else (base, candidate)

    def title(self, model: str) -> str:
        return spec_of(self.reader.manifest, model).title

    @cached_property
    def paired(self) -> bool:
        return share_cases(self.reader, *self.models)

    @cached_property
    def numbers(self) -> list[Array]:
        """By side, the cases that count, with a choice or without."""
        own = [model_numbers(self.reader, model) for model in self.models]
        return [own[0][np.isin(own[0], own[1])]] * 2 if self.paired else own

    def has(self, metric: Metric) -> bool:
        return metric.name in LIST_METRICS or all(
            metric.name in metrics_of(self.reader, model) for model in self.models
        )

    def metric(self, name: str | None) -> Metric:
        """Only lists that were shown have a click rate, so others go by their hit rate."""
        found = find_any_metric(self.reader, name)
        if self.has(found):
            return found
        if name is None:
            return self.metric("hr")
        raise InputError(f"The cases of {self.base} and {self.candidate} have no {found.name}.")

    def sides(self, metric: Metric) -> Sides:
        """A row per case that the metric is over, person by person."""
        if metric == COVERAGE:
            raise InputError(
                "Coverage is a figure of all lists together, so it has no winners and losers. "
                "Use `guard='coverage'`."
            )
        read = list_values if metric.name in LIST_METRICS else case_values

        def compute() -> Sides:
            base, candidate = (read(self.reader, model, metric, self.k) for model in self.models)
            sides = Sides.of(base, candidate, metric, self.paired)
            return sides.take(order_by(sides.people))  # sums by person then run in order

        return self.remember(("sides", metric), compute)

    def remember(self, what: object, compute: Callable[[], T]) -> T:
        """A result for these two models, at this `k`."""
        parts = tuple(self.reader.model(model).parts for model in self.models)
        return self.reader.remember(("pairing", what, parts, self.k), compute)

    def changed(self, metric: Metric) -> Change:
        """Over all cases."""
        change = self.remember(("change", metric), lambda: self.sides(metric).change())
        if not change.fewest_users:
            raise InputError(
                f"There is nothing to judge: {self.base} and {self.candidate} have no cases to "
                f"compare by {metric.name}."
            )
        return change

    def changes(self, dimension: Dimension, metric: Metric) -> dict[str, Change]:
        """By group that has cases. One with targets in several counts in each, with those."""
        dimension.check_suits(metric)
        return self.remember(
            ("changes", dimension, metric),
            lambda: {label: own.change() for label, own in self._groups(dimension, metric)},
        )

    def _groups(self, dimension: Dimension, metric: Metric) -> Iterator[tuple[str, Sides]]:
        if dimension.of != "target":
            whole = replace(self.sides(metric), is_personal=dimension.of != "period")
            grouping = dimension.groups(self.reader, whole.numbers)
            yield from ((grouping.labels[code], own) for code, own in whole.split(grouping.codes))
            return
        base, candidate = (
            dimension.target_values(self.reader, model, metric, self.k) for model in self.models
        )
        for label, values in base.items():
            if len((own := Sides.of(values, candidate[label], metric, self.paired)).numbers):
                yield label, replace(own, is_personal=False)
