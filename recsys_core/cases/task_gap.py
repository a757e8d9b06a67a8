"""The pause between two sessions after which they belong to different tasks."""

from recsys_core.cases.ragged import Array
from recsys_core.store.manifest import Note

DEFAULT_DAYS = 10.0


def task_gap_days(pauses_in_days: Array) -> tuple[float, Note]:
    """The gap for a log with these times between the starts of a person's consecutive sessions."""
    text = f"Sessions more than {DEFAULT_DAYS:g} days apart belong to different purchases."
    return DEFAULT_DAYS, Note(kind="assumed", text=text)
