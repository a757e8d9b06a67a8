"""Storing one partition's events and cases. `PARTITION_TABLES` lists the columns."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from recsys_core.arrays import Array
from recsys_core.cases.catalogue import with_stored_codes
from recsys_core.cases.columns import constant, gather, is_constant
from recsys_core.cases.holdings import Holdings
from recsys_core.cases.ordering import order_by
from recsys_core.cases.partitions import Spilled
from recsys_core.cases.profiles import profile_columns, select_list
from recsys_core.cases.ragged import Ragged, run_starts
from recsys_core.cases.ranges import CaseRanges
from recsys_core.cases.splits import PartitionSplit
from recsys_core.cases.timeline import Timeline
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.store.database import connect
from recsys_core.store.folder import NewPart
from recsys_core.store.tables import LOG_DEFAULTS
from recsys_core.store.views import TABLES_FILE

ROW_GROUP = 122_880  # DuckDB's
_COMPRESSIONS = {
    **dict.fromkeys(("log.person", "log.session", "log.period", "cases.period"), "rle"),
    "sessions.session_id": "uncompressed",  # in a third of the time
}
Piece = tuple[Spilled[tuple[Timeline, CaseRanges, Holdings]], PartitionSplit]


class PartitionWriter:
    """Its events, holdings, people, sessions and texts are counted on from the codes in `first`."""

    def __init__(self, piece: Piece, part: NewPart, first: Counter[str]) -> None:
        (self._rows, self._split), self._part, self._first = piece, part, first

    def write(self, terms: dict[str, pa.Array], scratch: Path) -> NewPart:
        """All but what `write_case_details` adds. It can be run again if it was cut short."""
        timeline, cases, holdings = self._rows.load()
        timeline = with_stored_codes(timeline, terms)
        draft = scratch / f"draft-{uuid4().hex}"
        with connect(draft) as self._db:
            self._write_names(timeline)
            log = {name: getattr(timeline, name) for name in ("person", "session", *FIELDS, "text")}
            log |= {"is_call": timeline.is_call, "bought": timeline.bought}
            log |= {"time": _times(timeline), "period": self._split.event_periods(timeline, cases)}
            for name, default in LOG_DEFAULTS.items():
                if is_constant(log[name]) and log[name][0] == default:
                    del log[name]
            self._write_rows("log", "event", log, cases.history.values)
            held = {"item": timeline.item, "bought": timeline.bought}
            self._write_rows("holdings", "holding", held, holdings.rows)
            self._write_cases(timeline, cases, holdings)
        draft.replace(self._part.folder / TABLES_FILE)
        return self._part

    def _shifted(self, name: str, codes: Array) -> Array:
        first = self._first[name]
        return np.where(codes < 0, codes, codes + first) if first else codes

    def _write_table(self, table: str, **columns: object) -> None:
        shifted = {
            name: self._shifted(name, column) if isinstance(column, np.ndarray) else column
            for name, column in columns.items()
        }
        self._store(table, pa.table(shifted).to_reader(ROW_GROUP), columns)

    def _write_rows(self, table: str, counter: str, columns: dict[str, Array], rows: Array) -> None:
        """Some rows of `columns`, counted. DuckDB stores the batches on all cores, in order."""
        alike = {
            name: pa.array(self._shifted(name, column[:ROW_GROUP]))
            for name, column in columns.items()
            if is_constant(column)
        }

        def batch(start: int) -> pa.RecordBatch:
            some = rows[start : start + ROW_GROUP]
            taken = {counter: np.arange(len(some)) + (self._first[counter] + start)}
            for name, column in columns.items():
                if name in alike:
                    taken[name] = alike[name][: len(some)]
                else:
                    taken[name] = self._shifted(name, column.take(some))
            return pa.record_batch(taken)

        batches = map(batch, range(0, len(rows), ROW_GROUP))
        self._store(table, pa.RecordBatchReader.from_batches(batch(0).schema, batches), columns)

    def _store(self, table: str, rows: pa.RecordBatchReader, columns: Mapping[str, object]) -> None:
        """Left to itself, DuckDB would try each of its compressions on every column."""
        declared = []
        for name, kind, *_ in self._db.from_arrow(rows.schema.empty_table()).description:
            column = columns.get(name)
            is_alike = isinstance(column, np.ndarray) and is_constant(column)
            method = "rle" if is_alike else _COMPRESSIONS.get(f"{table}.{name}")
            declared.append(f"{name} {kind}" + f" USING COMPRESSION {method}" * bool(method))
        self._db.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
        self._db.from_arrow(rows).insert_into(table)

    def _write_names(self, timeline: Timeline) -> None:
        users, texts, sessions = (timeline.names[field] for field in ("user", "text", "session"))
        self._write_table("people", person=np.arange(len(users), dtype=np.int32), user_id=users)
        self._write_table("sentences", text=np.arange(len(texts), dtype=np.int32), sentence=texts)
        owner = np.full(len(sessions) + 1, -1, dtype=np.int32)
        opens = np.flatnonzero(run_starts(timeline.session))
        owner[timeline.session[opens]] = timeline.person[opens]
        used = np.flatnonzero(owner[:-1] >= 0).astype(np.int32)
        self._write_table(
            "sessions", session=used, session_id=sessions.take(used), person=owner[used]
        )

    def _write_cases(self, timeline: Timeline, cases: CaseRanges, holdings: Holdings) -> None:
        periods, numbers = self._split.periods, self._split.numbers
        order = order_by(numbers)[(numbers < 0).sum() :] if len(numbers) else numbers
        anchors, history = cases.anchors[order], cases.history.take(order)
        self._write_table(
            "cases",
            case_no=numbers[order].astype(np.int32),
            case_id=_labels(timeline.names["case"], timeline.case[anchors]),
            period=periods[order],
            person=timeline.person[anchors],
            session=timeline.session[anchors],
            time=_times(timeline)[anchors],
            modality=_modality(timeline, history),
            start=history.starts + self._first["event"],
            stop=history.stops + self._first["event"],
            held_start=holdings.starts[order] + self._first["holding"],
            held_stop=holdings.stops[order] + self._first["holding"],
        )
        owners, rows = cases.targets.flat()
        targets = {
            "case_no": numbers[owners],
            "item": timeline.item[rows],
            "repeat": holdings.repeats,
            "value": pa.array(timeline.value[rows], from_pandas=True),
        }
        self._db.register("found_targets", pa.table(targets))
        self._db.execute(
            """CREATE TABLE targets AS
               SELECT case_no, item, bool_or(repeat) AS repeat, sum(value) AS value
               FROM found_targets WHERE case_no >= 0 GROUP BY ALL ORDER BY ALL"""
        )


def write_case_details(db: DuckDBPyConnection, written: NewPart) -> None:
    """Add what a partition's cases take from the import's other tables, which are in `db`."""
    attributes = profile_columns(db, "coalesce(cases.time, current_date::TIMESTAMP)")
    with written.attached(db) as part:
        db.execute(
            f"""CREATE TABLE {part}.allowed AS
                SELECT DISTINCT case_no, item FROM source_eligible
                JOIN {part}.cases USING (case_id) JOIN catalogue USING (item_id) ORDER BY ALL;

                CREATE TABLE {part}.profiles AS
                SELECT cases.case_no {select_list(attributes)}
                FROM {part}.cases
                LEFT JOIN ({part}.people JOIN users ON users.user_id = people.user_id)
                  ON people.person = cases.person ORDER BY cases.case_no"""
        )


def _times(timeline: Timeline) -> Array:
    unknown = constant(np.datetime64("NaT", "us"), len(timeline))
    return timeline.time.view("datetime64[us]") if timeline.timed else unknown


def _labels(names: pa.Array, codes: Array) -> pa.Array:
    return names.take(pa.array(codes, mask=(codes < 0) | (codes >= len(names))))


def _modality(timeline: Timeline, history: Ragged) -> pa.Array:
    places = np.flatnonzero(gather(timeline.is_call, history.values))
    calls = np.searchsorted(places, history.stops) - np.searchsorted(places, history.starts)
    kinds = (calls < history.lengths) + 2 * (calls > 0) - 1
    return _labels(pa.array(["web only", "calls only", "both"]), kinds)
