"""Training data of any size, gone through some of the people at a time.

A model that sets `streams = True` is given a `TrainingLog`, and uses only what both kinds have:

    for part in data.partitions(rng):  # each a `TrainingData`; without `rng`, in a fixed order
        ...
    data.run_partitions()  # quicker, where only `events`, `sessions` and `sequences` are read
    data.latest_cases(20_000, only_validation=True)
    data.vocabulary, data.popularity, data.item_features, data.event_count, data.report

A small log is its own only partition, so nothing is read twice.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import latest_numbers, load_vocabulary, read_cases, sql_among
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.training_data import CallOptions, TrainingData, read_item_features
from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.errors import ModelError
from recsys_core.memory import batch_size, require_memory
from recsys_core.store.reader import Reader
from recsys_core.store.tables import EARLY, VALIDATION

EVENTS_AT_ONCE = 2_000_000
BYTES_PER_EVENT = 200  # of a `TrainingData` while it is read, or while its runs are made


@dataclass(frozen=True)
class PartitionedData:
    """The stored rows up to the end of `last_period`. It holds none of them."""

    reader: Reader
    last_period: int = VALIDATION
    report: Callable[[float, str], None] = lambda share, activity: None

    @property
    def vocabulary(self) -> Vocabulary:
        return load_vocabulary(self.reader)

    @property
    def item_features(self) -> pd.DataFrame:
        return read_item_features(self.reader)

    @cached_property
    def event_count(self) -> int:
        return int(self.reader.rows(f"SELECT count(*) FROM log WHERE {self._is_past}")[0][0])

    @property
    def partition_count(self) -> int:
        return len(self._people)

    @cached_property
    def popularity(self) -> Array:
        """As `TrainingData.popularity`."""
        vocabulary = self.vocabulary
        counted = "bought" if vocabulary.task.traits.predicts_purchases else "true"
        found = self.reader.arrays(
            f"""SELECT item, count(*) AS events FROM log
                WHERE {self._is_past} AND {counted} AND item >= 0 AND item < {vocabulary.n_items}
                GROUP BY item"""
        )
        return np.bincount(found["item"], found["events"], vocabulary.n_items)

    def last_time(self, table: str, condition: str = "true") -> float:
        """Of the rows of `log` or `cases` that meet an SQL `condition`. NaN without times."""
        query = f"""SELECT coalesce(epoch(max(time)), 'nan') FROM {table}
                    WHERE {self._is_past} AND {condition}"""
        return float(self.reader.rows(query)[0][0])

    def partitions(self, rng: np.random.Generator | None = None) -> Iterator[TrainingData]:
        """Each person is in one, with all their events and cases."""
        count = self.partition_count
        for at in range(count) if rng is None else rng.permutation(count):
            yield self._load(self._people[at])

    def run_partitions(self) -> Iterator[TrainingData]:
        """The same, but without the cases and the users' ids, unless the runs are cases."""
        with_cases = self.vocabulary.task.traits.predicts_purchases
        return (self._load(people, with_cases) for people in self._people)

    def latest_cases(self, count: int, *, only_validation: bool = False) -> Cases:
        """Oldest first."""
        first = max(self.last_period, EARLY + 1) if only_validation else EARLY
        numbers = latest_numbers(self.reader, count, f"period >= {first} AND {self._is_past}")
        among, wanted = sql_among("case_no", numbers)
        return read_cases(self.reader, among, last_period=self.last_period, wanted=wanted)

    def earlier(self) -> "PartitionedData":
        return replace(self, last_period=self.last_period - 1)

    def whole(self) -> TrainingData:
        return self._whole

    @cached_property
    def _whole(self) -> TrainingData:
        def load() -> TrainingData:
            require_memory(
                BYTES_PER_EVENT * self.event_count,
                f"Holding all {self.event_count:,} training events",
                "Popular, the kNN models, RP3beta, EASE and SVD need much less.",
                error=ModelError,
            )
            return self._load("true")

        key = "training data", self.last_period, repr(CallOptions.of(self.reader))
        return replace(self.reader.remember(key, load), report=self.report)

    @property
    def _is_past(self) -> str:
        return f"period <= {self.last_period}"

    @cached_property
    def _people(self) -> list[str]:
        """SQL for each partition's. Codes are in order on disk, so a range is quick to read."""
        rows = self.reader.rows(
            f"""SELECT min(person) FROM (
                    SELECT person, (sum(count(*)) OVER (ORDER BY person) - 1) // ? AS partition
                    FROM log WHERE {self._is_past} GROUP BY person)
                GROUP BY partition ORDER BY partition""",
            [events_at_once()],
        )
        cuts = [person for (person,) in rows[1:]]
        ranges = zip([-1, *cuts], [*cuts, 2**31], strict=True)
        return [f"person >= {low} AND person < {high}" for low, high in ranges]

    def _load(self, people: str, with_cases: bool = True) -> TrainingData:
        data = TrainingData.load(self.reader, self.last_period, people, with_cases=with_cases)
        return replace(data, report=self.report)


TrainingLog = TrainingData | PartitionedData


def events_at_once() -> int:
    return batch_size(BYTES_PER_EVENT, EVENTS_AT_ONCE)


def latest_runs(data: TrainingLog, count: int, runs_of: Callable[[TrainingData], Cases]) -> Cases:
    """The latest `count` of the runs of all `run_partitions` together, oldest first."""
    by_person = data.vocabulary.task.traits.history != "session"

    def latest(runs: Cases) -> Cases:
        return runs.take(np.lexsort((run_keys(runs, by_person), runs.time))[-count:])

    each = map(latest, map(runs_of, data.run_partitions()))
    kept, later = next(each), []
    for runs in each:
        is_too_old = runs.time < kept.time[0] if len(kept) == count else np.zeros(len(runs), bool)
        later.append(_joined(runs.take(~is_too_old)))
        if sum(map(len, later)) > count / 2:  # not for every partition, since `kept` is copied
            kept, later = latest(_joined(kept, *later)), []
    return latest(_joined(kept, *later)) if later else kept


def run_keys(runs: Cases, by_person: bool) -> Array:
    """What orders runs in the whole log: a case's number, or else the person or the session."""
    if (runs.number >= 0).all():
        return runs.number
    return (
        runs.person if by_person else runs.events.session[runs.history.values[runs.history.starts]]
    )


def _joined(*parts: Cases) -> Cases:
    """With only the events of their histories."""
    events = sum(int(part.history.lengths.sum()) for part in parts)
    advice = "Lower the model's `latest`, which is how many sessions or people it keeps."
    require_memory(BYTES_PER_EVENT * events, f"Holding {events:,} events", advice, error=ModelError)

    def column(name: str) -> Any:
        each = [getattr(part, name) for part in parts]
        if name == "events":
            return Events.followed_by(*(p.events.take(p.history.flat()[1]) for p in parts))
        if not isinstance(each[0], Ragged):
            return np.concatenate(each)
        is_history = name == "history"
        values = np.arange(events) if is_history else np.concatenate([r.flat()[1] for r in each])
        return Ragged.from_lengths(values, np.concatenate([r.lengths for r in each]))

    return Cases(**{field.name: column(field.name) for field in fields(Cases)})
