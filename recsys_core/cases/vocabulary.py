"""The numbers that stand for items, actions and attributes, and the rules of eligibility."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.item_lookup import ItemLookup
from recsys_core.store.manifest import ProfileInput
from recsys_core.tasks import Task

FIELDS = ("item", "action", "section", "object")


@dataclass(frozen=True)
class Terms:
    """Names by code. A model sees only the first `known`, which existed when it was fitted."""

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


class Attribute(ProfileInput, frozen=True):
    """Turns a profile column into the numbers that a model reads."""

    def encode(self, values: pd.Series) -> Array:
        """The number itself or the level's index, and NaN for unknown."""
        if self.levels is None:
            return np.asarray(values.astype("float64"))
        codes = pd.Index(self.levels).get_indexer(values)
        return np.where(codes < 0, np.nan, codes)

    def recode(self, encoded: Array, other: "Attribute") -> Array:
        """What `other`, of the same column, has encoded, as this one would have."""
        if self.levels is None or other.levels is None:
            return encoded
        codes = np.nan_to_num(encoded, nan=-1).astype(int)
        return self.encode(pd.Series(pick(np.array(other.levels, dtype=object), codes)))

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
    time_zone: str = "UTC"  # in which days are named; events' times are UTC

    @property
    def items(self) -> Terms:
        return self.terms["item"]

    @property
    def n_items(self) -> int:
        """The width of a built-in model's scores."""
        return self.items.known

    @cached_property
    def lookup(self) -> ItemLookup:
        """For every flag and box that takes an item: `lookup.find(id_or_name)`."""
        return ItemLookup(self.items.names, self.item_names)

    @cached_property
    def has_namesake(self) -> Array:
        """By item, whether another has its name. The code -1 has none."""
        return np.append(pd.Index(self.item_names, dtype=object).duplicated(keep=False), False)

    @cached_property
    def item_seeds(self) -> Array:
        """A fixed random number for each item id, for breaking ties."""
        return np.asarray(pd.util.hash_array(self.items.names).astype(np.uint32))


def pick(values: Array, codes: Array) -> Array:
    """`values[codes]` as objects, with None where the code is negative."""
    picked = np.full(np.shape(codes), None, dtype=object)
    picked[codes >= 0] = values[codes[codes >= 0]]
    return picked
