"""Read-only SQL over the parts that one manifest names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, starmap
from pathlib import Path
from threading import RLock
from typing import Any, Literal, TypeVar

import duckdb
import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.cache import Cache
from recsys_core.errors import InputError, ReclensError
from recsys_core.store.database import confine, connect, hide_progress
from recsys_core.store.manifest import DataEntry, DataSummary, Manifest, ModelEntry, SourceEntry
from recsys_core.store.scope import Scope, time_text
from recsys_core.store.shown import list_views
from recsys_core.store.sql import literal, quoted
from recsys_core.store.tables import EVENTS_VIEW, TEST
from recsys_core.store.views import attach, union_queries

T = TypeVar("T")
CASES_PER_PIECE, FEWEST_PIECES = 1_000_000, 4
# Stored lists leave out the scores or propensities that they lack.
_EVERY_LIST_COLUMN = """SELECT 0 AS case_no, 0 AS rank, 0 AS item, 0::DOUBLE AS score,
                               0::DOUBLE AS propensity WHERE false"""
STORED = "stored_"  # starts the name of a table that `Reader.with_tables` has replaced


def open_tables(
    folder: Path, parts: Sequence[str], zone: str = "UTC", sources: Sequence[SourceEntry] = ()
) -> DuckDBPyConnection:
    """A connection with a view for each table of these data parts, confined to their folder."""
    db = connect()
    db.execute("SET parquet_metadata_cache = true")
    confine(db, folder)
    for part in parts:
        attach(db, folder, part)
    views = union_queries(db, parts) | list_views(folder, sources) | {"events": EVENTS_VIEW}
    # Unbound, a view opens no file until it is read.
    create = "CREATE VIEW {} WITH (DEFER_BINDING) AS {}".format
    db.execute(";".join(create(quoted(name), query) for name, query in views.items()))
    local = "t" if zone == "UTC" else f"timezone({literal(zone)}, timezone('UTC', t::TIMESTAMP))"
    db.execute(f"CREATE MACRO local_time(t) AS {local}")
    return db


def _tables_of(data: DataEntry) -> tuple[list[str], str, Sequence[SourceEntry]]:
    return data.table_parts, data.summary.time_zone, data.sources


def _named_in(sql: str, frames: Mapping[str, object]) -> dict[str, object]:
    """Making a table of a frame costs more than a small query does."""
    return {name: frame for name, frame in frames.items() if name in sql}


class Attachments:
    """One connection, and what has been worked out from its parts, for the life of some data."""

    def __init__(self, parts: Path, data: DataEntry) -> None:
        self.parts = parts
        self.cache = Cache()
        self._data = data
        self._db: DuckDBPyConnection | None = None
        self._lock = RLock()
        self._attached: set[str] = set()

    def database(self) -> DuckDBPyConnection:
        with self._lock:
            self._db = self._db or open_tables(self.parts, *_tables_of(self._data))
            return self._db

    def attach(self, part: str) -> str:
        with self._lock:
            if part not in self._attached:
                attach(self.database(), self.parts, part)
                self._attached.add(part)
        return quoted(part)

    def piece(self, sql: str, frames: dict[str, pd.DataFrame]) -> "Piece":
        with self._lock:
            named = [part for part in self._attached if quoted(part) in sql]
        return Piece(self.parts, self._data, named, sql, frames)


@dataclass(frozen=True)
class Piece:
    """A query that any machine with the workspace's folder can answer."""

    parts: Path
    data: DataEntry
    attached: list[str]
    sql: str
    frames: dict[str, pd.DataFrame]

    def arrays(self) -> dict[str, Any]:
        with closing(open_tables(self.parts, *_tables_of(self.data))) as db:
            for part in self.attached:
                attach(db, self.parts, part)
            for name, frame in self.frames.items():
                db.register(name, frame)
            return _columns(db, self.sql)


def _columns(db: DuckDBPyConnection, sql: str) -> dict[str, Any]:
    table = db.sql(sql).to_arrow_table()
    return {n: np.require(table[n].to_numpy(), requirements="W") for n in table.column_names}


Workers = Callable[[Iterable[Piece]], Iterable[dict[str, Any]]]  # they answer in that order


