"""The imported events as numbered columns, with people, sessions and an order."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from recsys_core.arrays import Array
from recsys_core.cases.columns import compact, constant, gather, thread_map
from recsys_core.cases.facts import LogFacts
from recsys_core.cases.notes import Notes
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import first_of_run, run_starts
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.ingest.check import IDLE_MINUTES as IDLE_MINUTES

MICROSECONDS = 1_000_000
BATCH_ROWS = 2**19

_SPLIT = "CASE split WHEN 'train' THEN 1 WHEN 'validation' THEN 2 WHEN 'test' THEN 3 ELSE 0 END"
# Each column's source in `source_events`, its SQL, and its value if the source is empty.
_NUMBERS: dict[str, tuple[str, str, np.generic]] = {
    "row": ("row", "row", np.int64(0)),
    "time": ("time", "coalesce(epoch_us(time), 0)", np.int64(0)),
    "position": ("position", "coalesce(position, '-inf')", np.float64("-inf")),
    "value": ("value", "coalesce(value, 'nan')", np.float64("nan")),
    "is_call": ("channel", "coalesce(channel = 'call', false)", np.False_),
    "split": ("split", f"({_SPLIT})::TINYINT", np.int8(0)),
}
_TEXTS = {field: f"{field}_id" for field in ("session", "user", "item", "case")} | {
    field: field for field in ("action", "section", "object", "text")
}


@dataclass(frozen=True)
class Timeline:
    """A row per event. Text is coded in order of first appearance, with -1 for none."""

    names: dict[str, pa.Array]  # the text of each code, by field; also user, session, text, case
    facts: LogFacts
    item: Array
    action: Array
    section: Array
    object: Array
    text: Array
    person: Array  # a user's code, or a higher number for an anonymous session
    session: Array
    case: Array  # where the source says which events belong to which case
    time: Array  # microseconds; 0 without times
    position: Array  # order within one time; -inf without
    row: Array
    is_call: Array
    is_goal: Array
    is_choice: Array  # its item can be a target
    value: Array  # NaN without
    split: Array  # as given: 0 none, 1 train, 2 validation, 3 test

    def __len__(self) -> int:
        return len(self.row)

    @property
    def timed(self) -> bool:
        return self.facts.timed

    @property
    def bought(self) -> Array:
        """Whether the person has the item afterwards."""
        return self.is_goal if self.facts.has_goal else self.is_choice

    @property
    def terms(self) -> list[Array]:
        """The codes of each of `FIELDS`."""
        return [getattr(self, field) for field in FIELDS]

    def take(self, rows: Array) -> Self:
        """The events with these row numbers."""
        names = [f.name for f in fields(self) if f.name not in ("names", "facts")]
        columns: dict[str, Any] = {name: gather(getattr(self, name), rows) for name in names}
        return replace(self, **columns)


def event_batches(db: DuckDBPyConnection, facts: LogFacts, *more: str) -> pa.RecordBatchReader:
    """What a timeline is made of: the columns of `source_events` that are filled, and `more`."""
    sources = {name: each[:2] for name, each in _NUMBERS.items()}
    sources |= {name: (source, source) for name, source in _TEXTS.items()}
    filled = [f'{sql} AS "{name}"' for name, (of, sql) in sources.items() if of in facts.filled]
    query = f"SELECT {', '.join([*filled, *more])} FROM source_events"
    db.execute("SET streaming_buffer_size = '50MB'")  # it reads on while a batch is worked on
    return db.sql(query).to_arrow_reader(BATCH_ROWS)


def timeline_of(batches: pa.RecordBatchReader, count: int, facts: LogFacts) -> Timeline:
    """The `count` events in file order. Those without a session id have no session yet."""
    read = _read_columns(batches, count)
    pa.default_memory_pool().release_unused()  # NumPy, which works next, cannot use it
    columns = {name: constant(absent, count) for name, (_, _, absent) in _NUMBERS.items()}
    names = dict.fromkeys(_TEXTS, pa.array([], pa.large_string()))
    codes = dict.fromkeys(_TEXTS, constant(np.int32(-1), count))
    for name, (texts, numbers) in read.items():
        if name in _TEXTS:
            names[name], codes[name] = texts, numbers
        elif name != "is_call" or numbers.any():  # every event has a channel, but few logs a call
            columns[name] = numbers
    actions, has_item = [*names["action"].to_pylist(), None], codes["item"] >= 0

    def is_among(some: Container[str | None]) -> Array:
        marks = compact(np.array([action in some for action in actions]))
        return compact(gather(marks, codes["action"]) & has_item)

    timeline = Timeline(
        names=names,
        facts=facts,
        person=codes.pop("user"),
        is_goal=is_among(facts.goal_actions),
        is_choice=is_among(facts.choice_actions),
        **codes,
        **columns,
    )
    if (timeline.row[1:] < timeline.row[:-1]).any():
        timeline = timeline.take(np.argsort(timeline.row, kind="stable"))
    return _identify_people(timeline)


def _read_columns(batches: pa.RecordBatchReader, count: int) -> dict[str, tuple[pa.Array, Array]]:
    """Each column's distinct texts, if any, and its numbers. Few rows are held as text at once."""
    names = batches.schema.names
    columns = {n: np.empty(count, np.int32 if n in _TEXTS else _NUMBERS[n][2].dtype) for n in names}

    def placed() -> Iterator[tuple[slice, pa.RecordBatch]]:
        stop = 0
        for batch in batches:
            yield slice(stop, stop := stop + len(batch)), batch
        assert stop == count

    def encoded(piece: tuple[slice, pa.RecordBatch]) -> tuple[slice, dict[str, pa.Array]]:
        """Texts get codes that hold within the batch."""
        (rows, batch), texts = piece, {}
        for name, column in zip(names, batch.columns, strict=True):
            if name in _TEXTS:
                coded = column.dictionary_encode()
                texts[name] = coded.dictionary.cast(pa.large_string())
                column = coded.indices.fill_null(-1)
            columns[name][rows] = column.to_numpy(zero_copy_only=False)
        return rows, texts

    def joined(name: str) -> tuple[pa.Array, Array]:
        column = columns[name]
        if name not in _TEXTS:
            return None, column
        own = [texts.pop(name) for _, texts in pieces]
        shared = pa.concat_arrays(own).dictionary_encode()
        codes = np.split(
            shared.indices.to_numpy(), np.cumsum([len(each) for each in own[:-1]], dtype=int)
        )
        for (rows, _), each in zip(pieces, codes, strict=True):
            column[rows] = np.append(each, np.int32(-1)).take(column[rows])
        return shared.dictionary, column

    pieces = thread_map(encoded, placed())
    return dict(zip(names, thread_map(joined, names), strict=True))


