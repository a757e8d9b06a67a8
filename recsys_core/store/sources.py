"""The rows that an import read, kept unchanged beside the cases that were built from them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.store.manifest import SourceEntry
from recsys_core.store.sql import literal, scalar
from recsys_core.store.tables import SOURCE_TABLES, declared_columns

# Half the time and half the size of the defaults, which build dictionaries of ids in vain.
_PARQUET = "FORMAT parquet, PARQUET_VERSION V2, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 64"


def write_source(db: DuckDBPyConnection, part: Path, queries: Mapping[str, str]) -> SourceEntry:
    """Store each query's rows under its table's name, beside the files that `part` has already."""
    for table, query in queries.items():
        source_file(part, table).unlink(missing_ok=True)
        if db.execute(f"FROM ({query}) LIMIT 1").fetchall():
            write_rows(db, query, source_file(part, table))
    checksums = {}
    for table in (each for each in SOURCE_TABLES if source_file(part, each).exists()):
        with source_file(part, table).open("rb") as stream:
            checksums[table] = hashlib.file_digest(stream, "sha256").hexdigest()
    return SourceEntry(part=part.name, sha256=checksums)


def write_rows(db: DuckDBPyConnection, query: str, file: Path) -> int:
    return int(scalar(db, f"COPY ({query}) TO {literal(file)} ({_PARQUET})"))


def source_rows(db: DuckDBPyConnection, part: Path, table: str) -> str:
    """SQL for one table of the source in `part`."""
    rows = f"read_parquet({literal(source_file(part, table))}, hive_partitioning = false)"
    return widened(db, table, rows)


def widened(db: DuckDBPyConnection, table: str, rows: str) -> str:
    """SQL for `rows` with all of the table's columns: a file of events may lack the empty ones."""
    if table != "source_events":
        return rows
    present = db.sql(f"FROM {rows}").columns
    declared = declared_columns(table).items()
    columns = (c if c in present else f"NULL::{kind} AS {c}" for c, kind in declared)
    return f"(SELECT {', '.join(columns)} FROM {rows})"


def source_file(part: Path, table: str) -> Path:
    return part / f"{table}.parquet"
