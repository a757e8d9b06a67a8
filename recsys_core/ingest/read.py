"""From the user's files to the canonical tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.addresses import is_address
from recsys_core.ingest.edges import read_edges
from recsys_core.ingest.events import read_events, settle_events
from recsys_core.ingest.flat import settle_flat_attributes, settle_request_attributes
from recsys_core.ingest.formats import format_reader
from recsys_core.ingest.gathering import NothingNewError
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.items import read_items, replace_items_by_attribute
from recsys_core.ingest.lists import read_lists
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.sources import LIST_ROLES, Sources
from recsys_core.ingest.users import read_users
from recsys_core.messages import Option, listed
from recsys_core.store.source_events import keep_edited_events, start_events
from recsys_core.store.tables import create_source_tables
from recsys_core.tasks import Task

_READERS: dict[str, Callable[[Reader, Any], None]] = {
    **{role: partial(read_events, role=role) for role in ("events", "test")},
    **{role: partial(read_lists, role=role) for role in LIST_ROLES},
    "edges": read_edges,
    "users": read_users,
    "items": read_items,
}
_OF_ONE_TABLE = ("ga4", "snowplow", "otto")  # the other formats read folders


def read_sources(db: DuckDBPyConnection, sources: Sources, kept: Path | None = None) -> ImportLog:
    """Fill every canonical table in `db`, and say what was read, assumed and dropped.

    An addition may be any one table, and has the options of files that it lacks.
    The events may go straight to the source part `kept`.
    """
    is_addition = sources.earlier is not None
    if not (is_addition or sources.first_rows):
        _check(sources)
    if is_address(sources.path) and str(sources.format).lower() not in _OF_ONE_TABLE:
        raise InputError(
            f"The format {sources.format} reads files on this machine. Copy them here."
        )
    db.execute("SET TimeZone = 'UTC'; SET preserve_insertion_order = true")
    create_source_tables(db)
    start_events(db)
    reader = Reader(db, sources)
    reader.source_part = kept
    reader.keeps_events_in = kept if sources.test is None and not sources.format else None
    if sources.format:
        with _unless_fetched(reader):
            reader.log = format_reader(sources.format)(db, sources)
        reader.mapping.used |= reader.log.mapped
    for role, read in _READERS.items():
        if (source := getattr(sources, role)) is not None:
            with _unless_fetched(reader):
                read(reader, source)
    if sources.recommendations is not None:
        reader.log.task = Task.LOGGED  # events beside them are only histories
        if sources.outcomes is None and not is_addition:
            text = "The lists have no outcomes (`outcomes=`): they have exposure, but no hits."
            reader.log.note("assumed", text)
    if not is_addition:
        reader.mapping.check_used()
    settle_flat_attributes(reader)
    settle_request_attributes(reader)
    if not is_addition:
        _check_categorical(reader)
    if sources.item_attribute:
        replace_items_by_attribute(reader, sources.item_attribute, is_addition=is_addition)
    settle_events(reader)
    if kept:
        keep_edited_events(db, kept)
    staged = "SELECT table_name FROM duckdb_tables() WHERE temporary AND table_name ^@ 'staged_'"
    for (name,) in db.execute(staged).fetchall():
        db.execute(f"DROP TABLE {name}")
    return reader.log


@contextmanager
def _unless_fetched(reader: Reader) -> Iterator[None]:
    try:
        yield
    except NothingNewError as nothing:
        if reader.sources.earlier is None:
            raise
        reader.log.note("read", str(nothing))


def _check_categorical(reader: Reader) -> None:
    db, sources = reader.db, reader.sources
    attributes = db.sql("FROM users").columns[1:] + db.sql("FROM requests").columns[2:]
    for name in sources.categorical:
        is_known = name in reader.log.categorical or name in attributes
        if attributes and not is_known and sources.items is None:
            raise InputError(
                f"{Option('categorical', name)}: users and requests have no such attribute. "
                f"They have {listed(attributes)}."
            )


def _check(sources: Sources) -> None:
    given = sources.options()
    if ("format" in given) != ("path" in given):
        raise InputError("`format=` and its path go together: give both.")
    for one, other in (("format", "events"), ("impressions", "recommendations")):
        if {one, other} <= given.keys():
            raise InputError(f"Give {Option(one)} or {Option(other)}, not both.")
    if "outcomes" in given and not given.keys() & {"impressions", "recommendations"}:
        raise InputError(
            "`outcomes=` needs the lists that came before them: give `recommendations=` too. "
            "For one table of lists with their clicks, give `impressions=`."
        )
    if not given.keys() & {"events", "edges", "impressions", "recommendations", "format"}:
        raise InputError(
            "There is nothing to import. Give `events=`, `impressions=` or `edges=`. "
            "Or give `recommendations=` with `outcomes=`."
        )
