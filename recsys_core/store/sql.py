"""Small helpers for writing SQL that holds users' text."""

from collections.abc import Iterable, Mapping
from typing import Any

from duckdb import DuckDBPyConnection


def quoted(identifier: str) -> str:
    """A column name from a user's file, made safe to put in SQL."""
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Text made safe to put in SQL."""
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def translated(value: str, changes: Mapping[str, str | None], otherwise: str) -> str:
    """SQL for what a few `changes` make of the SQL `value`, which is text."""

    def exact(text: str | None) -> str:
        return "NULL" if text is None else " || chr(0) || ".join(map(literal, text.split("\0")))

    cases = " ".join(f"WHEN {exact(old)} THEN {exact(new)}" for old, new in changes.items())
    return f"(CASE {value} {cases} ELSE {otherwise} END)" if cases else otherwise


def scalar(db: DuckDBPyConnection, query: str) -> Any:
    """The first value that a query returns, or None if it returns no row."""
    rows = db.execute(query).fetchall()  # a result left half read blocks the connection
    return rows[0][0] if rows else None


def is_view(db: DuckDBPyConnection, name: str) -> bool:
    return bool(scalar(db, f"SELECT true FROM duckdb_views() WHERE view_name = {literal(name)}"))
