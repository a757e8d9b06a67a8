"""One import: from files to new parts, and to the manifest that publishes them all at once."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import duckdb
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.cases.building import BuiltCases, build_cases, prepare_sources
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.summary import fingerprint_of, summarise
from recsys_core.errors import InputError, ReclensError
from recsys_core.ingest.check import Finding, check_sources
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.read import read_sources
from recsys_core.ingest.sources import Sources
from recsys_core.jobs.cluster import Cluster
from recsys_core.jobs.spreading import spread
from recsys_core.memory import require_limit
from recsys_core.messages import counted
from recsys_core.models.registry import spec_of
from recsys_core.store.database import write_table
from recsys_core.store.folder import NewPart, Store
from recsys_core.store.inputs import read_inputs
from recsys_core.store.manifest import DataEntry, Manifest, Note, SourceEntry, utc_time
from recsys_core.store.reader import open_tables
from recsys_core.store.shown import keep_edited_lists
from recsys_core.store.source_events import EVENTS, are_events_kept, keep_edited_events
from recsys_core.store.sources import write_source
from recsys_core.store.tables import LIST_TABLES, SOURCE_TABLES
from recsys_core.training.logged import logged_models

LEAST_MEMORY = 1_000_000_000


def import_sources(
    store: Store,
    sources: Sources,
    settings: CaseSettings,
    new_part: Callable[[str], NewPart],
    scheduler: str | None = None,
) -> Manifest:
    """A manifest of the new data and its logged lists, which is not published yet."""
    require_limit(LEAST_MEMORY, "An import")
    if scheduler:
        Cluster(scheduler).close()  # a wrong address is told before the files are read
    options = sources.options() | settings.model_dump(mode="json", exclude_unset=True)
    zone = sources.time_zone or "UTC"
    if settings.test_from:
        settings = settings.model_copy(update={"test_from": utc_time(settings.test_from, zone)})
    part, kept = new_part("data"), new_part("source")
    with part.connect() as db:
        log = read_sources(db, sources, kept.folder)
        store_data_check(db)
        unset = {"task", "goal", "repeats"} - settings.model_fields_set
        settings = settings.model_copy(update={name: getattr(log, name) for name in unset})
        task, notes = prepare_sources(db, settings)
        settings = settings.model_copy(update={"task": task})
        source = keep_source(db, kept, log)
        on_cluster = partial(spread, scheduler=scheduler) if scheduler else None
        built = build_cases(
            db, settings, partial(new_part, "cases"), part.folder, spread=on_cluster
        )
    log.notes += notes
    return imported_manifest(store, part, built, [source], options, log, new_part)


def imported_manifest(
    store: Store,
    part: NewPart,
    built: BuiltCases,
    sources: list[SourceEntry],
    options: dict[str, Any],
    log: ImportLog,
    new_part: Callable[[str], NewPart],
) -> Manifest:
    zone = options.get("time_zone") or "UTC"
    with open_tables(part.folder.parent, [part.name, *built.partitions], sources=sources) as db:
        summary = summarise(
            db, built, has_clicks=log.has_clicks, time_zone=zone, item_codes=log.item_codes
        )
        data = DataEntry(
            part=part.name,
            partitions=built.partitions,
            sources=sources,
            fingerprint=fingerprint_of(db, summary),
            summary=summary,
            inputs=read_inputs(db),
            options=options,
            fetched=log.fetched,
            basis=built.basis,
        )
    new = with_logged_models(store, data, partial(new_part, "evaluation"))
    notes = [*log.notes, *summary.notes]
    for name, entry in new.models.items():
        notes += [Note(kind="assumed", text=f"{name}: {text}") for text in entry.notes]
    new.data = data.model_copy(update={"summary": summary.model_copy(update={"notes": notes})})
    return new


def store_data_check(db: DuckDBPyConnection) -> None:
    write_table(db, "data_check", pd.DataFrame(check_sources(db), columns=Finding._fields))


def keep_source(db: DuckDBPyConnection, part: NewPart, log: ImportLog) -> SourceEntry:
    keep_edited_lists(db, part.folder)
    keep_edited_events(db, part.folder)
    kept = [*LIST_TABLES, *[EVENTS] * are_events_kept(db)]
    source = write_source(db, part.folder, {t: f"FROM {t}" for t in SOURCE_TABLES if t not in kept})
    return source.model_copy(update={"fields": log.fields, "date_orders": sorted(log.date_orders)})


def with_logged_models(store: Store, data: DataEntry, new_part: Callable[[], NewPart]) -> Manifest:
    return Manifest(
        data=data, models=logged_models(store.draft_reader(Manifest(data=data)), new_part)
    )


def replacing(store: Store, old: Manifest | None, new: Manifest, *, replace: bool) -> Manifest:
    """`new`, with what stays of `old`: all of it if the data is the same, or else settings."""
    if old is None:
        return new
    models = {name: entry for name, entry in old.models.items() if name not in new.models}
    current = _current_fingerprint(store, old)
    if (current or old.data.fingerprint) != new.data.fingerprint:
        if not replace:
            raise InputError(
                f"{store.folder} holds other data, or the same data read with other options "
                f"({counted(old.data.summary.events, 'event')}, "
                f"{counted(len(old.ready_models()), 'model')}). Import under another name. "
                "Or add to it with `append=True`. Or give `replace=True`."
            )
        own = {name: entry for name, entry in models.items() if not spec_of(old, name).as_shown}
        settings = {name: entry.settings_only() for name, entry in own.items()}
        return Manifest(
            data=new.data, models=settings | new.models, audits=old.audits, forgotten=old.forgotten
        )
    old_rows, new_rows = ([source.sha256 for source in each.data.sources] for each in (old, new))
    if current and old_rows == new_rows:  # nothing is lacking, so jobs and open pages can go on
        labels = {name: getattr(new.data, name) for name in ("options", "fetched", "summary")}
        return old.model_copy(update={"data": old.data.model_copy(update=labels)})
    # Models, cohorts and links go by the fingerprint that they were made under.
    same = {"data_fingerprint": old.data.fingerprint}
    for name in filter(old.is_ready, models):
        if models[name].part and not models[name].inputs:
            models[name] = models[name].model_copy(update={"inputs": new.data.inputs})
    models |= {name: entry.model_copy(update=same) for name, entry in new.models.items()}
    data = new.data.model_copy(update={"fingerprint": old.data.fingerprint})
    same_data = Manifest(data=data, models=models, audits=old.audits, forgotten=old.forgotten)
    same_data.carry_results(old)
    return same_data


def _current_fingerprint(store: Store, manifest: Manifest) -> str | None:
    """Worked out again, since an erasure changes the rows. None if a part is damaged."""
    with suppress(ReclensError, duckdb.Error), store.draft_reader(manifest).cursor() as db:
        return fingerprint_of(db, manifest.data.summary)
    return None
