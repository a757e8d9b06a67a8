"""Small helpers for writing SQL about users' files."""

from collections.abc import Iterable
from typing import Any

from duckdb import DuckDBPyConnection


def literal(text: str) -> str:
    """Text made safe to put in SQL."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def scalar(db: DuckDBPyConnection, query: str) -> Any:
    """The first value that a query returns, or None if it returns no row."""
    rows = db.execute(query).fetchall()  # a result left half read blocks the connection
    return rows[0][0] if rows else None
