"""`recommendations` and `outcomes`, which are stored once, in their sources, and narrowly.

Ids that are all whole numbers are stored as numbers, and an empty column is left out. Queries see
the canonical columns all the same. One that goes over every row reads the `typed_` view instead,
which has every column too, but in which an id or a rank may be an integer.
"""

from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.store.manifest import SourceEntry
from recsys_core.store.sources import source_file, source_rows, write_rows
from recsys_core.store.sql import is_view, literals, scalar
from recsys_core.store.tables import LIST_TABLES, declared_columns

_NARROWEST = {"user_id": "BIGINT", "case_id": "BIGINT", "item_id": "BIGINT", "rank": "INTEGER"}


def canonical(table: str, rows: str) -> str:
    """A query for the stored rows of the query `rows`, with every column in its usual type."""
    return _at_least(declared_columns(table), rows)


def typed(table: str, rows: str) -> str:
    """Likewise, as the `typed_` view has them."""
    return _at_least({c: _NARROWEST.get(c, k) for c, k in declared_columns(table).items()}, rows)


def list_views(parts: Path, sources: Sequence[SourceEntry]) -> dict[str, str]:
    """By name, a query for each view. With no sources, as in format 1, a part has the tables."""
    if not sources:
        return {f"typed_{table}": f"FROM {table}" for table in LIST_TABLES}
    views: dict[str, str] = {}
    for table in LIST_TABLES:
        files = [str(source_file(parts / s.part, table)) for s in sources if table in s.sha256]
        scan = f"read_parquet([{literals(files)}], hive_partitioning = false, union_by_name = true)"
        views |= _views(table, f"FROM {scan}" if files else "SELECT 0 AS row WHERE false")
    return views


def keep_lists(
    db: DuckDBPyConnection, part: Path | None, table: str, rows: str, columns: dict[str, str]
) -> int:
    """Make SQL `columns` of `rows` all of an import's `table`, and count them.

    Given the source's `part`, they go straight there, and can then only be read.
    """
    if not (part and _any(db, rows, "true")):
        fill = f"INSERT INTO {table} BY NAME SELECT {_selection(columns)} FROM {rows}"
        return int(scalar(db, f"DELETE FROM {table}; {fill}"))
    query = f"SELECT {_selection(narrowed(db, table, rows, columns))} FROM {rows}"
    count = write_rows(db, query, source_file(part, table))
    view_lists(db, table, f"FROM {source_rows(db, part, table)}")
    return count


def keep_edited_lists(db: DuckDBPyConnection, part: Path) -> None:
    for table in (each for each in LIST_TABLES if not is_view(db, each)):
        source_file(part, table).unlink(missing_ok=True)
        if _any(db, table, "true"):
            keep_lists(db, part, table, table, {name: name for name in declared_columns(table)})


def view_lists(db: DuckDBPyConnection, table: str, rows: str) -> None:
    """Put a query for stored rows in the place of an import's `table`."""
    views = (f"CREATE OR REPLACE TEMP VIEW {n} AS {q}" for n, q in _views(table, rows).items())
    db.execute(";".join([f"DROP TABLE {table}", *views]))


def make_editable(db: DuckDBPyConnection) -> None:
    """Turn an import's lists into plain canonical tables, before rows are changed."""
    for table in (each for each in LIST_TABLES if is_view(db, each)):
        db.execute(
            f"""CREATE TEMP TABLE editable AS FROM {table};
                DROP VIEW {table}; ALTER TABLE editable RENAME TO {table};
                CREATE OR REPLACE TEMP VIEW typed_{table} AS FROM {table}"""
        )


def narrowed(
    db: DuckDBPyConnection, table: str, rows: str, columns: dict[str, str]
) -> dict[str, str]:
    """By name, SQL for each of `columns` that has a value in `rows`, as an integer if it can be."""
    found = {}
    for name, usual in declared_columns(table).items():
        value, kind = columns.get(name), _NARROWEST.get(name)
        if value and _any(db, rows, f"{value} NOTNULL"):
            changes = kind and _changes(db, rows, value, kind)
            is_narrow = changes and (changes == "false" or not _any(db, rows, changes))
            found[name] = f"({value})::{kind if is_narrow else usual}"
    return found


def item_codes(db: DuckDBPyConnection, rows: str) -> str:
    """SQL for the catalogue's `item` and `item_id`, with the latter in the type of `rows`' own."""
    kind = str(db.sql(f"SELECT item_id FROM {rows}").types[0])
    return f"""(SELECT item, TRY_CAST(item_id AS {kind}) AS item_id FROM catalogue
                WHERE NOT ({_changes(db, "catalogue", "catalogue.item_id", kind)}))"""


def _views(table: str, rows: str) -> dict[str, str]:
    return {table: canonical(table, rows), f"typed_{table}": typed(table, rows)}


def _at_least(types: dict[str, str], rows: str) -> str:
    """A union takes the wider of two types, and fills a missing column."""
    columns = ", ".join(f"NULL::{kind} AS {name}" for name, kind in types.items())
    return f"(SELECT {columns} WHERE false) UNION ALL BY NAME ({rows})"


def _selection(columns: dict[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in columns.items())


def _changes(db: DuckDBPyConnection, rows: str, value: str, kind: str) -> str:
    """The condition that `value` is another once it is of that type, as `007` is as a number."""
    own = str(db.sql(f"SELECT {value} FROM {rows}").types[0])
    return (
        "false" if own == kind else f"TRY_CAST({value} AS {kind})::{own} IS DISTINCT FROM {value}"
    )


def _any(db: DuckDBPyConnection, rows: str, condition: str) -> bool:
    return bool(scalar(db, f"SELECT true FROM {rows} WHERE {condition} LIMIT 1"))
