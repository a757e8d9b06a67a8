"""RecBole's atomic files: `.inter`, with `.user` and `.item` where they exist."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.events import read_events
from recsys_core.ingest.items import read_items
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.reading import Reading, listed
from recsys_core.ingest.sources import Sources
from recsys_core.ingest.users import read_users


def read(db: DuckDBPyConnection, sources: Sources) -> Reading:
    reader = Reader(db, sources)
    path = Path(sources.path).expanduser()
    logs = sorted(path.glob("*.inter")) if path.is_dir() else [path]
    names = {log.name.split(".")[0] for log in logs}
    if len(names) != 1:
        found = f"several data sets ({listed(sorted(names))})" if names else "no .inter file"
        raise InputError(f"--format recbole: {path} holds {found}. Name one .inter file.")
    # A benchmark's own split is NAME.train.inter, NAME.valid.inter and NAME.test.inter.
    for log in sorted(logs, key=lambda log: log.name.endswith(".test.inter")):
        is_test = len(logs) > 1 and log.name.endswith(".test.inter")
        read_events(reader, log, "test" if is_test else "events")
    stem = logs[0].parent / names.pop()
    if sources.users is None and stem.with_suffix(".user").is_file():
        read_users(reader, stem.with_suffix(".user"))
    if sources.items is None and stem.with_suffix(".item").is_file():
        read_items(reader, stem.with_suffix(".item"))
    return reader.reading
