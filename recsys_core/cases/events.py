"""Events as columns of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.vocabulary import FIELDS, Vocabulary


@dataclass(frozen=True)
class Events:
    """Read `item`, `action`, `section` and `object` in a model: -1 where absent or never seen."""

    vocabulary: Vocabulary
    codes: Array  # [event, field], including the codes that only the test period has
    person: Array
    session: Array  # a web session or a call; -1 for a purchase outside any
    time: Array  # seconds since 1970, NaN without times
    is_call: Array
    bought: Array  # the person has the item afterwards
    text: Array  # a sentence or None

    @classmethod
    def typed(cls, vocabulary: Vocabulary, rows: Sequence[Mapping[str, str | None]]) -> Self:
        """Events that a user made up, in one new session. Keys are the fields and `text`."""
        text = np.array([row.get("text") for row in rows], dtype=object)
        codes = [vocabulary.terms[f].codes([row.get(f) for row in rows]) for f in FIELDS]
        return cls(
            vocabulary,
            codes=np.column_stack(codes).astype(np.int32),
            person=np.full(len(rows), -1),
            session=np.full(len(rows), np.iinfo(np.int32).max),
            time=np.full(len(rows), np.nan),
            is_call=np.asarray(pd.notna(text)),
            bought=np.full(len(rows), not vocabulary.has_goal),
            text=text,
        )

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def item(self) -> Array:
        return self._known("item")

    @cached_property
    def action(self) -> Array:
        return self._known("action")

    @cached_property
    def section(self) -> Array:
        return self._known("section")

    @cached_property
    def object(self) -> Array:
        return self._known("object")

    @property
    def any_item(self) -> Array:
        """The item's code even if it is new in the test period: for the user's own models."""
        return self.codes[:, 0]

    @cached_property
    def is_recognised(self) -> Array:
        """Whether any of the event's four fields was seen before the test period."""
        return np.asarray(
            (self.item >= 0) | (self.action >= 0) | (self.section >= 0) | (self.object >= 0)
        )

    def take(self, rows: Array) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def followed_by(self, *more: Self) -> Self:
        joined = {n: np.concatenate([getattr(each, n) for each in (self, *more)]) for n in _COLUMNS}
        return replace(self, **joined)  # type: ignore[arg-type]

    def _known(self, field: str) -> Array:
        codes = self.codes[:, FIELDS.index(field)]
        return np.where(codes < self.vocabulary.terms[field].known, codes, -1)


_COLUMNS = [field.name for field in fields(Events) if field.name != "vocabulary"]
