"""The numbers that stand for items, actions and attributes, and the rules of eligibility."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recsys_core.cases.ragged import Array
from recsys_core.store.tables import Task

FIELDS = ("item", "action", "section", "object")


@dataclass(frozen=True)
class Terms:
    """Names by code. The first `known` existed before the test period; models see only those."""

    names: Array
    known: int

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names, dtype=object)

    def codes(self, names: Sequence[str | None] | Array) -> Array:
        """The code of each name, or -1."""
        return np.asarray(self._index.get_indexer(pd.Index(names, dtype=object)))

    def decode(self, codes: Array) -> Array:
        """The name of each code, or None for -1."""
        return pick(self.names, codes)


@dataclass(frozen=True)
class Attribute:
    """A profile column that models may read: a category with `levels`, or else a number."""

    name: str
    levels: tuple[str, ...] | None = None
    mean: float = 0.0
    spread: float = 1.0

    def encode(self, values: pd.Series) -> Array:
        """The number itself or the level's index, and NaN for unknown."""
        if self.levels is None:
            return np.asarray(values.astype("float64"))
        codes = pd.Index(self.levels).get_indexer(values)
        return np.where(codes < 0, np.nan, codes)

    def features(self, encoded: Array) -> Array:
        """One-hot or standardised columns, then one that marks the unknown."""
        if self.levels is None:
            known = np.nan_to_num((encoded[:, None] - self.mean) / self.spread)
        else:
            known = encoded[:, None] == np.arange(len(self.levels))
        return np.column_stack([known, np.isnan(encoded)])


@dataclass(frozen=True)
class Vocabulary:
    task: Task
    terms: Mapping[str, Terms]  # by field
    item_names: Array  # what to show for each item: its name, or else its id
    requires: Array  # each item's base product, or -1
    candidate: Array  # whether test cases may be recommended each item
    exclude_repeats: bool
    attributes: tuple[Attribute, ...] = ()
    has_goal: bool = False  # some action is a purchase; otherwise every item event counts as one
    exclude_viewed: bool = True  # as a repeat, even though the history only shows a look at it

    @property
    def items(self) -> Terms:
        return self.terms["item"]

    @property
    def n_items(self) -> int:
        """The width of a built-in model's scores."""
        return self.items.known

    @cached_property
    def item_seeds(self) -> Array:
        """A fixed random number for each item id, for breaking ties."""
        return np.asarray(pd.util.hash_array(self.items.names).astype(np.uint32))


def pick(values: Array, codes: Array) -> Array:
    """`values[codes]` as objects, with None where the code is negative."""
    picked = np.full(np.shape(codes), None, dtype=object)
    picked[codes >= 0] = values[codes[codes >= 0]]
    return picked