def _identify_people(timeline: Timeline) -> Timeline:
    """An anonymous session is a person. A session id that several people share is several."""
    user, session = timeline.person, timeline.session
    count = len(timeline.names["session"])
    owner = np.full(count + 1, -1, dtype=np.int32)
    np.maximum.at(owner, session, user)
    owner[-1] = -1  # of the rows without a session
    is_others = (gather(owner, session) != user) & (session >= 0)
    if user.min() >= 0 and not is_others.any():
        return timeline
    shared = np.zeros(count + 1, dtype=bool)
    shared[session[is_others]] = True
    apart = shared[session]

    names = timeline.names
    if apart.any():
        pairs = (session[apart].astype(np.int64) << 32) + user[apart] + 1
        distinct, inverse = np.unique(pairs, return_inverse=True)
        session = session.copy()
        session[apart] = count + inverse
        more = names["session"].take(distinct >> 32)
        names = {**names, "session": pa.concat_arrays([names["session"], more])}
    person = np.where(user >= 0, user, len(names["user"]) + session)
    return replace(timeline, names=names, person=person, session=session)


def cut_sessions(timeline: Timeline, which: Array, idle_minutes: int, notes: Notes) -> Timeline:
    """Give the events in `which` sessions that end after a pause of over `idle_minutes`."""
    rows = np.flatnonzero(which)
    rows = rows[order_by(timeline.person[rows], timeline.is_call[rows], timeline.time[rows])]
    person = timeline.person[rows]
    starts = run_starts(person, timeline.is_call[rows])
    starts[1:] |= np.diff(timeline.time[rows]) > idle_minutes * 60 * MICROSECONDS
    session = timeline.session.copy()
    session[rows] = len(timeline.names["session"]) + np.cumsum(starts) - 1

    owners = person[starts]
    nth = np.arange(len(owners)) - first_of_run(run_starts(owners)) + 1
    # By time, calls and visits alike, so that a later session renames no earlier one.
    nth[order_by(owners, timeline.time[rows[starts]])] = nth.copy()
    labels = pc.binary_join_element_wise(
        timeline.names["user"].take(owners),
        pa.array(nth).cast(pa.large_string()),
        pa.scalar("#", pa.large_string()),
    )
    names = {**timeline.names, "session": pa.concat_arrays([timeline.names["session"], labels])}
    if not timeline.timed:
        rule = "each user's are one session, as there are no times"
    elif idle_minutes:
        rule = f"a session ends after {idle_minutes} idle minutes"
    else:
        rule = "a user's rows with one time are one basket"
    notes.add("assumed", f"{{}} events have no session id: {rule}.", len(rows))
    return replace(timeline, names=names, session=session)


def person_order(timeline: Timeline) -> Array:
    """The order in which each person did things: by time, then position, then file order.

    Purchases come first among events that nothing but the file orders, which keeps those events
    out of the purchase's history.
    """
    if timeline.timed:
        return order_by(timeline.person, timeline.time, timeline.position, ~timeline.is_goal)
    if np.isinf(timeline.position).any():
        return order_by(timeline.person)
    order = order_by(timeline.person, timeline.position, ~timeline.is_goal)
    same_place = ~run_starts(timeline.person[order], timeline.position[order])
    if not (same_place & run_starts(timeline.session[order])).any():
        return order
    # Positions start again in each session, so the file orders the sessions.
    began = np.where(timeline.session < 0, timeline.row, first_rows(timeline)[timeline.session])
    return order_by(timeline.person, began, timeline.position, ~timeline.is_goal)


def first_rows(timeline: Timeline) -> Array:
    """Where in the file each session starts."""
    first = np.full(len(timeline.names["session"]) + 1, np.iinfo(np.int64).max)
    np.minimum.at(first, timeline.session, timeline.row)
    return first
