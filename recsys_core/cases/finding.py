"""The cases of one partition of people, before they are split by time. It needs no database."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.checkout import without_checkouts
from recsys_core.cases.cleaning import Step, clean
from recsys_core.cases.columns import constant, gather
from recsys_core.cases.holdings import Holdings, find_holdings
from recsys_core.cases.notes import Notes
from recsys_core.cases.partitions import Spilled
from recsys_core.cases.ragged import run_starts
from recsys_core.cases.ranges import CaseRanges
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.timeline import IDLE_MINUTES, Timeline, cut_sessions, person_order
from recsys_core.errors import InputError
from recsys_core.tasks import Task

SIMULTANEOUS_SHARE = 0.99


@dataclass(frozen=True)
class Partition:
    """Its rows, and the little that the other partitions depend on."""

    rows: Spilled[tuple[Timeline, CaseRanges, Holdings]]
    codes: Counter[str]  # how many it takes of events, holdings, people, sessions and texts
    clock: Array  # for each case, as are the next two
    given_periods: Array
    is_step: Array
    splits_by_time: bool
    targets: int

    @property
    def peak_bytes(self) -> int:
        """While it is found or written, as measured, if it waits in a file."""
        return 100_000_000 + 2 * self.rows.size + 60 * self.targets


@dataclass(frozen=True)
class Found:
    partition: Partition | None  # None if cleaning left no event
    settings: CaseSettings  # with what was chosen from the data
    counts: Counter[str]  # of users and sessions, before any cleaning
    notes: Notes


def find_partition(
    read: Callable[[], Timeline], settings: CaseSettings, steps: Sequence[Step], spill: Path | None
) -> Found:
    notes = Notes()
    timeline = _with_sessions(read(), settings.task, notes)
    task = settings.task or _choose_task(timeline, notes)
    settings = settings.model_copy(update={"task": task})
    if settings.every_step and task.traits.history != "session":
        raise InputError(
            f"`every_step=` is for sessions, and the task here is {task}. Leave it out. "
            "Or give `task='next-item'`."
        )
    timeline = timeline.take(person_order(timeline))
    is_used = np.zeros(len(timeline.names["session"]) + 1, dtype=bool)
    is_used[timeline.session[run_starts(timeline.session)]] = True
    counts = Counter(users=len(timeline.names["user"]), sessions=int(is_used[:-1].sum()))
    if task.traits.history != "person":
        timeline = without_checkouts(timeline, settings.checkout, notes)
    if not len(timeline := clean(timeline, steps, notes)):
        return Found(None, settings, counts, notes)
    cases: CaseRanges = task_module(task).find_cases(timeline, settings, notes)
    timeline = replace(timeline, row=constant(np.int64(0), len(timeline)))  # no longer needed
    is_earlier_item = timeline.bought if task.traits.predicts_purchases else timeline.item >= 0
    holdings = find_holdings(timeline, cases, is_earlier_item, timeline.bought)
    codes = Counter(
        event=len(timeline),
        holding=len(holdings.rows),
        person=max(int(timeline.person.max()) + 1, len(timeline.names["user"])),
        session=len(timeline.names["session"]),
        text=len(timeline.names["text"]),
    )
    partition = Partition(
        Spilled((timeline, cases, holdings), spill),
        codes,
        cases.clock[cases.anchors],
        timeline.split[cases.anchors],
        cases.is_step,
        cases.splits_by_time,
        len(holdings.repeats),
    )
    return Found(partition, settings.model_copy(update=cases.chosen_settings), counts, notes)


def task_module(task: Task) -> ModuleType:
    return import_module(f"recsys_core.cases.tasks.{task.name.lower()}")


def _with_sessions(timeline: Timeline, task: Task | None, notes: Notes) -> Timeline:
    loose = timeline.session < 0
    if task and task.traits.predicts_purchases:
        loose &= ~timeline.is_goal
    idle_minutes = 0 if task and task.traits.has_baskets else IDLE_MINUTES
    return cut_sessions(timeline, loose, idle_minutes, notes) if loose.any() else timeline


def _choose_task(timeline: Timeline, notes: Notes) -> Task:
    if not timeline.timed or np.isfinite(timeline.position).any():
        return Task.NEXT_ITEM
    sizes = np.bincount(timeline.session)
    some_time = np.zeros(len(sizes), dtype=np.int64)
    some_time[timeline.session] = timeline.time
    spread = np.zeros(len(sizes), dtype=bool)
    spread[timeline.session[timeline.time != gather(some_time, timeline.session)]] = True
    if (sizes > 1).any() and 1 - spread[sizes > 1].mean() < SIMULTANEOUS_SHARE:
        return Task.NEXT_ITEM
    notes.add(
        "assumed",
        "The task is next-basket: a session's events share one time, so their order means "
        "nothing. `task=` chooses another.",
    )
    return Task.NEXT_BASKET
