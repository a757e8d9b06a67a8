"""From the canonical tables of an import to stored cases, a partition of people at a time.

Three passes: find each partition's cases; split all of them by time, and number the terms; write.
Each pass takes several partitions at once, in threads or on a cluster, with the same result.
A choice that is left to the data is made on the first partition, a random share of the people.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from recsys_core.cases.catalogue import (
    collect_terms,
    start_terms,
    stored_terms,
    used_terms,
    write_terms,
)
from recsys_core.cases.cleaning import cleaning_steps
from recsys_core.cases.columns import thread_map
from recsys_core.cases.edge_events import has_log
from recsys_core.cases.exclusion import exclude_items
from recsys_core.cases.facts import LogFacts
from recsys_core.cases.finding import Found, Partition, find_partition, task_module
from recsys_core.cases.notes import Notes
from recsys_core.cases.partitions import (
    attribute_anonymous_rows,
    partition_bytes,
    partition_count,
    read_partition,
    write_partitions,
)
from recsys_core.cases.request_keys import match_requests
from recsys_core.cases.requests import write_requests
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.splits import Split, split_cases
from recsys_core.cases.timeline import Timeline, event_batches, timeline_of
from recsys_core.cases.writing import PartitionWriter, Piece, write_case_details
from recsys_core.errors import InputError
from recsys_core.memory import RESERVED, require_limit
from recsys_core.store.folder import NewPart
from recsys_core.store.manifest import Basis, Note
from recsys_core.store.source_events import drop_events
from recsys_core.store.tables import TEST
from recsys_core.tasks import Task

BYTES_PER_CASE = 80  # while all of them are split by time
# A function's result for each of some pieces, in order. Both may have to be pickled.
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class BuiltCases:
    partitions: list[str]
    settings: CaseSettings  # with the task and the task gap as they were chosen
    facts: LogFacts
    counts: dict[str, int]  # of users, sessions and items, before any cleaning
    notes: list[Note]
    basis: Basis


def prepare_sources(
    db: DuckDBPyConnection, settings: CaseSettings
) -> tuple[Task | None, list[Note]]:
    """The task, if the settings or the tables decide it; it then fills `source_events`."""
    task = settings.task or _task_of_tables(db)
    prepare = task and getattr(task_module(task), "prepare", None)
    return task, prepare(db, settings) if prepare else []


def build_cases(
    db: DuckDBPyConnection,
    settings: CaseSettings,
    new_part: Callable[[], NewPart],
    scratch: Path,
    others: Basis | None = None,
    first_codes: Mapping[str, int] | None = None,
    spread: Spread | None = None,
) -> BuiltCases:
    """Write the events and requests to new parts, and their terms and catalogue to `db`.

    An append gives only some people's rows, the basis of the `others`' cases, and the
    `first_codes` that those leave free for events, holdings, sessions and texts.
    """
    notes, is_trainable = Notes(), settings.task is None or settings.task.traits.is_trainable
    exclude_items(db, settings.exclude_items, notes)
    if has_requests := _has_rows(db, "recommendations"):
        match_requests(db, notes)
    elif not is_trainable:
        raise InputError("The logged task needs lists. Give `impressions=`.")
    facts = LogFacts.read(db, settings, others or Basis())
    if is_trainable and "item_id" not in facts.filled:
        raise InputError("No event has an item, so there is nothing to recommend.")
    start_terms(db, is_trainable=is_trainable)
    with TemporaryDirectory(dir=scratch) as folder:
        spill = Path(folder) if partition_count(facts) > 1 else None
        spread = spread if spill else None
        found = _find_cases(db, facts, settings, spill, spread)
        counts = Counter(users=0, sessions=0)
        for result in found:
            counts.update(result.counts)
            notes.update(result.notes)
            settings = result.settings
        each = spread or _in_threads(found)
        split = _split(filled := _partitions(found), facts, settings, notes)
        pieces = [(partition.rows, split.of(index)) for index, partition in enumerate(filled)]
        counts["items"] = _number_terms(db, each(_read_terms, pieces), split)
        parts = [new_part() for _ in filled]
        firsts = accumulate((partition.codes for partition in filled), initial=Counter(first_codes))
        writers = list(map(PartitionWriter, pieces, parts, firsts))
        write = partial(PartitionWriter.write, terms=stored_terms(db), scratch=Path(folder))
        for part in each(write, writers):
            write_case_details(db, part)
    partitions = [part.name for part in parts]
    if has_requests:
        write_requests(db, part := new_part(), partitions, settings, notes)
        partitions.append(part.name)
    db.execute("DROP TABLE source_eligible; DROP TABLE stand_ins")
    basis = Basis(
        starts=split.starts, actions=list(facts.actions), goal_actions=list(facts.goal_actions)
    )
    return BuiltCases(partitions, settings, facts, dict(counts), notes.as_list(), basis)


def _find_cases(
    db: DuckDBPyConnection,
    facts: LogFacts,
    settings: CaseSettings,
    spill: Path | None,
    spread: Spread | None,
) -> list[Found]:
    if facts.has_anonymous and "user_id" in facts.filled:
        attribute_anonymous_rows(db)
    steps = cleaning_steps(db, facts, settings.cleaning)

    def read_all() -> Timeline:
        timeline = timeline_of(event_batches(db, facts), facts.events, facts)
        drop_events(db)  # to free its memory before the sorts
        return timeline

    if facts.events and not spill:
        return [find_partition(read_all, settings, steps, None)]
    files = write_partitions(db, facts, spill) if spill else []
    drop_events(db)
    found: list[Found] = []
    while files:
        # One at a time, until the data has made every choice that the others must share.
        lacks_gap = settings.task and settings.task.traits.predicts_purchases and facts.timed
        is_open = not found or (lacks_gap and settings.task_gap_days is None)
        now, files = (files[:1], files[1:]) if is_open else (files, [])
        find = partial(find_partition, settings=settings, steps=steps, spill=spill)
        reads = [partial(read_partition, *file, facts) for file in now]
        for (file, _), result in zip(now, (spread or _in_threads(found))(find, reads), strict=True):
            file.unlink()
            found.append(result)
        settings = found[-1].settings
        cases = sum(len(partition.clock) for partition in _partitions(found))
        cases += cases * len(files) // len(found)
        require_limit(RESERVED + cases * BYTES_PER_CASE, f"Splitting about {cases:,} cases")
    return found


def _partitions(found: Sequence[Found]) -> list[Partition]:
    return [each.partition for each in found if each.partition]


def _split(
    partitions: list[Partition], facts: LogFacts, settings: CaseSettings, notes: Notes
) -> Split:
    clocks = [partition.clock for partition in partitions]
    given = [partition.given_periods for partition in partitions]
    if settings.task and not settings.task.traits.is_trainable:
        return Split({}, given, clocks)
    if not clocks:
        raise InputError("No event is left. Loosen `cleaning=`, or give `checkout='none'`.")
    if settings.task and not sum(map(len, clocks)):
        raise InputError(task_module(settings.task).NO_CASES)
    steps = [partition.is_step for partition in partitions]
    return split_cases(clocks, given, steps, partitions[0].splits_by_time, facts, settings, notes)


def _read_terms(piece: Piece) -> tuple[dict[str, pa.Table], bool]:
    """A partition's terms, and whether it has events to train on."""
    rows, split = piece
    timeline, cases, _ = rows.load()
    before_test = split.event_periods(timeline, cases) < TEST
    return used_terms(timeline, before_test), bool(before_test.any())


def _number_terms(
    db: DuckDBPyConnection, read: Iterable[tuple[dict[str, pa.Table], bool]], split: Split
) -> int:
    """Counts the items."""
    has_training = False
    for terms, trains in read:
        collect_terms(db, terms)
        has_training |= trains
    if split.starts and not has_training:
        raise InputError(
            "No event lies before the first test case, so there is nothing to train on. "
            "Check that `test=` is later than `events=`. Or move `test_from=` later."
        )
    return write_terms(db)


def _in_threads(found: list[Found]) -> Spread:
    """As many partitions at once as fit in memory, if they are like those `found`."""
    peak = max((partition.peak_bytes for partition in _partitions(found)), default=None)
    return partial(thread_map, at_once=max(1, partition_bytes() // peak) if peak else 1)


def _task_of_tables(db: DuckDBPyConnection) -> Task | None:
    if _has_rows(db, "recommendations") and not has_log(db):
        return Task.LOGGED
    return Task.HELD_OUT if _has_rows(db, "edges") and not has_log(db) else None


def _has_rows(db: DuckDBPyConnection, table: str) -> bool:
    return bool(db.execute(f"FROM {table} LIMIT 1").fetchall())
