"""Storing the events and their cases in the data part. docs/architecture.md lists the tables."""

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from recsys_core.cases.catalogue import write_terms
from recsys_core.cases.found import Found
from recsys_core.cases.holdings import Holdings
from recsys_core.cases.ordering import order_by
from recsys_core.cases.profiles import profile_columns, select_list
from recsys_core.cases.ragged import Array, Ragged
from recsys_core.cases.splits import LEFT_OUT, TEST, Periods
from recsys_core.cases.timeline import Timeline
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.store.database import write_table


def write_cases(
    db: DuckDBPyConnection,
    timeline: Timeline,
    found: Found,
    periods: Periods,
    holdings: Holdings,
    bought: Array,
) -> None:
    codes = write_terms(db, timeline, periods.events < TEST)
    _write_names(db, timeline)
    stored = found.history.values
    log = {
        "event": np.arange(len(stored)),
        "person": timeline.person[stored],
        "session": timeline.session[stored],
        **{field: codes[stored, at] for at, field in enumerate(FIELDS)},
        "text": timeline.text[stored],
        "is_call": timeline.is_call[stored],
        "bought": bought[stored],
        "time": _timestamps(timeline, stored),
        "period": periods.events[stored],
    }
    write_table(db, "log", pa.table(log))
    held = holdings.rows
    write_table(
        db,
        "holdings",
        pa.table({"holding": np.arange(len(held)), "item": codes[held, 0], "bought": bought[held]}),
    )

    order = order_by(periods.cases, found.clock[found.anchors])
    order = order[periods.cases[order] != LEFT_OUT]
    anchors = found.anchors[order]
    cases = {
        "case_no": np.arange(len(order), dtype=np.int32),
        "case_id": _labels(timeline.names["case"], timeline.case[anchors]),
        "period": periods.cases[order],
        "person": timeline.person[anchors],
        "session": timeline.session[anchors],
        "time": _timestamps(timeline, anchors),
        "modality": _modality(timeline, found.history.take(order)),
        "start": found.history.starts[order],
        "stop": found.history.stops[order],
        "held_start": holdings.starts[order],
        "held_stop": holdings.stops[order],
    }
    write_table(db, "cases", pa.table(cases))
    numbers = np.full(len(found.targets), -1, dtype=np.int32)
    numbers[order] = cases["case_no"]
    owners, rows = found.targets.flat()
    targets = {"case_no": numbers[owners], "item": codes[rows, 0], "repeat": holdings.repeats}
    db.register("found_targets", pa.table(targets))
    _derive_tables(db)


def _labels(names: pa.Array, codes: Array) -> pa.Array:
    return names.take(pa.array(codes, mask=(codes < 0) | (codes >= len(names))))


def _modality(timeline: Timeline, history: Ragged) -> pa.Array:
    calls_before = np.append(0, np.cumsum(timeline.is_call[history.values]))
    calls = calls_before[history.stops] - calls_before[history.starts]
    kinds = (calls < history.lengths) + 2 * (calls > 0) - 1
    return _labels(pa.array(["web only", "calls only", "both"]), kinds)


def _timestamps(timeline: Timeline, rows: Array) -> pa.Array:
    unknown = np.full(len(rows), not timeline.timed)
    return pa.array(timeline.time[rows], pa.timestamp("us"), mask=unknown)


def _write_names(db: DuckDBPyConnection, timeline: Timeline) -> None:
    names = timeline.names
    for table, code, label, field in (
        ("people", "person", "user_id", "user"),
        ("sentences", "text", "sentence", "text"),
    ):
        numbers = np.arange(len(names[field]), dtype=np.int32)
        write_table(db, table, pa.table({code: numbers, label: names[field]}))
    owner = np.full(len(names["session"]) + 1, -1, dtype=np.int32)
    owner[timeline.session] = timeline.person
    used = np.flatnonzero(owner[:-1] >= 0).astype(np.int32)
    sessions = {"session": used, "session_id": names["session"].take(used), "person": owner[used]}
    write_table(db, "sessions", pa.table(sessions))


def _derive_tables(db: DuckDBPyConnection) -> None:
    attributes = profile_columns(db, "coalesce(cases.time, current_date::TIMESTAMP)")
    db.execute(
        f"""CREATE TABLE targets AS
            SELECT case_no, item, bool_or(repeat) AS repeat FROM found_targets
            WHERE case_no >= 0 GROUP BY ALL ORDER BY ALL;

            CREATE TABLE allowed AS
            SELECT DISTINCT case_no, item
            FROM source_eligible JOIN cases USING (case_id) JOIN catalogue USING (item_id)
            ORDER BY ALL;

            CREATE TABLE profiles AS
            SELECT cases.case_no {select_list(attributes)}
            FROM cases LEFT JOIN people ON people.person = cases.person
            LEFT JOIN users ON users.user_id = people.user_id ORDER BY cases.case_no;

            CREATE VIEW events AS
            SELECT event, log.person, log.session, user_id, session_id, item_id,
                   actions.term AS action, sections.term AS section, objects.term AS object,
                   CASE WHEN is_call THEN 'call' ELSE 'web' END AS channel, sentence AS text,
                   time, bought, period
            FROM log LEFT JOIN people ON people.person = log.person
            LEFT JOIN sessions ON sessions.session = log.session
            LEFT JOIN catalogue ON catalogue.item = log.item
            LEFT JOIN sentences ON sentences.text = log.text
            LEFT JOIN terms actions ON actions.field = 'action' AND actions.code = log.action
            LEFT JOIN terms sections ON sections.field = 'section' AND sections.code = log.section
            LEFT JOIN terms objects ON objects.field = 'object' AND objects.code = log.object;

            DROP TABLE source_events; DROP TABLE source_eligible"""
    )
    db.unregister("found_targets")
