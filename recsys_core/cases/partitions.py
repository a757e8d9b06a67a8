"""Dividing the log by person, so that only a few shares of it are in memory at a time."""

import math
import pickle
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, TypeVar
from uuid import uuid4

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from recsys_core.cases.columns import constant, is_constant
from recsys_core.cases.facts import LogFacts
from recsys_core.cases.timeline import Timeline, event_batches, timeline_of
from recsys_core.memory import batch_bytes, database_bytes
from recsys_core.store.source_events import set_in_events
from recsys_core.store.sql import scalar

EVENTS_PER_PARTITION = 10_000_000
BYTES_PER_EVENT = 250  # at the peak, where every event is a target
T = TypeVar("T")


def partition_bytes() -> int:
    """The database is nearly empty while partitions are worked on, so they have its share too."""
    return batch_bytes() + database_bytes()


def partition_count(facts: LogFacts) -> int:
    """The same for every memory limit from 4 GB on, since people's codes depend on it."""
    return math.ceil(facts.events / min(EVENTS_PER_PARTITION, partition_bytes() // BYTES_PER_EVENT))


def attribute_anonymous_rows(db: DuckDBPyConnection) -> None:
    """The anonymous rows of a session with one user are that user's."""
    db.execute(
        """CREATE TEMP TABLE owners AS
           SELECT session_id AS owned, min(user_id) AS owner FROM source_events
           WHERE session_id IN (SELECT session_id FROM source_events WHERE user_id IS NULL)
           GROUP BY session_id HAVING min(user_id) = max(user_id)"""
    )
    if scalar(db, "SELECT count(*) FROM owners"):
        set_in_events(db, "user_id", "coalesce(user_id, owner)", "owners ON owned = session_id")
    db.execute("DROP TABLE owners")


def write_partitions(
    db: DuckDBPyConnection, facts: LogFacts, folder: Path
) -> list[tuple[Path, int]]:
    """In one pass, deal people at random. Gives each partition's file and number of events."""
    count, writers, sizes = partition_count(facts), dict[int, Any](), Counter[int]()
    lot = f"(hash(coalesce(user_id, session_id, case_id)) % {count})::USMALLINT AS lot"
    with ExitStack() as files:
        for batch in event_batches(db, facts, lot):
            lots = batch["lot"].to_numpy()
            dealt, start = batch.drop_columns("lot").take(np.argsort(lots, kind="stable")), 0
            for index, size in enumerate(np.bincount(lots)):
                if size and index not in writers:
                    file = files.enter_context(pa.OSFile(str(folder / str(index)), "w"))
                    writers[index] = files.enter_context(pa.ipc.new_stream(file, dealt.schema))
                if size:
                    writers[index].write(dealt.slice(start, size))
                sizes[index] += int(size)
                start += size
    return [(folder / str(index), sizes[index]) for index in sorted(writers)]


def read_partition(file: Path, events: int, facts: LogFacts) -> Timeline:
    with pa.OSFile(str(file)) as stream:
        return timeline_of(pa.ipc.open_stream(stream), events, facts)


class Spilled(Generic[T]):
    """A value that waits in a file of `folder`; without one, in memory."""

    def __init__(self, value: T, folder: Path | None) -> None:
        self._held: T | Path = value
        self.size = 0  # of the file
        if folder:
            self._held = folder / uuid4().hex
            with self._held.open("wb") as stream:
                _Pickler(stream, protocol=5).dump(value)
                self.size = stream.tell()

    def load(self) -> T:
        if not isinstance(self._held, Path):
            return self._held
        with self._held.open("rb") as stream:
            value: T = pickle.load(stream)
        return value


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A constant column stays one value."""
        if isinstance(value, np.ndarray) and is_constant(value):
            return constant, (value[0], len(value))
        return NotImplemented
