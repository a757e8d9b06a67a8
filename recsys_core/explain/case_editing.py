"""The case that a request is about, as any edit leaves it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.cases.batch import Cases
from recsys_core.cases.describing import event_table
from recsys_core.cases.loading import read_events
from recsys_core.cases.lookup import Who, load_case
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.explain.edits import Edit, alone, apply_edit, origins_of
from recsys_core.store.reader import Reader

SURVEYED_EVENTS, MAX_COMMON_EVENTS = 500_000, 500


def edited_case(reader: Reader, who: Who, edit: Edit | None) -> tuple[Cases, pd.DataFrame]:
    """The case and its timeline, whose `origin` is each event's real position, or -1 if new."""
    case = alone(load_case(reader, who))
    origins = np.arange(len(case.events))
    if edit is not None:
        edit = _with_context(reader, edit)
        origins = origins_of(edit.entries(len(case.events)))
        case = apply_edit(case, edit)
    timeline = event_table(case.events, case.history[0]).assign(origin=origins)
    if who.history is not None:  # an id that the workspace lacks is known only as it was typed
        typed = pd.Series([*who.history, None], dtype=object).iloc[origins].to_numpy()
        is_unknown = timeline["item"].isna() & pd.notna(typed)
        timeline["item"] = timeline["item"].astype(object).mask(is_unknown, typed)
        timeline["label"] = timeline["label"].astype(object).mask(is_unknown, typed)
    return case, timeline


def common_events(reader: Reader) -> pd.DataFrame:
    """The commonest web events among some of the log, as `event_table` describes them."""
    visits = "AND NOT bought" if reader.summary.task.traits.predicts_purchases else ""
    firsts = reader.arrays(
        f"""SELECT min(event) AS event FROM log
            WHERE event < {SURVEYED_EVENTS} AND NOT is_call {visits}
            GROUP BY {", ".join(FIELDS)} ORDER BY count(*) DESC, event LIMIT {MAX_COMMON_EVENTS}"""
    )["event"]
    wanted = pd.DataFrame({"event": firsts})
    condition = f"event < {SURVEYED_EVENTS} AND event IN (SELECT event FROM wanted)"
    numbers, events = read_events(reader, condition, wanted=wanted)
    return event_table(events, np.searchsorted(numbers, firsts))[[*FIELDS, "label"]]


def _with_context(reader: Reader, edit: Edit) -> Edit:
    """A bare item gets the action and section that a typed history gives it."""

    def filled(event: Mapping[str, str | None]) -> Mapping[str, str | None]:
        if [key for key, value in event.items() if value] != ["item"]:
            return event
        typed = load_case(reader, Who(history=(str(event["item"]),)))
        row = event_table(typed.events, typed.history[0]).iloc[0]
        return {**event, **{key: row[key] for key in ("action", "section") if pd.notna(row[key])}}

    events = edit.events and tuple(filled(e) if isinstance(e, Mapping) else e for e in edit.events)
    return replace(edit, events=events, add=tuple(map(filled, edit.add)))
