"""Adding newly read rows to those that a workspace keeps. A row that is there counts once."""

from collections.abc import Callable, Mapping

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.labels import merge_spellings
from recsys_core.ingest.users import merge_user_spellings
from recsys_core.messages import counted, listed
from recsys_core.store.kept_rows import KEYS, KeptRows
from recsys_core.store.shown import view_lists
from recsys_core.store.source_events import EVENTS, set_in_events, start_events
from recsys_core.store.sql import literal, literals, quoted, scalar
from recsys_core.store.tables import LIST_TABLES, SOURCE_TABLES

_NOUNS = {"source_events": "event", "recommendations": "shown item", "outcomes": "choice"}
_OF_REQUESTS = ("recommendations", "outcomes", "requests")
# Ingest names a session or a request that has no id after its row.
_UNNAMED_SESSION = "user_id IS NULL AND session_id = 'anonymous-' || row"
_UNNAMED_REQUEST = r"user_id IS NULL AND case_id SIMILAR TO 'row \d+( of import \d+)?'"


def check_fields(first: Mapping[str, list[str]], now: Mapping[str, list[str]]) -> None:
    """Each maps a kind of file to the fields and attributes that were read from it."""
    was, given = (sorted(each.keys() & {"impressions", "recommendations"}) for each in (first, now))
    if was and given and was != given:  # the two differ in what a request is, and in its clicks
        raise InputError(
            f"The lists here were imported as {was[0]}, so new ones cannot be read as {given[0]}. "
            f"Give the file as {was[0]}."
        )
    for role in first.keys() & now.keys():
        lost, gained = set(first[role]) - set(now[role]), set(now[role]) - set(first[role])
        changes = [f"lack {listed(sorted(lost))}"] * bool(lost)
        changes += [f"have {listed(sorted(gained))} as well"] * bool(gained)
        if changes:
            raise InputError(
                f"The new {role} {' and '.join(changes)}, unlike those of the first import. "
                "If a column was renamed, name it with `map=`. "
                "To change the columns, import everything again with `replace=True`."
            )


def drop_forgotten(db: DuckDBPyConnection, is_forgotten: str, log: ImportLog) -> None:
    """`is_forgotten` is SQL with a `{}` for a user's id."""
    theirs, dropped = is_forgotten.format("user_id"), 0
    for table, key in (("source_events", "session_id"), ("outcomes", "case_id")):
        owners = table if table == "source_events" else "recommendations"
        dropped += scalar(
            db,
            f"""DELETE FROM {table}
                WHERE user_id IS NULL AND {key} IN (SELECT {key} FROM {owners} WHERE {theirs})""",
        )
    for table, columns in SOURCE_TABLES.items():
        if "user_id" in columns:
            dropped += scalar(db, f"DELETE FROM {table} WHERE {theirs}")
    ends = (f"{e}_type = 'user' AND {is_forgotten.format(f'{e}_id')}" for e in ("source", "target"))
    dropped += scalar(db, f"DELETE FROM edges WHERE {' OR '.join(ends)}")
    if dropped:
        log.note("dropped", f"{counted(dropped, 'row')} of people who were forgotten.")


def match_spellings(
    db: DuckDBPyConnection, kept: KeptRows, labels: Mapping[str, list[str]], log: ImportLog
) -> None:
    """Spell the new rows' labels as the workspace does: by column, `labels` has its own."""
    for column, own in labels.items():
        table = "recommendations" if column == "model" else "source_events"
        if own and _count(db, table):
            merge_spellings(db, log, table, column, settled=f"SELECT unnest([{literals(own)}])")
    for table in filter(lambda table: _count(db, table), KEYS):
        _match_types(db, table, kept.rows(table))
    if _count(db, "users"):
        merge_user_spellings(db, log, "users", kept.rows("users"))


