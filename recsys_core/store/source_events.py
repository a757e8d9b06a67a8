"""An import's `source_events`, written only once where that can be.

Most logs are kept as they are read. So they go straight to the source's file, and `source_events`
is a view of that. A change is a view over that one, so the file is written again at most once.
"""

from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.store.sources import source_file, source_rows, write_rows
from recsys_core.store.sql import is_view, quoted, scalar
from recsys_core.store.tables import SOURCE_TABLES, declared_columns

EVENTS = "source_events"
_EARLIER = "earlier_events_"  # starts the name of each view under a change
# Parquet stores the values of an ENUM as text, and ten times as fast.
_TYPES = declared_columns(EVENTS) | {"channel": "ENUM('web', 'call')"}


def start_events(db: DuckDBPyConnection) -> None:
    """An empty table. Events are dropped once they are cases, so it stays out of the file."""
    drop_events(db)
    db.execute(f"CREATE TEMP TABLE {EVENTS} ({SOURCE_TABLES[EVENTS]})")


def keep_events(db: DuckDBPyConnection, part: Path, rows: str, values: dict[str, str]) -> int:
    """Make SQL `values` of `rows` all the events, in the source at `part`. Gives their count."""
    filled = [name for name in _TYPES if values.get(name, "NULL") != "NULL"]
    columns = (f"({values[name]})::{_TYPES[name]} AS {quoted(name)}" for name in filled)
    file = source_file(part, EVENTS)
    count = write_rows(db, f"SELECT {', '.join(columns)} FROM {rows}", file.with_suffix(".draft"))
    file.with_suffix(".draft").replace(file)
    drop_events(db)
    db.execute(f"CREATE TEMP VIEW {EVENTS} AS FROM {source_rows(db, part, EVENTS)}")
    return count


def keep_edited_events(db: DuckDBPyConnection, part: Path) -> None:
    """Bring the source's file up to date, if the events are a view of it."""
    if _earlier_views(db):
        keep_events(db, part, EVENTS, {name: name for name in _TYPES})


def are_events_kept(db: DuckDBPyConnection) -> bool:
    return is_view(db, EVENTS)


def make_events_editable(db: DuckDBPyConnection) -> None:
    if are_events_kept(db):
        _replace_events(db, f"FROM {EVENTS}")


def delete_events(db: DuckDBPyConnection, where: str) -> int:
    if not are_events_kept(db):
        return int(scalar(db, f"DELETE FROM {EVENTS} WHERE {where}"))
    if count := scalar(db, f"SELECT count(*) FROM {EVENTS} WHERE {where}"):
        _view_events(db, f"FROM {EVENTS} WHERE ({where}) IS NOT TRUE")
    return int(count)


def set_in_events(db: DuckDBPyConnection, column: str, value: str, joined: str = "") -> None:
    """Give every event SQL `value`, which may read a table `joined` to them, such as `t ON …`.

    An UPDATE would hold each changed text in memory, with no way to spill it.
    """
    query = f"SELECT {EVENTS}.* REPLACE ({value} AS {column}) FROM {EVENTS}"
    if joined:  # which loses the rows' order
        order = "row" if are_events_kept(db) else "rowid"
        query += f" LEFT JOIN {joined} ORDER BY {EVENTS}.{order}"
    (_view_events if are_events_kept(db) and not joined else _replace_events)(db, query)


def drop_events(db: DuckDBPyConnection) -> None:
    db.execute(f"DROP {'VIEW' if are_events_kept(db) else 'TABLE'} {EVENTS}")
    for view in _earlier_views(db):
        db.execute(f"DROP VIEW {view}")


def _earlier_views(db: DuckDBPyConnection) -> list[str]:
    query = f"SELECT view_name FROM duckdb_views() WHERE temporary AND view_name ^@ '{_EARLIER}'"
    return [name for (name,) in db.execute(query).fetchall()]


def _view_events(db: DuckDBPyConnection, query: str) -> None:
    earlier = f"{_EARLIER}{len(_earlier_views(db))}"
    db.execute(
        f"""ALTER VIEW {EVENTS} RENAME TO {earlier};
            CREATE TEMP VIEW {EVENTS} AS
            WITH {EVENTS} AS NOT MATERIALIZED (FROM {earlier}) {query}"""
    )


def _replace_events(db: DuckDBPyConnection, query: str) -> None:
    db.execute(f"CREATE TEMP TABLE next_events AS {query}")
    drop_events(db)
    db.execute(f"ALTER TABLE next_events RENAME TO {EVENTS}")
