"""What a model may learn from: the tables cut at a date."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import read_cases, read_log
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged, run_starts
from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.store.folder import Store
from recsys_core.store.reader import Reader
from recsys_core.store.tables import EARLY, VALIDATION

CALLS_SETTING = "calls"
OWN = "own vectors "  # starts the name of a source of sentence vectors that has no model behind it


@dataclass(frozen=True)
class CallOptions:
    """How calls are to be read."""

    workspace: Path  # whose files of sentence vectors all models share
    chosen: str | None  # the user's source of vectors
    imported: str | None  # the source that came with the data, where texts only stand for sentences
    keywords: dict[str, str]

    @classmethod
    def of(cls, reader: Reader) -> Self:
        saved = Store(reader.folder).setting(CALLS_SETTING)
        has_vectors = ("sentence_vectors",) in reader.rows("SHOW TABLES")
        imported = OWN + reader.manifest.data.fingerprint if has_vectors else None
        return cls(reader.folder, saved.get("sentence_model"), imported, saved.get("keywords", {}))


@dataclass(frozen=True)
class Past:
    """The rows up to the end of `last_period`, as stored. A study may change those made of them."""

    last_period: int
    cases: Cases
    case_periods: Array
    event_periods: Array
    edges: pd.DataFrame

    def earlier(self) -> "Past":
        is_kept, is_case = (
            self.event_periods < self.last_period,
            self.case_periods < self.last_period,
        )
        rows, cases = np.flatnonzero(is_kept), self.cases.take(is_case)
        place = np.append(0, np.cumsum(is_kept))  # each history is a range of rows
        history = Ragged(
            np.arange(len(rows)), place[cases.history.starts], place[cases.history.stops]
        )
        return Past(
            self.last_period - 1,
            replace(cases, events=cases.events.take(rows), history=history),
            self.case_periods[is_case],
            self.event_periods[is_kept],
            self.edges[~self.edges["split"].isin(["validation"])].reset_index(drop=True),
        )


@dataclass(frozen=True)
class TrainingData:
    """Nothing in it is later than its validation period. Either set of cases may be empty.

    It is read whole and keeps no reader, so a fit cannot ask for more.
    """

    events: Events  # all of them, whether or not they are in a case
    cases: Cases  # training and validation, oldest first; their histories are rows of `events`
    is_validation: Array  # by case
    weights: Array  # by case; all 1 unless some groups are to count for more
    past: Past
    user_ids: Array  # by person; None for the anonymous
    item_features: pd.DataFrame  # columns `item` (a code), `feature` and `value`
    calls: CallOptions
    report: Callable[[float, str], None] = lambda share, activity: None  # progress from 0 to 1

    @classmethod
    def load(
        cls,
        reader: Reader,
        last_period: int = VALIDATION,
        people: str = "true",
        *,
        with_cases: bool = True,
    ) -> Self:
        """Of the `people` who meet an SQL condition on `person`."""
        condition = f"period <= {last_period} AND {people}"
        numbers, events = read_log(reader, condition)
        condition, people = (condition, people) if with_cases else ("false", "false")
        cases = read_cases(reader, condition, (numbers["event"], events))
        periods = reader.arrays(f"SELECT period FROM cases WHERE {condition} ORDER BY case_no")
        later = "'test'" if last_period == VALIDATION else "'test', 'validation'"
        edges = reader.frame(f"FROM edges WHERE (split IN ({later})) IS NOT TRUE ORDER BY ALL")
        past = Past(last_period, cases, periods["period"], numbers["period"], edges)
        named = reader.arrays(
            f"FROM people SEMI JOIN (FROM log WHERE {condition}) USING (person) WHERE {people}"
        )
        user_ids = np.full(events.person.max(initial=0) + 1, None, dtype=object)
        user_ids[named["person"]] = named["user_id"]
        return cls(*_parts(past), user_ids, read_item_features(reader), CallOptions.of(reader))

    def partitions(self, rng: np.random.Generator | None = None) -> Iterator[Self]:
        """Itself. This and the next few are what `training_log.py` offers of a larger log."""
        yield self

    def run_partitions(self) -> Iterator[Self]:
        yield self

    @property
    def partition_count(self) -> int:
        return 1

    @property
    def event_count(self) -> int:
        return len(self.events)

    def latest_cases(self, count: int, *, only_validation: bool = False) -> Cases:
        return (self.validation if only_validation else self.cases).take(slice(-count, None))

    def whole(self) -> Self:
        return self

    def earlier(self) -> "TrainingData":
        """The data before this one's validation period, with a validation period of its own.

        Fit on it and score `validation` to tune a model, or to make features without their labels.
        """
        before = self.unchanged(self.past.earlier())
        weights = self.weights[np.searchsorted(self.cases.number, before.cases.number)]
        return replace(before, weights=weights)

    def unchanged(self, past: Past) -> "TrainingData":
        """The data of `past`, with no weights and none of a study's changes."""
        return TrainingData(
            *_parts(past), self.user_ids, self.item_features, self.calls, self.report
        )

    @property
    def edges(self) -> pd.DataFrame:
        """The imported edges, less those that the source puts after this data's end."""
        return self.past.edges

    @cached_property
    def memo(self) -> dict[str, Any]:
        """For what many fits on this data can share."""
        return {}

    @property
    def vocabulary(self) -> Vocabulary:
        return self.events.vocabulary

    @cached_property
    def train(self) -> Cases:
        return self.cases.take(~self.is_validation)

    @cached_property
    def validation(self) -> Cases:
        return self.cases.take(self.is_validation)

    @cached_property
    def is_validation_event(self) -> Array:
        """By row of `events`. A model that stops early must not train on these."""
        return np.asarray(self.past.event_periods >= max(self.past.last_period, EARLY + 1))

    @cached_property
    def sessions(self) -> Cases:
        """Every session, call or basket whole, as a history without a target."""
        return self._runs(self.events.session)

    @cached_property
    def sequences(self) -> Cases:
        """Whole runs of behaviour, targets included: the rows of a user-item matrix.

        A run is a session for next-item, a purchase with what led to it for next-purchase, and
        otherwise all that a user did.
        """
        history_of = self.vocabulary.task.traits.history
        if history_of != "journey":
            return self.sessions if history_of == "session" else self._runs(self.events.person)
        cases = self.cases
        owners, rows = cases.history.flat()
        buyers, items = cases.targets.flat()
        purchases = self.events.take(np.full(len(items), self.events.bought.argmax()))
        purchases = replace(
            purchases,
            codes=np.column_stack([items, purchases.codes[:, 1], np.full((len(items), 2), -1)]),
            person=cases.person[buyers],
            session=np.full(len(items), -1),
            time=cases.time[buyers],
        )
        history = Ragged.from_owners(
            np.concatenate([owners, buyers]),
            np.concatenate([rows, len(self.events) + np.arange(len(items))]),
            len(cases),
        )
        return replace(cases, events=self.events.followed_by(purchases), history=history)

    def event_weights(self, events: Events) -> Array:
        """Each event's weight: that of its person's latest case."""
        by_person = np.ones(int(self.events.person.max(initial=0)) + 1)
        by_person[self.cases.person] = self.weights
        return np.asarray(by_person[events.person])

    @cached_property
    def popularity(self) -> Array:
        """By known item: how often it was bought for next-purchase, and otherwise how often met."""
        counts = self.events.item >= 0
        if self.vocabulary.task.traits.predicts_purchases:
            counts &= self.events.bought
        weights = self.event_weights(self.events)[counts]
        return np.bincount(self.events.item[counts], weights, self.vocabulary.n_items)

    def _runs(self, key: Array) -> Cases:
        rows = np.flatnonzero(key >= 0)
        rows = rows[order_by(key[rows])]
        starts = np.flatnonzero(run_starts(key[rows]))
        history = Ragged.from_lengths(rows, np.diff(starts, append=len(rows)))
        last = history.values[history.stops - 1]
        return replace(
            Cases.of(self.events, history),
            person=self.events.person[last],
            time=self.events.time[last],
            is_training=np.ones(len(history), dtype=bool),
        )


def read_item_features(reader: Reader) -> pd.DataFrame:
    query = """SELECT item, feature, value FROM item_features JOIN catalogue USING (item_id)
               ORDER BY ALL"""
    return reader.remember(query, lambda: reader.frame(query))


def _parts(past: Past) -> tuple[Events, Cases, Array, Array, Past]:
    is_validation = (past.case_periods == past.last_period) & (past.last_period > EARLY)
    return past.cases.events, past.cases, is_validation, np.ones(len(past.cases)), past