def drop_kept_rows(db: DuckDBPyConnection, kept: KeptRows, nth_import: int, log: ImportLog) -> None:
    """Leave only what is new, numbered on from the kept rows."""
    before = {table: _count(db, table) for table in _NOUNS}
    _drop_kept_unnamed_requests(db, kept, nth_import)
    if _count(db, "source_events WHERE event_id NOTNULL"):
        sent = kept.rows("source_events", event_id="SELECT event_id FROM source_events")
        db.execute(f"DELETE FROM source_events WHERE event_id IN (SELECT event_id FROM {sent})")
    for table in SOURCE_TABLES:
        if _count(db, table):
            (_drop_unchanged_keys if table in KEYS else _drop_equal_rows)(db, table, kept)
    for table, noun in _NOUNS.items():
        first = max(kept.next_rows(table), default=0)
        renamed = (
            f", session_id = if({_UNNAMED_SESSION}, 'anonymous-' || (row + {first}), session_id)"
        )
        left = scalar(db, f"UPDATE {table} SET row = row + {first} {renamed * (noun == 'event')}")
        if known := before[table] - left:
            log.note("dropped", f"Already in the workspace: {counted(known, noun)}.")
        if left:
            log.note("read", f"Added: {counted(left, noun)}.")


def load_kept_rows(
    db: DuckDBPyConnection, kept: KeptRows, among: Callable[[str], Mapping[str, str]]
) -> None:
    """Fill the canonical tables as one import would have, each with the rows `among` some."""
    start_events(db)
    for table in SOURCE_TABLES:
        rows = kept.stored_rows(table, **among(table))
        if not kept.has(table):
            continue
        if table == EVENTS and not among(table):  # all of them are read where they are
            db.execute(f"DROP TABLE {table}; CREATE TEMP VIEW {table} AS FROM {rows}")
        elif table in LIST_TABLES:
            if among(table):
                db.execute(f"CREATE TEMP TABLE touched_{table} AS FROM {rows}")
            view_lists(db, table, f"FROM touched_{table}" if among(table) else f"FROM {rows}")
        elif table in ("users", "requests"):
            db.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {rows} ORDER BY 1")
        else:
            db.execute(f"INSERT INTO {table} BY NAME FROM {rows}")


def mark_test_rows(db: DuckDBPyConnection, kept: KeptRows, test_from: str | None) -> bool:
    """Whether the files marked their test rows. Appended rows from that period on are such too."""
    if not kept.has(EVENTS, "split", "= 'test'"):
        return False
    is_new = f"split IS NULL AND row >= {kept.next_rows(EVENTS)[0]}"
    is_test = f"{is_new} AND time >= {literal(test_from or 'infinity')}"
    set_in_events(db, "split", f"if({is_test}, 'test', split)")
    return True


def _count(db: DuckDBPyConnection, rows: str) -> int:
    return int(scalar(db, f"SELECT count(*) FROM {rows}"))


def _at_same_times(db: DuckDBPyConnection, table: str, kept: KeptRows) -> str:
    """The kept rows that may equal a new one. Parquet skips the stretches of other times."""
    if "time" not in db.sql(f"FROM {table}").columns or _count(db, f"{table} WHERE time IS NULL"):
        return kept.rows(table)
    return kept.rows(table, time=f"SELECT time FROM {table}")


def _drop_equal_rows(db: DuckDBPyConnection, table: str, kept: KeptRows) -> None:
    """Of three equal rows, two of which are kept already, one is new."""
    columns = {name: quoted(name) for name in db.sql(f"FROM {table}").columns if name != "row"}
    if table == "source_events":
        columns["session_id"] = f"if({_UNNAMED_SESSION}, NULL, session_id)"
    content = f"row({', '.join(columns.values())})"
    alike = f"""SELECT {content} AS content FROM {_at_same_times(db, table, kept)}
                WHERE hash(content) IN (SELECT hash({content}) FROM {table})"""
    counted_alike = f"SELECT content, count(*) AS times FROM ({alike}) GROUP BY content"
    db.execute(f"CREATE OR REPLACE TEMP TABLE alike AS {counted_alike}")
    if not _count(db, "alike"):
        return
    db.execute(
        f"""DELETE FROM {table} WHERE rowid IN (
                SELECT place FROM (
                    SELECT rowid AS place, {content} AS content,
                           row_number() OVER (PARTITION BY content ORDER BY rowid) AS nth
                    FROM {table})
                JOIN alike USING (content)
                WHERE nth <= times)"""
    )


