"""The one case type: a history, a profile, the eligible items and the targets, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.events import Events
from recsys_core.cases.ragged import Ragged, count_matrix, run_starts
from recsys_core.cases.vocabulary import Vocabulary


@dataclass(frozen=True)
class Cases:
    events: Events
    history: Ragged  # rows of `events`, oldest first
    targets: Ragged  # item codes
    earlier: Ragged  # items the person had met before, outside this history
    earlier_bought: Ragged  # those of them that the person had bought
    allowed: Ragged  # the only items to recommend, where the source lists them
    number: Array  # the case's number in the workspace, or -1
    person: Array
    user_id: Array  # text, or None for the anonymous
    time: Array  # of the target, in seconds since 1970; NaN without times
    profile: Array  # [case, attribute], as `Attribute.encode` gives it; NaN hides an attribute
    is_training: Array  # the case lies before the test period

    @classmethod
    def of(cls, events: Events, history: Ragged) -> Self:
        """Anonymous cases that have nothing but a history."""
        count = len(history)
        nothing = Ragged.empty(count)
        return cls(
            events,
            history,
            targets=nothing,
            earlier=nothing,
            earlier_bought=nothing,
            allowed=nothing,
            number=np.full(count, -1),
            person=np.full(count, -1),
            user_id=np.full(count, None, dtype=object),
            time=np.full(count, np.nan),
            profile=np.full((count, len(events.vocabulary.attributes)), np.nan),
            is_training=np.zeros(count, dtype=bool),
        )

    def __len__(self) -> int:
        return len(self.history)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.events.vocabulary

    def take(self, which: Array | slice) -> Self:
        """Some of the cases, or copies of them. The events are shared, not copied."""
        columns = {name: getattr(self, name) for name in _PER_CASE}
        return replace(
            self,
            **{n: c.take(which) if isinstance(c, Ragged) else c[which] for n, c in columns.items()},  # type: ignore[arg-type]
        )

    def read_with(self, vocabulary: Vocabulary) -> Self:
        """As a model with this vocabulary reads them, which may be older than the data's."""
        if vocabulary is self.vocabulary:
            return self
        held = {each.name: (at, each) for at, each in enumerate(self.vocabulary.attributes)}
        profile = np.full((len(self), len(vocabulary.attributes)), np.nan)
        for place, attribute in enumerate(vocabulary.attributes):
            if attribute.name in held:
                at, other = held[attribute.name]
                profile[:, place] = attribute.recode(self.profile[:, at], other)
        return replace(self, events=replace(self.events, vocabulary=vocabulary), profile=profile)

    def chunks(self, size: int) -> Iterator[Self]:
        return (self.take(slice(at, at + size)) for at in range(0, len(self), size))

    def with_history(self, history: Ragged) -> Self:
        """The same cases with other histories; or, of a single case, a copy for each history."""
        same = self.take(np.zeros(len(history), dtype=np.int64)) if len(self) == 1 else self
        return replace(same, history=history)

    def tail(self, count: int) -> Self:
        """Only each history's latest `count` events."""
        return replace(self, history=self.history.tail(count))

    def where(self, kept_events: Array) -> Self:
        """Only the events that `kept_events`, a mask over `events`, marks."""
        return replace(self, history=self.history.keep(kept_events[self.history.flat()[1]]))

    def sessions_back(self) -> Array:
        """For each entry of `history.flat()`, how many sessions of its case began later."""
        owners, rows = self.history.flat()
        sessions = self.events.session[rows]
        starts = np.flatnonzero(run_starts(owners, sessions))
        owners = owners[starts]
        pairs = (owners << 32) + sessions[starts] + 1
        _, first, session_of_run = np.unique(pairs, return_index=True, return_inverse=True)
        began = np.argsort(np.argsort(first))[session_of_run]
        counts = np.bincount(owners[first], minlength=len(self))
        return np.repeat(np.cumsum(counts)[owners] - 1 - began, np.diff(starts, append=len(rows)))

    def last_sessions(self, count: int) -> Self:
        return replace(self, history=self.history.keep(self.sessions_back() < count))

    def steps_back(self) -> Array:
        """For each entry of `history.flat()`, how many events follow it."""
        lengths = self.history.lengths
        return np.asarray(np.repeat(lengths, lengths) - 1 - self.history.positions())

    def item_counts(self, weights: Array | None = None) -> sparse.csr_array:
        """[case, known item]: events per item, each weighted as `weights` (in flat order) says."""
        owners, rows = self.history.flat()
        shape = (len(self), self.vocabulary.n_items)
        return count_matrix(owners, self.events.item[rows], shape, weights)

    def target_matrix(self) -> sparse.csr_array:
        return self.targets.marks(self.vocabulary.n_items)

    def owned(self, width: int | None = None) -> sparse.csr_array:
        """[case, known item]: the portfolio, which is what the person had bought by now."""
        return self._held(self.earlier_bought, self.events.bought, width or self.vocabulary.n_items)

    def profile_features(self) -> Array:
        """The profile as a network reads it: one-hot and standardised columns."""
        attributes = self.vocabulary.attributes
        parts = [each.features(self.profile[:, at]) for at, each in enumerate(attributes)]
        return np.column_stack([np.empty((len(self), 0)), *parts]).astype(np.float32)

    def eligible(self) -> Array:
        """[case, any item]: what may be recommended. The same for every model."""
        vocabulary = self.vocabulary
        width = len(vocabulary.items)
        eligible = np.tile(vocabulary.candidate, (len(self), 1))
        eligible[self.is_training] = True
        listed = self.allowed.lengths > 0
        if listed.any():
            eligible[listed] &= self.allowed.take(listed).marks(width).toarray() > 0
        add_ons = np.flatnonzero(vocabulary.requires >= 0)
        if len(add_ons):
            eligible[:, add_ons] &= self.owned(width)[:, vocabulary.requires[add_ons]].toarray() > 0
        if vocabulary.exclude_repeats:
            eligible[self.repeats(width).nonzero()] = False
        return eligible

    def shared_candidates(self) -> Array | None:
        """Any row of `eligible` but for its `repeats`. None if the cases differ in more."""
        vocabulary = self.vocabulary
        if self.allowed.lengths.any() or vocabulary.requires.max(initial=-1) >= 0:
            return None
        if self.is_training.all():
            return np.ones_like(vocabulary.candidate)
        is_alike = not self.is_training.any() or vocabulary.candidate.all()
        return vocabulary.candidate if is_alike else None

    def repeats(self, width: int) -> sparse.csr_array:
        """[case, item]: what is not eligible, where repeats are excluded."""
        return self._held(self.earlier, self.events.bought | self.vocabulary.exclude_viewed, width)

    def _held(self, earlier: Ragged, counts: Array, width: int) -> sparse.csr_array:
        owners, rows = self.history.flat()
        items = np.where(counts[rows], self.events.any_item[rows], -1)
        return (earlier.marks(width) + count_matrix(owners, items, (len(self), width))).sign()


_PER_CASE = [field.name for field in fields(Cases) if field.name != "events"]
