"""One append: new rows are kept as a source, built into cases, and scored."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from recsys_core.cases.cohorts import drop_lost_cases
from recsys_core.cases.rewinding import moment_of
from recsys_core.cases.settings import CaseSettings
from recsys_core.errors import InputError, RunError
from recsys_core.ingest import merging
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.read import read_sources
from recsys_core.ingest.sources import ROLES, Sources
from recsys_core.messages import Option, counted
from recsys_core.models.registry import spec_of
from recsys_core.store.folder import NewPart, Store
from recsys_core.store.kept_rows import KeptRows
from recsys_core.store.manifest import DataSummary, Manifest, Note
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST
from recsys_core.training.fitting import Fit
from recsys_core.training.importing import keep_source, with_logged_models
from recsys_core.training.moving_split import SPLIT_OPTIONS
from recsys_core.training.rebuilding import Addition, rebuild
from recsys_core.training.runner import TrainingRun
from recsys_core.training.stored_evaluations import with_new_lists, without_cases

# Never a source, so a stranger's workspace cannot make an append read or fetch anything.
_NOT_REPEATED = (*ROLES, "path", "format", "earlier", "first_rows")


def reading_options(first: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`given`, over the first import's options for reading the kinds of file that it has."""
    absent = {role for role in ROLES if role in first and role not in given}
    kept = {name: first[name] for name in Sources.model_fields if name in first}
    kept = {name: value for name, value in kept.items() if name not in _NOT_REPEATED}
    columns = {k: v for k, v in kept.get("map", {}).items() if k.partition(".")[0] not in absent}
    if "path" in given and "format" in first:
        kept["format"] = first["format"]
    return kept | given | {"map": columns | given.get("map", {})}


def append_data(store: Store, sources: Sources, settings: CaseSettings) -> DataSummary:
    """Add the rows, then score the new cases. The summary's notes are those of this append."""
    reader = store.reader()
    if not sources.options().keys() & {*ROLES, "path"}:
        raise InputError("There is nothing to append. Give `events=` or `impressions=`.")
    if sources.time_zone not in (None, zone := reader.summary.time_zone):
        raise InputError(
            f"The workspace's days are those of {zone}, so `time_zone=` cannot change. "
            "Name the zone of the new files' times with `file_time_zone=`."
        )
    pinned = _pinned_settings(reader)
    for name in sorted(settings.model_fields_set):
        if getattr(settings, name) != getattr(pinned, name):
            advice = "import everything again with `replace=True`"
            if name in SPLIT_OPTIONS:
                advice = "give it afterwards with `replace=True` and no files"
            raise InputError(
                f"New rows become cases as the first import's did, so {Option(name)} cannot "
                f"change. Leave it out. Or {advice}."
            )
    with ExitStack() as parts:

        def new_part(kind: str) -> NewPart:
            return parts.enter_context(store.new_part(kind))

        new, summary = _with_new_rows(store, reader, sources, pinned, new_part)
        store.publish_over(reader.manifest, new)
    drop_lost_cases(store)
    behind = [name for name in new.ready_models() if new.models[name].has_unscored_cases]
    _score_new_cases(store, behind)
    changed = store.reader().manifest.change_notes(behind).items()
    notes = [*summary.notes, *(Note(kind="assumed", text=f"{m}: {note}") for m, note in changed)]
    return summary.model_copy(update={"notes": notes})


def _score_new_cases(store: Store, models: list[str]) -> None:
    scoring = TrainingRun(store, [Fit(name, only_scores=True) for name in models])
    try:
        scoring.wait()
    finally:
        scoring.stop()
    for name in (*scoring.errors, *scoring.cut_short):
        raise RunError(
            f"The rows were added, but {name} has not scored the new cases. "
            f"{scoring.errors.get(name, '')} Once that is mended, `train()` finishes it."
        )


