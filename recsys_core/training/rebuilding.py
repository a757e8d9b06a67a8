"""Building the cases of the people whom a new source touches, with the import's own code.

Their rows make an update, which supersedes their older ones. If the new rows bear on other people's
cases too, everyone counts as touched, and the result takes the place of all that was stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.cases.building import BuiltCases, build_cases
from recsys_core.cases.renumbering import COMPARED_TABLES, LASTING, Renumbering, next_numbers
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.summary import summarise
from recsys_core.errors import InputError
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.merging import load_kept_rows, mark_test_rows
from recsys_core.store.folder import NewPart
from recsys_core.store.inputs import read_inputs
from recsys_core.store.kept_rows import KeptRows
from recsys_core.store.manifest import DataEntry, DataSummary, SourceEntry
from recsys_core.store.reader import Reader, open_tables
from recsys_core.store.sql import quoted, scalar
from recsys_core.store.tables import create_source_tables
from recsys_core.store.views import attach, stored_tables, union_queries
from recsys_core.training.importing import store_data_check
from recsys_core.training.updating import TouchesEveryoneError, Updating

_PINNED = ("test_from", "excludes_viewed", "default_k", "time_zone", "item_codes", "notes")


@dataclass(frozen=True)
class Addition:
    source: SourceEntry
    part: str  # the database into which it was read
    log: ImportLog


@dataclass(frozen=True)
class Rebuilt:
    data: DataEntry
    outdated: pd.DataFrame  # the `case_no` of each earlier case that has changed or is gone
    has_lost_cases: bool
    first_new_case: int


def rebuild(
    reader: Reader, added: Addition, settings: CaseSettings, new_part: Callable[[str], NewPart]
) -> Rebuilt:
    try:
        return _rebuild(reader, added, settings, new_part, is_everyone=False)
    except TouchesEveryoneError as reason:
        added.log.note("read", f"Everyone's cases were built again, since {reason}.")
    except InputError:  # a few people's rows may be refused where the whole log is not
        added.log.note("read", "Everyone's cases were built again.")
    return _rebuild(reader, added, settings, new_part, is_everyone=True)


def _rebuild(
    reader: Reader,
    added: Addition,
    settings: CaseSettings,
    new_part: Callable[[str], NewPart],
    *,
    is_everyone: bool,
) -> Rebuilt:
    old, shared = reader.manifest.data, new_part("data")
    folder, sources = shared.folder.parent, [*old.sources, added.source]
    with shared.connect() as db:
        create_source_tables(db)
        view_tables(db, reader, old.table_parts, "old_")
        kept = KeptRows(db, folder, sources)
        firsts = next_numbers(db, old.table_parts)
        firsts["case_no"] = max(firsts["case_no"], old.next_case)
        updating = None
        if not is_everyone:
            updating = Updating(db, reader, kept, added.source, settings, firsts["case_no"])
        load_kept_rows(db, kept, updating.touched.among if updating else lambda table: {})
        if mark_test_rows(db, kept, old.summary.test_from):
            settings = settings.model_copy(update={"test_from": None})
        store_data_check(db)
        carry_over_vectors(db, reader, [added.part, old.shared_part])
        db.execute("CREATE TEMP TABLE earlier_terms AS FROM old_terms")
        if updating:
            updating.prepare()
            settings = settings.model_copy(update={"exclude_items": ()})
        else:
            for table in COMPARED_TABLES:
                db.execute(f"CREATE TEMP VIEW before_{table} AS FROM old_{table}")
        others = old.basis if updating else None
        free = {name: first for name, first in firsts.items() if updating and name not in LASTING}
        built = build_cases(db, settings, partial(new_part, "cases"), shared.folder, others, free)
        view_tables(db, reader, built.partitions, "new_")
        renumbering = Renumbering(db, old.summary.task, firsts)
        db.execute(f"CREATE TEMP TABLE outdated AS {renumbering.outdated_cases()}")
        if updating:
            updating.finish(built, renumbering)
        for name in built.partitions:
            renumbering.apply(NewPart(name, folder / name))
        parts = [shared.name, *built.partitions]
        outdated, has_lost_cases = db.sql("FROM outdated").df(), renumbering.has_lost_cases()
        next_case = max(firsts["case_no"], scalar(db, "SELECT max(code) + 1 FROM case_codes") or 0)
    with open_tables(folder, parts, sources=sources) as db:
        summary = _summary(db, built, old.summary, added)
        changes = (
            updating.data_changes(db, parts, summary)
            if updating
            else {
                "part": parts[0],
                "partitions": parts[1:],
                "updates": [],
                "summary": summary,
                "inputs": read_inputs(db),
            }
        )
    changes |= {"sources": sources, "basis": built.basis, "next_case": next_case}
    return Rebuilt(old.model_copy(update=changes), outdated, has_lost_cases, firsts["case_no"])


def view_tables(db: DuckDBPyConnection, reader: Reader, parts: Sequence[str], prefix: str) -> None:
    for part in parts:
        attach(db, reader.part_folder(part).parent, part)
    views = union_queries(db, parts).items()
    db.execute(";".join(f"CREATE TEMP VIEW {quoted(prefix + t)} AS {query}" for t, query in views))


def carry_over_vectors(db: DuckDBPyConnection, reader: Reader, parts: Sequence[str]) -> None:
    """A format whose texts only stand for sentences brings their vectors, which are no source."""
    for part in parts:
        attach(db, reader.part_folder(part).parent, part)
        if "sentence_vectors" in stored_tables(db, part):
            rows = f"{quoted(part)}.sentence_vectors"
            db.execute(
                f"""CREATE TABLE IF NOT EXISTS sentence_vectors AS FROM {rows} LIMIT 0;
                    INSERT INTO sentence_vectors
                    FROM {rows} ANTI JOIN sentence_vectors own USING (sentence)"""
            )


def _summary(
    db: DuckDBPyConnection, built: BuiltCases, old: DataSummary, added: Addition
) -> DataSummary:
    summary = summarise(db, built, has_clicks="clicks" in old.has or added.log.has_clicks)
    return summary.model_copy(update={name: getattr(old, name) for name in _PINNED})
