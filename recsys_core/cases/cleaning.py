"""Optional cleaning of the events. Nothing is dropped unless asked for."""

import numpy as np
from pydantic import BaseModel, PositiveInt

from recsys_core.cases.timeline import Timeline
from recsys_core.store.manifest import Note


class Cleaning(BaseModel, frozen=True, extra="forbid"):
    min_session_events: PositiveInt = 1


def clean(timeline: Timeline, cleaning: Cleaning) -> tuple[Timeline, list[Note]]:
    least = cleaning.min_session_events
    short = np.bincount(timeline.session + 1)[timeline.session + 1] < least
    dropped = short & ~timeline.is_goal
    if not dropped.any():
        return timeline, []
    text = f"{dropped.sum():,} events of sessions shorter than {least}."
    return timeline.take(~dropped), [Note(kind="dropped", text=text)]
