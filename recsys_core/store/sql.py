"""Small helpers for writing SQL that holds users' text."""

from collections.abc import Iterable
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


def scalar(db: DuckDBPyConnection, query: str) -> Any:
    """The first value that a query returns, or None if it returns no row."""
    rows = db.execute(query).fetchall()  # a result left half read blocks the connection
    return rows[0][0] if rows else None


def is_view(db: DuckDBPyConnection, name: str) -> bool:
    return bool(scalar(db, f"SELECT true FROM duckdb_views() WHERE view_name = {literal(name)}"))
