"""An import's `source_events`, written only once where that can be.

Most logs are kept as they are read. So they go straight to the source's file, and `source_events`
is a view of that. It becomes a table when a row has to change.
"""

from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.store.sources import source_file, source_rows, write_rows
from recsys_core.store.sql import is_view, quoted, scalar
from recsys_core.store.tables import SOURCE_TABLES, declared_columns

EVENTS = "source_events"
_COLUMNS = declared_columns(EVENTS)


def start_events(db: DuckDBPyConnection) -> None:
    """An empty table. Events are dropped once they are cases, so it stays out of the file."""
    drop_events(db)
    db.execute(f"CREATE TEMP TABLE {EVENTS} ({SOURCE_TABLES[EVENTS]})")


def keep_events(db: DuckDBPyConnection, part: Path, rows: str, values: dict[str, str]) -> int:
    """Make SQL `values` of `rows` all the events, in the source at `part`. Gives their count."""
    filled = [name for name in _COLUMNS if values.get(name, "NULL") != "NULL"]
    columns = (f"({values[name]})::{_COLUMNS[name]} AS {quoted(name)}" for name in filled)
    count = write_rows(db, f"SELECT {', '.join(columns)} FROM {rows}", source_file(part, EVENTS))
    drop_events(db)
    db.execute(f"CREATE TEMP VIEW {EVENTS} AS FROM {source_rows(db, part, EVENTS)}")
    return count


def are_events_kept(db: DuckDBPyConnection) -> bool:
    return is_view(db, EVENTS)


def make_events_editable(db: DuckDBPyConnection) -> None:
    if are_events_kept(db):
        _replace_events(db, f"FROM {EVENTS}")


def delete_events(db: DuckDBPyConnection, where: str) -> int:
    if not scalar(db, f"SELECT true FROM {EVENTS} WHERE {where} LIMIT 1"):
        return 0
    make_events_editable(db)
    return int(scalar(db, f"DELETE FROM {EVENTS} WHERE {where}"))


def set_in_events(db: DuckDBPyConnection, column: str, value: str, joined: str = "") -> None:
    """Give every event SQL `value`, which may read a table `joined` to them, such as `t ON …`.

    An UPDATE would hold each changed text in memory, with no way to spill it.
    """
    query = f"SELECT {EVENTS}.* REPLACE ({value} AS {column}) FROM {EVENTS}"
    if joined:  # which loses the rows' order
        order = "row" if are_events_kept(db) else "rowid"
        query += f" LEFT JOIN {joined} ORDER BY {EVENTS}.{order}"
    _replace_events(db, query)


def drop_events(db: DuckDBPyConnection) -> None:
    db.execute(f"DROP {'VIEW' if are_events_kept(db) else 'TABLE'} {EVENTS}")


def _replace_events(db: DuckDBPyConnection, query: str) -> None:
    db.execute(f"CREATE TEMP TABLE next_events AS {query}")
    drop_events(db)
    db.execute(f"ALTER TABLE next_events RENAME TO {EVENTS}")
