"""Writing rows to a file of the user's choice."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from uuid import uuid4

import duckdb
import pyarrow as pa

from recsys_core.errors import InputError
from recsys_core.store.database import connect
from recsys_core.store.reader import Reader

_FORMATS = {
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".jsonl": "FORMAT json",
    ".parquet": "FORMAT parquet",
}


def export(reader: Reader, queries: Sequence[str], file: str | os.PathLike[str]) -> int:
    """Each query's rows in turn. They are streamed, since a reader may not touch other files."""
    with reader.cursor() as cursor:
        schema = cursor.sql(queries[0]).limit(0).to_arrow_table().schema
        batches = (batch for query in queries for batch in cursor.sql(query).to_arrow_reader())
        return export_rows(pa.RecordBatchReader.from_batches(schema, batches), file)


def copy_options(file: str | os.PathLike[str]) -> str:
    """How to write the format that the name ends in. Any other name is refused."""
    path = Path(file)
    is_packed = path.suffix.lower() == ".gz"
    kind = Path(path.stem if is_packed else path.name).suffix.lower()
    if kind not in _FORMATS or (is_packed and kind == ".parquet"):
        raise InputError(f"{path.name} must end in {', '.join(_FORMATS)}, or .csv.gz.")
    return _FORMATS[kind] + (", COMPRESSION gzip" if is_packed else "")


def export_rows(rows: object, file: str | os.PathLike[str]) -> int:
    """Write Arrow rows in the format that the name ends in, and count them."""
    path, how = Path(file).expanduser().absolute(), copy_options(file)
    draft = path.with_name(f".{uuid4().hex}")
    try:
        with connect() as db:
            db.register("exported", rows)
            _execute_until_stopped(db, f"COPY exported TO ? ({how})", str(draft))
            ((count,),) = db.fetchall()
        draft.replace(path)
    except duckdb.IOException as error:
        cause = str(error).rpartition(": ")[2]
        raise InputError(f"{file} could not be written: {cause}.") from None
    finally:
        draft.unlink(missing_ok=True)
    return int(count)


def _execute_until_stopped(db: duckdb.DuckDBPyConnection, query: str, *values: object) -> None:
    """On a signal, `execute` alone waits for its threads, which may go on to the last row."""
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(db.execute, query, values)
            while not wait([running], timeout=0.2).done:
                pass  # on Windows, a wait without a limit would ignore Ctrl-C
        except BaseException:
            db.interrupt()
            raise
        running.result()