class Reader:
    """One consistent view of a workspace. Safe to share between threads.

    The data's tables go by their bare names, a model's by `model_table`.
    """

    def __init__(
        self,
        manifest: Manifest,
        attachments: Attachments,
        scope: Scope | None = None,
        workers: Workers | None = None,
    ) -> None:
        self._workers = workers
        self.manifest = manifest
        self.scope = scope or Scope()
        self._attachments = attachments

    def within(self, scope: Scope) -> "Reader":
        """This view with only the models' cases in `scope`. A model with none is not ready."""
        models = self.manifest.models
        if not scope or not self.manifest.ready_models():
            return self
        if scope.backtest:
            models = {
                n: m.model_copy(update={"evaluations": m.backtest}) for n, m in models.items()
            }
        manifest = self.manifest.model_copy(update={"models": dict(models), "results": {}})
        if not manifest.ready_models():
            raise InputError("This workspace has no backtest yet. Run one with `backtest()`.")
        whole = Reader(manifest, self._attachments, Scope(backtest=scope.backtest))
        if not (times := whole.judged_times()):
            raise InputError("The cases have no times, so none can be chosen by its time.")
        narrowed = Reader(manifest, self._attachments, scope)
        for name in [each for each in manifest.ready_models() if not narrowed.times_of(each)]:
            manifest.models[name] = models[name].model_copy(update={"evaluations": []})
        if not manifest.ready_models():
            first, last = (time_text(each.replace(microsecond=0)) for each in times)
            cases = "The backtest's cases" if scope.backtest else "The cases that are judged"
            raise InputError(f"No case is {scope.span}. {cases} run from {first} to {last}.")
        return narrowed

    def with_workers(self, workers: Workers) -> "Reader":
        """This view, with `pieces` answered by them."""
        return Reader(self.manifest, self._attachments, self.scope, workers)

    def with_tables(self, tables: Mapping[str, str], views: Mapping[str, str]) -> "Reader":
        """A reader of its own, with these new `tables`, and `views` in place of the data's."""
        attachments = Attachments(self._attachments.parts, self.manifest.data)
        attachments.database().execute(
            ";".join(
                [
                    *(f"ALTER VIEW {name} RENAME TO {STORED}{name}" for name in views),
                    *(f"CREATE TABLE {name} AS {query}" for name, query in tables.items()),
                    *(f"CREATE VIEW {name} AS {query}" for name, query in views.items()),
                ]
            )
        )
        return Reader(self.manifest.model_copy(), attachments)

    def judged_times(self, models: Sequence[str] = ()) -> tuple[datetime, datetime] | None:
        """Of the first and the last case of these models, or any, in the workspace's zone."""
        names = models or self.manifest.ready_models()
        times = [end for name in names for end in self.times_of(name)]
        local = self.summary.local_time
        return (local(min(times)), local(max(times))) if times else None

    def times_of(self, model: str) -> list[datetime]:
        """Of the first and the last of its cases, as stored. Empty if none has a time."""
        query = f"""SELECT min(time), max(time) FROM cases
                    SEMI JOIN {self.model_table(model, "served")} USING (case_no)"""
        return self.remember(query, lambda: list(filter(None, self.rows(query)[0])))

    @property
    def summary(self) -> DataSummary:
        return self.manifest.data.summary

    @property
    def folder(self) -> Path:
        return self._attachments.parts.parent

    @contextmanager
    def cursor(self, **frames: object) -> Iterator[DuckDBPyConnection]:
        """A cursor on the data, in which `frames` are tables too."""
        with self._attachments.database().cursor() as cursor:
            hide_progress(cursor)
            for name, frame in frames.items():
                cursor.register(name, frame)
            try:
                yield cursor
            except duckdb.PermissionException as error:
                raise ReclensError(
                    f"{self.folder} was not written by reclens alone: one of its tables tries to "
                    f"reach outside it, which was refused. ({str(error).splitlines()[0]})"
                ) from None

    def frame(self, sql: str, parameters: Sequence[object] = (), **frames: object) -> pd.DataFrame:
        with self.cursor(**_named_in(sql, frames)) as cursor:
            return cursor.execute(sql, parameters).df()

    def rows(
        self, sql: str, parameters: Sequence[object] = (), **frames: object
    ) -> list[tuple[Any, ...]]:
        with self.cursor(**_named_in(sql, frames)) as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def arrays(
        self, sql: str, parameters: Sequence[object] = (), **frames: object
    ) -> dict[str, Any]:
        with self.cursor(**_named_in(sql, frames)) as cursor:
            return cursor.execute(sql, parameters).fetchnumpy()

    def columns(self, sql: str, **frames: object) -> dict[str, Any]:
        """Like `arrays` and several times quicker, for numbers of which none is missing."""
        with self.cursor(**frames) as cursor:
            return _columns(cursor, sql)

    def pieces(
        self,
        key: Literal["case_no", "person"],
        query: Callable[[str], str],
        count: int = 1,
        /,
        **frames: pd.DataFrame,
    ) -> Iterable[dict[str, Any]]:
        """`columns` of `query(condition)` for `count` rising ranges of `key`; more with workers."""
        if count <= 1 and not self._workers:
            return [self.columns(query("true"), **frames)]
        extent = f"""SELECT count(*), coalesce(min({key}), 0), coalesce(max({key}), 0)
                     FROM cases WHERE period >= {TEST}"""
        cases, low, high = self.remember(extent, lambda: self.rows(extent)[0])
        if self._workers:
            count = max(count, cases // CASES_PER_PIECE, FEWEST_PIECES)
        cuts = np.linspace(low, high, count + 1, dtype=int)[1:-1]

        def piece(start: int, stop: int) -> Piece:
            own = {
                name: rows[rows[key].between(start, stop - 1)] if key in rows else rows
                for name, rows in frames.items()
            }
            return self._attachments.piece(query(f"{key} >= {start} AND {key} < {stop}"), own)

        pieces = starmap(piece, pairwise([0, *cuts, np.iinfo(np.int32).max]))
        if self._workers:
            return self._workers(pieces)
        return (self.columns(each.sql, **each.frames) for each in pieces)

    def model(self, name: str) -> ModelEntry:
        """A ready model's entry. Its `parts` change whenever its fit or an evaluation does."""
        if not self.manifest.is_ready(name):
            ready = ", ".join(self.manifest.ready_models())
            if self.scope and name in self.manifest.models:
                advice = " Run `backtest()` for it." * (
                    self.scope.backtest and not self.manifest.models[name].backtest
                )
                raise InputError(
                    f"{name} has none of {self.scope.words}. These do: {ready}.{advice}"
                )
            advice = f"These are: {ready}." if ready else "Fit one with `train()`."
            raise InputError(f"No model named '{name}' is ready here. {advice}")
        return self.manifest.models[name]

    def model_folder(self, name: str) -> Path | None:
        """Where a model keeps what it learned; None if it only has stored lists."""
        part = self.model(name).part
        return self.part_folder(part) if part else None

    def model_table(self, name: str, table: str) -> str:
        """SQL for a model's `ranks`, `lists` or `served`, over all of its cases in the scope."""
        each = [f"FROM {self.part_table(part, table)}" for part in self.model(name).evaluations]
        rows = f"({' UNION ALL BY NAME '.join([_EVERY_LIST_COLUMN] * (table == 'lists') + each)})"
        if not self.scope.span:
            return rows
        cases = f"SELECT case_no FROM cases WHERE {self.scope.condition}"
        return f"(FROM {rows} WHERE case_no IN ({cases}))"

    def require_sources(self) -> None:
        if not self.manifest.data.sources:
            raise InputError(
                "This workspace was made by a reclens that did not keep the imported rows. "
                "Import the same files into it again: that adds them, and keeps its models."
            )

    def attach(self, part: str) -> str:
        """Make a part's tables readable, and return its name in SQL."""
        return self._attachments.attach(part)

    def part_table(self, part: str, table: str) -> str:
        return f"{self.attach(part)}.{table}"

    def part_folder(self, part: str) -> Path:
        return self._attachments.parts / part

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """`compute()`, kept for this data and scope while there is room. Never change its result.

        The key must hold whatever else the result depends on: a model's parts, bands, a cohort.
        """
        return self._attachments.cache.get((self.scope, key), compute)