def _drop_unchanged_keys(db: DuckDBPyConnection, table: str, kept: KeptRows) -> None:
    key, last = f"to_json([{', '.join(KEYS[table])}])", KEYS[table][-1]
    may_lack_key = _count(db, f"{table} WHERE {last} IS NULL")
    rows = kept.rows(table, **({} if may_lack_key else {last: f"SELECT {last} FROM {table}"}))
    both = f"""SELECT *, true AS is_new FROM {table} UNION ALL BY NAME
               SELECT *, false AS is_new FROM {rows}
               WHERE {key} IN (SELECT {key} FROM {table})"""
    changed = (
        f"SELECT * EXCLUDE (is_new) FROM ({both}) GROUP BY ALL HAVING min(is_new) = max(is_new)"
    )
    db.execute(f"DELETE FROM {table} WHERE {key} NOT IN (SELECT {key} FROM ({changed}))")


def _match_types(db: DuckDBPyConnection, table: str, rows: str) -> None:
    """A few rows may look like numbers where the whole column is text, but not the other way."""
    kept = {name: kind for name, kind, *_ in db.execute(f"DESCRIBE FROM {rows}").fetchall()}
    for name, kind, *_ in db.execute(f"DESCRIBE {table}").fetchall():
        if kept.get(name, kind) == kind:
            continue
        if kept[name] != "VARCHAR":
            example = scalar(db, f"SELECT max({quoted(name)}) FROM {table}")
            raise InputError(
                f"The new {table} have values such as {example!r} for {name}, which held "
                f"{'dates' if kept[name] == 'DATE' else 'numbers'} in the first import. "
                "Declare a code for unknown with `missing=`."
            )
        text = rf"regexp_replace({quoted(name)}::VARCHAR, '\.0$', '')"
        db.execute(f"ALTER TABLE {table} ALTER {quoted(name)} TYPE VARCHAR USING {text}")


def _drop_kept_unnamed_requests(db: DuckDBPyConnection, kept: KeptRows, nth_import: int) -> None:
    """They are known by their time and list, and named apart from those of earlier imports."""
    if not any(_count(db, f"{table} WHERE {_UNNAMED_REQUEST}") for table in _OF_REQUESTS):
        return
    if _count(db, f"recommendations WHERE {_UNNAMED_REQUEST} AND time IS NULL"):
        raise InputError(
            "The new lists have neither an id, a user nor a time, so there is no telling which "
            "are already in the workspace. Name such a column with `map=`."
        )

    def contents(table: str) -> str:
        return f"""(SELECT *, row_number() OVER (PARTITION BY content ORDER BY first) AS nth FROM (
                        SELECT case_id, min(row) AS first,
                               list((time, model, item_id, rank) ORDER BY row) AS content
                        FROM {table} WHERE {_UNNAMED_REQUEST} GROUP BY case_id))"""

    earlier = _at_same_times(db, "recommendations", kept)
    db.execute(
        f"""CREATE TEMP TABLE kept_unnamed AS SELECT case_id FROM {contents("recommendations")}
            SEMI JOIN {contents(earlier)} USING (content, nth)"""
    )
    for table in _OF_REQUESTS:
        db.execute(
            f"""DELETE FROM {table} WHERE user_id IS NULL AND case_id IN (FROM kept_unnamed);
                UPDATE {table} SET case_id = case_id || ' of import {nth_import}'
                WHERE {_UNNAMED_REQUEST}"""
        )
