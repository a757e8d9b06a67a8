"""The data check: what in the imported tables could mislead, in plain words."""

import math
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from recsys_core.memory import batch_size
from recsys_core.messages import Option, counted
from recsys_core.store.sql import scalar

BOT_EVENTS = 1_000  # in a day or in a session
IDLE_MINUTES = 30  # the pause that ends a session that has no id


class Finding(NamedTuple):
    topic: str
    text: str
    concern: bool = False  # worth a look before the figures are trusted


def share(part: int, whole: int) -> str:
    """A percentage that shows 0% and 100% only where they are exact."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(part / whole, 0.001), 0.999):.1%}"


def check_sources(db: DuckDBPyConnection) -> list[Finding]:
    """Run it on the canonical tables, before cases are made of them."""
    is_log = scalar(db, "SELECT true FROM source_events LIMIT 1")
    tables = ["source_events"] if is_log else ["typed_recommendations", "typed_outcomes"]
    findings, noun = [], "events" if is_log else "logged rows"
    counts = {thing: _counts(tables, f"{thing}_id") for thing in ("user", "item")}
    if is_log:  # the search for bots needs them too
        db.execute(f"CREATE OR REPLACE TEMP TABLE user_counts AS {counts['user']}")
        counts["user"] = "FROM user_counts"
    if rows := sum(scalar(db, f"SELECT count(*) FROM {table}") for table in tables):
        findings += [f for thing, query in counts.items() for f in _joins(db, query, noun, thing)]
    if any(
        scalar(db, f"SELECT bool_or(split = 'test') FROM {t}") for t in ("source_events", "edges")
    ):
        findings.append(Finding("Split", "The files themselves say which rows are for testing."))
    return findings + (_repeats(db, rows) + _bots(db, rows) if is_log else [])


def _counts(tables: list[str], column: str) -> str:
    return " UNION ALL ".join(
        f"SELECT id::VARCHAR AS {column}, n FROM (SELECT {column} AS id, count(*) AS n "
        f"FROM {table} GROUP BY 1)"
        for table in tables
    )


def _joins(db: DuckDBPyConnection, counts: str, noun: str, thing: str) -> list[Finding]:
    column, one = f"{thing}_id", "a user" if thing == "user" else "an item"
    listed = scalar(db, f"SELECT min({column}) FROM {thing}s")
    if listed is None:
        return []
    rows, joined, stranger = db.execute(
        f"""SELECT coalesce(sum(n), 0), coalesce(sum(n) FILTER (known.{column} NOTNULL), 0),
                   min(own.{column}) FILTER (known.{column} IS NULL)
            FROM ({counts}) AS own LEFT JOIN {thing}s AS known ON own.{column} = known.{column}
            WHERE own.{column} IS NOT NULL"""
    ).fetchall()[0]
    text = f"{share(joined, rows)} of the {noun} that name {one} join to the {thing}s table."
    if not rows:
        text = f"None of the {noun} names {one}, so the {thing}s table is not used."
    elif joined < rows / 10:
        text += f" Are the ids of one kind? Compare {stranger!r} with the table's {listed!r}."
    elif joined < rows and thing == "user":
        text += " An audit counts the other users as the group unknown."
    return [Finding(f"{thing.capitalize()}s", text, joined <= rows / 2)]


def _repeats(db: DuckDBPyConnection, events: int) -> list[Finding]:
    if not scalar(db, "SELECT count(time) + count(position) FROM source_events"):
        text = "There are no times or positions, so the order of the file is the order of events."
        return [Finding("Order", text)]
    moment = "user_id, session_id, time, position"
    ties = _repeated(db, moment, events)
    content = "item_id, action, section, object, text, case_id"
    repeats = ties and _repeated(db, f"{moment}, {content}", events)
    tied = (
        f"{counted(ties, 'event')} ({share(ties, events)}) share their time with an earlier one of "
        "the same session or user. None is in the history of another."
    )
    repeated = (
        f"{counted(repeats, 'row')} ({share(repeats, events)}) repeat another. They are kept."
    )
    return [
        Finding("Ties", tied if ties else "No two events of a session tie.", ties > events / 10),
        Finding(
            "Duplicates", repeated if repeats else "No row is repeated.", repeats > events / 100
        ),
    ]


def _repeated(db: DuckDBPyConnection, columns: str, events: int) -> int:
    """The events that equal another in `columns`. Sorting is twice as fast as count(DISTINCT)."""
    passes, repeated = math.ceil(events / batch_size(10, most=events)), 0
    for nth in range(passes):
        query = f"SELECT hash({columns}) AS h FROM source_events"
        query += f" WHERE h % {passes} = {nth}" * (passes > 1)
        hashes, count = np.empty(events, np.uint64), 0  # only what is filled takes memory
        for batch in db.sql(query).to_arrow_reader(2**17):
            hashes[count : (count := count + len(batch))] = batch["h"].to_numpy()
        (hashes := hashes[:count]).sort()
        repeated += int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    return repeated


def _bots(db: DuckDBPyConnection, events: int) -> list[Finding]:
    bots, theirs, example = db.execute(
        f"""WITH named AS NOT MATERIALIZED (
                SELECT coalesce(user_id, session_id) AS who, session_id, time FROM source_events),
            counts(who, n) AS (
                FROM user_counts
                UNION ALL SELECT session_id, 1 FROM source_events WHERE user_id IS NULL),
            suspects AS (
                SELECT who FROM named
                WHERE who IN (SELECT who FROM counts GROUP BY who HAVING sum(n) >= {BOT_EVENTS})
                GROUP BY GROUPING SETS ((who, session_id), (who, time::DATE))
                HAVING count(*) >= {BOT_EVENTS}),
            heavy AS (
                SELECT *, session_id IS NULL AND time - lag(time) OVER in_order
                          > INTERVAL {IDLE_MINUTES} MINUTES AS is_after_pause
                FROM named WHERE who IN (FROM suspects)
                WINDOW in_order AS (PARTITION BY who, session_id ORDER BY time)),
            numbered AS (
                SELECT *, count(*) FILTER (is_after_pause)
                          OVER (PARTITION BY who, session_id ORDER BY time) AS pauses
                FROM heavy),
            busy AS (
                SELECT who FROM numbered
                QUALIFY count(*) OVER (PARTITION BY who, session_id, pauses) >= {BOT_EVENTS}
                     OR count(time) OVER (PARTITION BY who, time::DATE) >= {BOT_EVENTS})
            SELECT count(*), sum(n), arg_max(who, n)
            FROM (SELECT who, count(*) AS n FROM busy GROUP BY who)"""
    ).fetchall()[0]
    busy = f"{BOT_EVENTS:,} events or more in one day or session"
    if not bots:
        return [Finding("Bots", f"Nobody has {busy}.")]
    text = (
        f"{counted(bots, 'id')} with {busy} made {share(theirs, events)} of the events. The "
        f"busiest is {example!r}. If it stands for no user, give {Option('missing', example)}. "
        "Remove a bot's rows from the file."
    )
    return [Finding("Bots", text, True)]
