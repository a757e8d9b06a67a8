"""What an explanation divides a case into."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.describing import item_labels
from recsys_core.cases.events import Events
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.vocabulary import Attribute, Vocabulary
from recsys_core.explain.speech import Deed, deed_of, either, times
from recsys_core.tasks import Task

Level = Literal["action", "item", "session", "call", "sentence", "modality", "attribute"]
LEVELS: tuple[Level, ...] = get_args(Level)
MAX_QUOTE_LENGTH = 90


@dataclass(frozen=True)
class Unit:
    """Some events of the history, or one attribute of the profile. It is kept or hidden whole."""

    label: str
    positions: tuple[int, ...] = ()
    attribute: str | None = None
    kind: int = -1  # units of one kind repeat each other; -1 repeats nothing
    is_rest: bool = False  # all that a long history holds beyond its other units
    deed: Deed | None = None  # what the person did, where its action's name is understood

    @property
    def phrase(self) -> str:
        """Its label as part of a sentence."""
        if self.attribute is not None:
            return f"the profile’s {self.label}"
        if self.deed is not None:
            return self.deed.gerund
        if self.kind < 0:
            return self.label[0].lower() + self.label[1:]
        text = self.label.strip("“”").removesuffix(".")
        return f"“{shortened(text, MAX_QUOTE_LENGTH)}”"

    def spoken(self, count: int | None = None, *, past: bool = False) -> str:
        """Its phrase, with how often it happened: by default, as often as it has events."""
        count = count or len(self.positions)
        phrase = self.deed.past if past and self.deed else self.phrase
        if self.kind < 0 or count == 1:
            return phrase
        return f"{phrase} {times(count)}" if self.deed else f"{phrase} ({times(count)})"


def shortened(label: str, length: int) -> str:
    """Cut in the middle, since a label ends with what tells it apart: an id or an action."""
    end = length // 3
    return label if len(label) <= length else f"{label[: length - end]}…{label[-end:]}"


def event_kinds(events: Events, rows: Array) -> Array:
    """A number for each event, the same for those that differ only in when they happened."""
    columns = np.column_stack([events.codes[rows], pd.factorize(events.text[rows])[0]])
    kinds = np.zeros(len(rows), dtype=int)
    for column in columns.T:
        kinds = pd.factorize((kinds << 32) + column + 1)[0]
    # Two ids that the workspace does not know need not be the same item.
    return np.where((columns < 0).all(axis=1), len(rows) + np.arange(len(rows)), kinds)


def event_units(case: Cases) -> list[Unit]:
    """Each event of a single case, labelled by its position: for figures that name no event."""
    kinds = event_kinds(case.events, case.history[0]).tolist()
    return [Unit(str(at), (at,), kind=kind) for at, kind in enumerate(kinds)]


def history_units(
    case: Cases, timeline: pd.DataFrame, level: Level | Literal["kind"]
) -> list[Unit]:
    """The history of a single case, in the order in which its units begin.

    At the level `kind` a unit is an event with its repeats.
    """
    rows = case.history[0]
    labels, kinds = timeline["label"].to_numpy(), event_kinds(case.events, rows)
    is_call, items = case.events.is_call[rows], case.events.any_item[rows]
    each, visit = np.arange(len(rows)), len(rows) + timeline["visit"].to_numpy()
    keys = {
        "action": each,
        "kind": kinds,
        "item": np.where(items >= 0, -1 - items, kinds),
        "session": visit,
        "call": np.where(is_call, visit, -1),
        "sentence": np.where(is_call, each, visit),
        "modality": is_call,
        "attribute": 0 * each,
    }[level]

    has_visits = level in ("session", "call", "sentence")
    visits = visit_names(timeline, case.vocabulary) if has_visits else labels
    item_names = item_labels(case.vocabulary, items) if level == "item" else labels

    deeds = event_deeds(timeline, kinds, case.vocabulary.task)

    def unit(positions: Array) -> Unit:
        first, held = positions[0], tuple(positions.tolist())
        if level == "item" and items[first] >= 0:
            deed = either([deeds[kind] for kind in dict.fromkeys(kinds[positions].tolist())])
            return Unit(item_names[first], held, kind=int(kinds[first]), deed=deed)
        if level in ("action", "kind", "item") or (level == "sentence" and is_call[first]):
            return Unit(labels[first], held, kind=int(kinds[first]), deed=deeds[kinds[first]])
        if level == "attribute":
            return Unit("The history", held)
        if level == "modality" or (level == "call" and not is_call[first]):
            return Unit("The calls" if is_call[first] else "The web visits", held)
        return Unit(visits[first], held)

    members = Ragged.from_owners(pd.factorize(keys)[0], each, 0)
    return [unit(members[at]) for at in range(len(members))]


def event_deeds(timeline: pd.DataFrame, kinds: Array, task: Task) -> dict[int, Deed | None]:
    """By kind of event. What is in a basket was bought, unless its action says otherwise."""
    distinct, firsts = np.unique(kinds, return_index=True)
    columns = (timeline[name].to_numpy(object, na_value="") for name in ("label", "action", "text"))
    usual = task.nouns.verb if task.traits.has_baskets else ""
    deeds = [
        None if text or label == action else deed_of(action or usual, _subject(label, action))
        for label, action, text in zip(*(each[firsts] for each in columns), strict=True)
    ]
    return dict(zip(distinct.tolist(), deeds, strict=True))


def _subject(label: str, action: str) -> str:
    return shortened(label.removesuffix(f": {action}"), MAX_QUOTE_LENGTH)


def repeat_codes(units: Sequence[Unit]) -> Array:
    """A number for each unit, counted as they begin, that only its repeats share."""
    kinds = [unit.kind if unit.kind >= 0 else -1 - at for at, unit in enumerate(units)]
    return np.asarray(pd.factorize(np.array(kinds, dtype=int))[0])


def profile_units(case: Cases) -> list[Unit]:
    """The attributes that are known. To hide one is to make it unknown."""
    units = []
    for attribute, value in zip(case.vocabulary.attributes, case.profile[0], strict=True):
        if not np.isnan(value):
            shown = shown_value(attribute, value)
            units.append(Unit(f"{attribute.name} ({shown})", attribute=attribute.name))
    return units


def shown_value(attribute: Attribute, encoded: float) -> str:
    if np.isnan(encoded):
        return "unknown"
    return attribute.levels[int(encoded)] if attribute.levels else f"{encoded:,.10g}"


def visit_names(timeline: pd.DataFrame, vocabulary: Vocabulary) -> Array:
    """For each event, its visit's name, such as "Call 2 (3 May 2025)"."""
    names, counts = {}, Counter[str]()
    visits, channels, moments = (timeline[name].array for name in ("visit", "channel", "time"))
    for first in np.sort(np.unique(visits, return_index=True)[1]):
        noun = "Call" if channels[first] == "call" else vocabulary.task.nouns.visit.capitalize()
        counts[noun] += 1
        time = moments[first].tz_localize("UTC").tz_convert(vocabulary.time_zone)
        day = "" if pd.isna(time) else f" ({time.day} {time:%b %Y})"
        names[visits[first]] = f"{noun} {counts[noun]}{day}"
    return np.array([names[visit] for visit in visits], dtype=object)


def positions_of(units: Sequence[Unit]) -> tuple[int, ...]:
    return tuple(sorted(position for unit in units for position in unit.positions))