def _with_new_rows(
    store: Store,
    reader: Reader,
    sources: Sources,
    settings: CaseSettings,
    new_part: Callable[[str], NewPart],
) -> tuple[Manifest, DataSummary]:
    """The manifest with the new data, not published yet, and a summary with this append's notes."""
    old, new = reader.manifest, reader.manifest.model_copy(deep=True)
    added = _read_new_rows(reader, sources, new_part)
    log = added.log
    fetched = {"fetched": old.data.fetched | log.fetched}
    if not added.source.sha256:
        log.note("read", "Nothing is new, so the workspace is as it was.")
        new.data = old.data.model_copy(update=fetched)
        return new, old.data.summary.model_copy(update={"notes": log.notes})
    rebuilt = rebuild(reader, added, settings, new_part)
    new.data = data = rebuilt.data.model_copy(update=fetched)
    _note_growth(log, old.data.summary, data.summary, len(rebuilt.outdated))
    evaluation = partial(new_part, "evaluation")
    judged_anew = {} if data.updates else with_logged_models(store, data, evaluation).models
    for name in old.ready_models():
        if name not in judged_anew:
            entry = without_cases(reader, name, rebuilt.outdated, evaluation)
            is_behind = {"has_unscored_cases": spec_of(old, name).scores_live}
            new.models[name] = entry.model_copy(update=is_behind)
    new.models |= judged_anew
    if data.updates:
        last = data.updates[-1]
        own = {"part": last.part, "partitions": last.partitions, "updates": []}
        update = store.draft_reader(Manifest(data=data.model_copy(update=own)))
        logged = {name: entry for name, entry in new.models.items() if entry.origin == "logged"}
        new.models |= with_new_lists(update, logged, rebuilt.first_new_case, evaluation)
    new.carry_results(old)
    if rebuilt.has_lost_cases:  # a map would still draw them
        new.results = {}
    return new, data.summary.model_copy(update={"notes": log.notes})


def _pinned_settings(reader: Reader) -> CaseSettings:
    """What the first import chose from its data holds for all that is added."""
    data = reader.manifest.data
    summary = data.summary
    reader.require_sources()
    if not summary.task.traits.is_chronological:
        raise InputError(
            f"The {summary.task} task hides each user's last items, so new data would change "
            "every case. Import everything again with `replace=True`."
        )
    if summary.task.traits.is_trainable and not summary.test_from:
        raise InputError(
            "The events have no times, so new ones cannot be put in order with them. "
            "Import everything again with `replace=True`."
        )
    given = {name: data.options[name] for name in CaseSettings.model_fields if name in data.options}
    chosen = summary.model_dump(include={"task", "goal", "repeats", "task_gap_days", "test_from"})
    if data.basis and TEST in data.basis.starts and "test_from" in given:
        chosen["test_from"] = moment_of(data.basis.starts[TEST])  # before the first test case
    return CaseSettings(**given | {name: value for name, value in chosen.items() if value})


def _read_new_rows(
    reader: Reader, sources: Sources, new_part: Callable[[str], NewPart]
) -> Addition:
    """Those rows of the files that the workspace lacks, kept as a source."""
    manifest, part = reader.manifest, new_part("data")
    labels = {"model": [n for n, entry in manifest.models.items() if entry.origin == "logged"]}
    for field in ("action", "section"):
        labels[field] = list(reader.arrays("FROM terms WHERE field = ?", [field])["term"])
    with part.connect() as db:
        kept = KeptRows(db, part.folder.parent, manifest.data.sources)
        db.execute(f"CREATE TEMP VIEW kept_stand_ins AS FROM {kept.rows('stand_ins')}")
        log = read_sources(db, sources.model_copy(update={"earlier": manifest.data}))
        for earlier in manifest.data.sources:
            merging.check_fields(earlier.fields, log.fields)
        if manifest.forgotten.digests:
            merging.drop_forgotten(db, manifest.forgotten.sql(), log)
        merging.match_spellings(db, kept, labels, log)
        merging.drop_kept_rows(db, kept, len(manifest.data.sources) + 1, log)
        source = keep_source(db, new_part("source"), log)
    return Addition(source, part.name, log)


def _note_growth(log: ImportLog, old: DataSummary, new: DataSummary, changed: int) -> None:
    nouns = {"users": "user", "items": "item", "test_cases": "test case", "requests": "request"}
    gains = {noun: getattr(new, name) - getattr(old, name) for name, noun in nouns.items()}
    if gained := [counted(gain, noun) for noun, gain in gains.items() if gain > 0]:
        log.note("read", f"New: {', '.join(gained)}.")
    if gains["item"] > 0 and new.task.traits.is_trainable:
        log.note("assumed", "A stored model ignores new items in a history, and never lists them.")
    if changed:
        log.note("assumed", f"Late rows changed {counted(changed, 'earlier case')}.")
