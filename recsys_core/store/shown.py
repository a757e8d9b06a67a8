"""The rows of `recommendations`, the longest table of a log of lists, stored no wider than needed.

Ids that are all whole numbers are stored as numbers, and an empty column is left out. Queries see
the canonical columns all the same. One that goes over every row reads `TYPED`, which is quicker.
"""

from duckdb import DuckDBPyConnection

from recsys_core.store.sql import is_view, quoted, scalar
from recsys_core.store.tables import declared_columns

TYPED = "typed_recommendations"  # has every column, but an id or a rank may be an integer
_CANONICAL = declared_columns("recommendations")
_NARROWEST = {"user_id": "BIGINT", "case_id": "BIGINT", "item_id": "BIGINT", "rank": "INTEGER"}


def canonical(rows: str) -> str:
    """A query for the stored rows of the query `rows`, with every column in its usual type."""
    return _at_least(_CANONICAL, rows)


def typed(rows: str) -> str:
    """Likewise, as `TYPED` has them."""
    return _at_least(_CANONICAL | _NARROWEST, rows)


def narrowed(db: DuckDBPyConnection, rows: str, columns: dict[str, str]) -> dict[str, str]:
    """By name, SQL for each of `columns` that has a value in `rows`, as an integer if it can be."""
    found = {}
    for name, usual in _CANONICAL.items():
        value, kind = columns.get(name), _NARROWEST.get(name)
        if value and _any(db, rows, f"{value} NOTNULL"):
            is_narrow = kind and not _any(db, rows, _changes(db, rows, value, kind))
            found[name] = f"({value})::{kind if is_narrow else usual}"
    return found


def store_shown(db: DuckDBPyConnection, rows: str, columns: dict[str, str]) -> None:
    """Fill an import's `recommendations` from SQL for its `columns`. It can then only be read."""
    columns = {"item_id": "NULL::BIGINT"} | narrowed(db, rows, columns)
    selected = ", ".join(f"{columns[name]} AS {name}" for name in _CANONICAL if name in columns)
    table = stored_table(db)
    db.execute(
        f"""CREATE OR REPLACE TABLE {table} AS SELECT {selected} FROM {rows};
            CREATE TEMP VIEW recommendations AS {canonical(f"FROM {table}")};
            CREATE TEMP VIEW {TYPED} AS {typed(f"FROM {table}")}"""
    )


def make_editable(db: DuckDBPyConnection) -> None:
    """Turn an import's `recommendations` into a plain canonical table, before rows are changed."""
    if typed_rows(db) == TYPED:
        db.execute(
            f"""DROP VIEW temp.{TYPED}; DROP VIEW temp.recommendations;
                CREATE OR REPLACE TABLE recommendations AS {canonical("FROM recommendations")}"""
        )


def stored_table(db: DuckDBPyConnection) -> str:
    """The name of the import's table itself, which the view of the same name hides."""
    return f"{quoted(scalar(db, 'SELECT current_database()'))}.main.recommendations"


def typed_rows(db: DuckDBPyConnection) -> str:
    """`TYPED`, or else the table, which is all that there is of edited rows."""
    return TYPED if is_view(db, TYPED) else "recommendations"


def with_typed_ids(db: DuckDBPyConnection, rows: str, *ids: str) -> str:
    """Those of `rows` that can join to `TYPED` by these text columns, with them in its types."""
    kinds = dict(zip(ids, db.sql(f"SELECT {', '.join(ids)} FROM {TYPED}").types, strict=True))
    cast = ", ".join(f"TRY_CAST({name} AS {kind}) AS {name}" for name, kind in kinds.items())
    changed = " OR ".join(_changes(db, rows, name, str(kind)) for name, kind in kinds.items())
    return f"(SELECT * REPLACE ({cast}) FROM (FROM {rows} WHERE NOT ({changed})))"


def _at_least(types: dict[str, str], rows: str) -> str:
    """A union takes the wider of two types, and fills a missing column."""
    columns = ", ".join(f"NULL::{kind} AS {name}" for name, kind in types.items())
    return f"(SELECT {columns} WHERE false) UNION ALL BY NAME ({rows})"


def _changes(db: DuckDBPyConnection, rows: str, value: str, kind: str) -> str:
    """The condition that `value` is another once it is of that type, as `007` is as a number."""
    own = str(db.sql(f"SELECT {value} FROM {rows}").types[0])
    return (
        "false" if own == kind else f"TRY_CAST({value} AS {kind})::{own} IS DISTINCT FROM {value}"
    )


def _any(db: DuckDBPyConnection, rows: str, condition: str) -> bool:
    return bool(scalar(db, f"SELECT true FROM {rows} WHERE {condition} LIMIT 1"))
