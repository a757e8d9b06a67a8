"""One query per table, over however many parts hold its rows."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from recsys_core.errors import ReclensError
from recsys_core.store.sql import literal, quoted
from recsys_core.store.tables import LOG_DEFAULTS, PARTITION_TABLES, declared_columns

TABLES_FILE = "tables.duckdb"
_OF_CASES = ("cases", "targets", "allowed", "profiles", "runs")
# How an update supersedes earlier rows: by table, the update's own table that has their keys.
# Earlier holdings and sentences stay, since only rows that are superseded lead to them.
_SUPERSEDED_BY = {
    **dict.fromkeys(("log", "people", "sessions"), ("superseded_people", ["person"])),
    **dict.fromkeys(_OF_CASES, ("superseded_cases", ["case_no"])),
    "requests": ("requests", ["user_id", "case_id"]),
    "users": ("users", ["user_id"]),
}


def attach(db: DuckDBPyConnection, folder: Path, part: str) -> None:
    file = literal(folder / part / TABLES_FILE)
    cursor = db.cursor()
    # IF NOT EXISTS can spin for ever once another connection with the same file has been closed.
    if cursor.execute("FROM duckdb_databases() WHERE database_name = ?", [part]).fetchall():
        return
    try:
        cursor.execute(f"ATTACH {file} AS {quoted(part)} (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        raise ReclensError(
            f"The workspace's part {part} is missing or damaged. "
            f"Import or train again to replace it. ({error})"
        ) from error


def stored_tables(db: DuckDBPyConnection, part: str) -> dict[str, list[str]]:
    """An attached part's tables, with their columns. Its views are ignored: they are code."""
    rows = db.execute(
        """SELECT table_name, list(column_name ORDER BY column_index)
           FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
           WHERE database_name = ? GROUP BY table_name ORDER BY table_name""",
        [part],
    )
    return dict(rows.fetchall())


def union_queries(db: DuckDBPyConnection, parts: Sequence[str]) -> dict[str, str]:
    """By table, a query for its rows in all of these attached parts."""
    stored, selects = {part: stored_tables(db, part) for part in parts}, defaultdict(list)
    for updates, alike in groupby(parts, later_updates(stored).get):
        own = defaultdict(list)
        for part in alike:
            for table, columns in stored[part].items():
                selection = _selection(table, columns)
                own[table].append(f"SELECT {selection} FROM {quoted(part)}.{quoted(table)}")
        for table, each in own.items():
            if rows := current_rows(table, " UNION ALL BY NAME ".join(each), updates or []):
                selects[table].append(rows)
    for table in PARTITION_TABLES.keys() - selects.keys():
        selects[table].append(f"SELECT {_selection(table, [])} WHERE false")
    return {table: " UNION ALL BY NAME ".join(each) for table, each in selects.items()}


def later_updates(stored: Mapping[str, Container[str]]) -> dict[str, list[str]]:
    """From the tables of each part, oldest first: the updates that come after each."""
    parts = list(stored)
    return {
        part: [later for later in parts[nth:] if "superseded_people" in stored[later]]
        for nth, part in enumerate(parts, 1)
    }


def current_rows(table: str, query: str, updates: Sequence[str]) -> str | None:
    """Those of a query's rows that no later update supersedes. None if it has the table anew."""
    if not updates or table not in _SUPERSEDED_BY:
        return query if not updates or table in PARTITION_TABLES else None
    source, keys = _SUPERSEDED_BY[table]
    later = " UNION ALL ".join(
        f"SELECT {', '.join(keys)} FROM {quoted(u)}.{source}" for u in updates
    )
    same = f"own.{keys[0]} = later.{keys[0]}"
    if len(keys) > 1:  # either may be missing
        same = " AND ".join(f"own.{k} IS NOT DISTINCT FROM later.{k}" for k in keys)
    return f"SELECT own.* FROM ({query}) own ANTI JOIN ({later}) later ON {same}"


def _selection(table: str, present: Sequence[str]) -> str:
    """All of a table's columns, from a part that has only those `present`."""
    declared = declared_columns(table) if table in PARTITION_TABLES else {}
    defaults = LOG_DEFAULTS if table == "log" else {}
    absent = {
        name: f"({defaults.get(name, 'NULL')})::{kind} AS {quoted(name)}"
        for name, kind in declared.items()
        if name not in present
    }
    if absent.keys() & defaults.keys():  # in their places, which the fingerprint depends on
        return ", ".join(absent.get(name, name) for name in declared)
    return ", ".join([*["*"] * bool(present), *absent.values()])
