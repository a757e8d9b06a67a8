"""The test cases and the training events as files, for a model that lives elsewhere."""

import os
from pathlib import Path
from uuid import uuid4

import duckdb

from recsys_core.cases.splits import TEST
from recsys_core.errors import InputError
from recsys_core.ingest.sql import literal
from recsys_core.store.reader import Reader

_FORMATS = {
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".jsonl": "FORMAT json",
    ".parquet": "FORMAT parquet",
}
_EVENT = "e.session_id, e.item_id, e.action, e.section, e.object, e.channel, e.text, e.time"


def case_id_prefix(reader: Reader) -> str:
    """It names the data, so that scores for another import's cases cannot be taken for these."""
    return f"c{reader.manifest.data.fingerprint[:6]}-"


def cases_query(reader: Reader) -> str:
    """A row per event of each test case's history; one empty row where there is none."""
    return f"""SELECT '{case_id_prefix(reader)}' || case_no AS case_id, people.user_id,
                      e.event - start AS position, {_EVENT}
               FROM (SELECT case_no, person, start,
                            unnest(if(start < stop, range(start, stop), [NULL])) AS event
                     FROM cases WHERE period = {TEST}) AS c
               LEFT JOIN people USING (person) LEFT JOIN events AS e ON e.event = c.event
               ORDER BY case_no, position"""


def training_query() -> str:
    return f"SELECT e.user_id, {_EVENT} FROM events AS e WHERE period < {TEST} ORDER BY event"


def export(reader: Reader, query: str, file: str | os.PathLike[str]) -> int:
    """Write the query's rows in the format that the name ends in, and count them."""
    path = Path(file).expanduser().absolute()
    is_packed = path.suffix.lower() == ".gz"
    kind = Path(path.stem if is_packed else path.name).suffix.lower()
    if kind not in _FORMATS or (is_packed and kind == ".parquet"):
        raise InputError(f"{path.name} must end in {', '.join(_FORMATS)}, or .csv.gz.")
    draft = path.with_name(f".{uuid4().hex}")
    how = _FORMATS[kind] + (", COMPRESSION gzip" if is_packed else "")
    try:
        ((count,),) = reader.rows(f"COPY ({query}) TO {literal(str(draft))} ({how})")
        draft.replace(path)
    except duckdb.IOException as error:
        cause = str(error).rpartition(": ")[2]
        raise InputError(f"{file} could not be written: {cause}.") from None
    finally:
        draft.unlink(missing_ok=True)
    return int(count)
