"""What an import has to say for itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from recsys_core.store.manifest import Note
from recsys_core.store.tables import Task


@dataclass
class Reading:
    """What was read, assumed and dropped, and a format's defaults for making cases."""

    notes: list[Note] = field(default_factory=list)
    task: Task | None = None
    goal: str | None = None
    repeats: Literal["allow", "exclude"] | None = None
    mapped: set[str] = field(default_factory=set)  # the --map entries that found their column

    def note(self, kind: Literal["read", "assumed", "dropped"], text: str) -> None:
        note = Note(kind=kind, text=text)
        if note not in self.notes:
            self.notes.append(note)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few values, for a message."""
    texts = [str(value)[:60] for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
