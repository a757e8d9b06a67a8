"""A dimension: a query that gives each case a value, and how those values make groups."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.dimensions.bands import Edges, band_labels, edges_text, lower_bound, natural_order
from recsys_core.dimensions.grouping import MIXED, UNKNOWN, Grouping
from recsys_core.errors import InputError
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import BLOCK, CaseValues, by_case, target_group_values
from recsys_core.store.reader import Reader
from recsys_core.store.sql import literals

MAX_GROUPS = 1000


@dataclass(frozen=True, kw_only=True)
class Dimension:
    """It holds all that its groups depend on beside the data, so it can be part of a cache key."""

    name: str
    of: Literal["user", "request", "case", "target", "period", "cohort"]
    # SQL with `case_no` and `value`, which is NULL where unknown. One of targets also has `item`.
    # A period's value is its first day.
    query: str = field(repr=False)
    who: str = (
        ""  # completes "people …", with `{}` for the group, where "whose NAME is {}" won't do
    )
    needs: str | None = None  # one of `DataSummary.has`, or "histories" or "training"
    is_default: bool = False  # the audit takes it unasked
    is_number: bool = False
    is_whole: bool = False  # so that a band can be called 30–39
    edges: Edges | None = None  # the bands in use, if any
    starts: Edges = ()  # of the source's own bands, if it came in bands
    levels: tuple[str, ...] = ()  # its values in order, where they are known beforehand
    in_ranks: str = ""  # SQL for a target's level, from 0, where a model's `ranks` hold it already

    @property
    def is_attribute(self) -> bool:
        return self.of in ("user", "request")

    @property
    def covers_training(self) -> bool:
        """Whether the cases that a model learns from are in the same groups as the others."""
        return self.of in ("user", "case", "target")

    @property
    def is_ordered(self) -> bool:
        """Bands and periods are never pooled, as a pool of distant ones would mean nothing."""
        return bool(self.edges) or self.of == "period"

    @property
    def can_band(self) -> bool:
        return self.is_number or bool(self.starts)

    def allows(self, edges: Edges) -> bool:
        """Bands that came as labels can be merged, but not divided."""
        return self.is_number or set(edges) <= set(self.starts)

    def banded(self, edges: Edges) -> "Dimension":
        if not self.allows(edges):
            raise InputError(
                f"{self.name} came in bands, which can be merged but not divided. Its edges can "
                f"be any of {edges_text(self.starts)}."
                if self.can_band
                else f"{self.name} holds neither numbers nor bands of them, so it takes no bands."
            )
        return replace(self, edges=edges)

    def suits(self, metric: Metric) -> bool:
        """A case with no choice has no target to be grouped by."""
        return self.of != "target" or metric.over == "chosen"

    def check_suits(self, metric: Metric) -> None:
        if not self.suits(metric):
            raise InputError(
                f"{self.name} describes what was chosen, and the metric {metric.name} also counts "
                "cases with no choice. Use `metric='hr'`."
            )

    def groups(self, reader: Reader, numbers: Array) -> Grouping:
        """The groups of the cases with these numbers. The labels are the same for any cases."""
        labels, query = self.case_codes(reader)
        return Grouping.of(self.name, labels, by_case(reader, query, numbers, np.int16))

    def case_codes(self, reader: Reader) -> tuple[list[str], str]:
        """Its known labels, and SQL for `case_no` and `code`, which is -1 or missing if unknown."""
        labels, coded = self._coded(reader)
        if self.of != "target":
            return labels, f"SELECT case_no, code FROM ({coded})"
        labels = list(dict.fromkeys([*labels, MIXED]))
        code = f"if(min(code) = max(code), min(code), {labels.index(MIXED)})"
        return labels, f"SELECT case_no, {code} AS code FROM ({coded}) WHERE code >= 0 GROUP BY 1"

    def conditions(self, reader: Reader) -> dict[str, str]:
        """By group, SQL that picks its rows of any table with `case_no`.

        A dimension of targets also needs `item`, and picks each target by itself: a basket of
        repeated and new items then counts in both groups, each time with those items alone.
        """
        labels, coded = self._coded(reader)
        key = "case_no, item" if self.of == "target" else "case_no"
        known = {
            label: f"({key}) IN (SELECT {key} FROM ({coded}) WHERE code = {code})"
            for code, label in enumerate(labels)
        }
        return known | {UNKNOWN: f"({key}) NOT IN (SELECT {key} FROM ({coded}) WHERE code >= 0)"}

    def target_values(
        self, reader: Reader, model: str, metric: Metric, k: int
    ) -> dict[str, CaseValues]:
        """By group, in order: the model's values with the group's targets alone."""
        labels, coded = self._coded(reader)
        ranks, frames = reader.model_table(model, "ranks"), {}
        if self.in_ranks:
            ranks = f"(SELECT *, {self.in_ranks} AS code FROM {ranks})"
        else:
            # Most of the cases before the judged ones are for training.
            first = model_numbers(reader, model)[:1].sum() // BLOCK * BLOCK
            rows = f"SELECT DISTINCT case_no, item, code FROM ({coded}) WHERE case_no >= {first}"
            frames["coded"] = reader.remember(rows, lambda: pd.DataFrame(reader.columns(rows)))
            ranks = f"""(SELECT * REPLACE (coalesce(nullif(code, -1), {len(labels)}) AS code)
                         FROM {ranks} LEFT JOIN coded USING (case_no, item))"""
        found = target_group_values(reader, ranks, metric, k, **frames)
        none = CaseValues(*np.zeros((3, 0), int))
        return {label: found.get(code, none) for code, label in enumerate([*labels, UNKNOWN])}

    def values(self, reader: Reader) -> list[Any]:
        """Its different values, up to one more than can be groups."""
        query = f"""SELECT value{"::VARCHAR" * (self.of == "period")} FROM (
                        SELECT DISTINCT value FROM ({self.query}) WHERE value NOTNULL LIMIT ?)"""
        return reader.remember(query, lambda: [v for (v,) in reader.rows(query, [MAX_GROUPS + 1])])

    def _coded(self, reader: Reader) -> tuple[list[str], str]:
        """The known labels, and the query with each row's `code`: its label's index, or -1."""
        bands = band_labels(self.edges, whole=self.is_whole) if self.edges else []
        if self.edges and self.is_number:
            code = " + ".join(f"(value >= '{edge}'::DOUBLE)::INTEGER" for edge in self.edges)
            return bands, f"SELECT *, coalesce({code}, -1) AS code FROM ({self.query})"
        levels = list(self.levels) or self.ordered_values(reader)
        names = [f"{level:.12g}" for level in levels] if self.is_number else levels
        if self.edges:  # a label with no number, such as Other, stays a group of its own
            names = [
                name if (start := lower_bound(name)) is None else bands[bisect(self.edges, start)]
                for name in names
            ]
        places = {label: at for at, label in enumerate(dict.fromkeys([*bands, *names]))}
        kind = "DOUBLE" if self.is_number else "DATE" if self.of == "period" else "VARCHAR"
        place = f"list_position([{literals(levels)}]::{kind}[], value)"
        code = f"({[places[name] for name in names]}::INTEGER[])[{place}]"
        return list(places), f"SELECT *, coalesce({code}, -1) AS code FROM ({self.query})"

    def ordered_values(self, reader: Reader) -> list[Any]:
        values = [value for value in self.values(reader) if value != UNKNOWN]
        if len(values) > MAX_GROUPS:
            raise InputError(
                f"{self.name} has over {MAX_GROUPS:,} different values, so it is close to an id "
                "and makes no groups. Use a coarser column."
            )
        return sorted(values) if self.is_number else natural_order(values)
