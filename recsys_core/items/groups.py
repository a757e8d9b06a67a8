"""The catalogue in groups: by seller, by any other attribute, or by popularity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.describing import item_labels
from recsys_core.cases.loading import known_events, load_vocabulary
from recsys_core.dimensions.attributes import ITEM
from recsys_core.dimensions.bands import band_labels, natural_order
from recsys_core.dimensions.definitions import ITEM_POPULARITY, POPULARITY_LEVELS
from recsys_core.dimensions.grouping import UNKNOWN
from recsys_core.dimensions.lookup import data_dimensions
from recsys_core.errors import InputError
from recsys_core.ingest.header import key
from recsys_core.messages import listed
from recsys_core.store.reader import Reader

POPULARITY, EACH_ITEM = "popularity", "item"
MIN_CHOICES = 20  # of an item, for its popularity to be more than chance
_SELLERS = (
    *("seller", "provider", "vendor", "merchant", "supplier", "publisher", "manufacturer"),
    *("brand", "artist", "author", "creator"),
)


@dataclass(frozen=True)
class ItemGroups:
    attribute: str
    labels: Array
    members: sparse.csr_array  # [item, group]; an item with several values is split equally
    is_circular: bool = False  # the choices that it would be held against put items in its groups

    @property
    def are_sellers(self) -> bool:
        return _seller_rank(self.attribute) < len(_SELLERS)

    @property
    def noun(self) -> str:
        return attribute_noun(self.attribute)


def attribute_noun(attribute: str) -> str:
    """What to call it in a sentence."""
    return attribute.removesuffix("_id").replace("_", " ")


def item_attributes(reader: Reader) -> list[str]:
    """What items can be grouped by, the one that names their sellers first."""
    features = sorted(_features(reader), key=_seller_rank)
    return list(dict.fromkeys([*features, POPULARITY]))


def seller_attribute(reader: Reader) -> str | None:
    """The attribute that says who offers an item, going by its name."""
    first = item_attributes(reader)[0]
    return first if _seller_rank(first) < len(_SELLERS) else None


def item_groups(reader: Reader, by: str | None) -> ItemGroups:
    """By default the sellers, or else popularity."""
    attribute = _resolve(reader, by) if by else seller_attribute(reader) or POPULARITY
    return reader.remember(("item groups", attribute), lambda: _read(reader, attribute))


def each_item(reader: Reader) -> ItemGroups:
    vocabulary = load_vocabulary(reader)
    labels = item_labels(vocabulary, np.arange(len(vocabulary.items)))
    return ItemGroups(EACH_ITEM, labels, sparse.eye_array(len(labels), format="csr"))


def _features(reader: Reader) -> list[str]:
    found = data_dimensions(reader).values()
    names = [each.name.removeprefix(ITEM) for each in found if each.name.startswith(ITEM)]
    return [name for name in names if name != EACH_ITEM]


def _seller_rank(attribute: str) -> int:
    name = key(attribute).removesuffix("_id").removesuffix("_name")
    return _SELLERS.index(name) if name in _SELLERS else len(_SELLERS)


def _resolve(reader: Reader, by: str) -> str:
    offered, asked = item_attributes(reader), by.removeprefix(ITEM)
    for wanted in (key(asked), f"{key(asked)}_id"):
        for name in (*offered, EACH_ITEM):
            if key(name) == wanted:
                return name
    advice = ""
    if key(by) in reader.summary.attributes:
        advice = f" {by} describes people. Give it as `across=`."
    elif len(offered) == 1:
        advice = " Import their attributes with `items=`."
    raise InputError(f"The items have no attribute '{by}'. They have: {listed(offered)}.{advice}")


def _read(reader: Reader, attribute: str) -> ItemGroups:
    is_circular = False
    if attribute in _features(reader):
        items, values, order = _feature_values(reader, attribute)
    elif attribute == POPULARITY:
        found = reader.arrays(ITEM_POPULARITY.format(known=known_events(reader)))
        items, values, order = found["item"], found["value"], list(POPULARITY_LEVELS)
        # With no training period, an item that happens to be chosen once is no longer rare.
        is_by_chance = (found["events"][values != "rare"] < MIN_CHOICES).any()
        is_circular = bool(is_by_chance) and not reader.summary.task.traits.is_trainable
    else:
        return each_item(reader)
    lacking = np.setdiff1d(np.arange(len(load_vocabulary(reader).items)), items)
    rows = pd.DataFrame(
        {"item": np.append(items, lacking), "value": [*values, *[UNKNOWN] * len(lacking)]}
    ).drop_duplicates()
    labels = pd.Index([*(label for label in order if label != UNKNOWN), UNKNOWN], dtype=object)
    labels = labels[labels.isin(rows["value"])]
    parts = 1 / np.bincount(rows["item"])[rows["item"]]
    members = sparse.csr_array((parts, (rows["item"], labels.get_indexer(rows["value"]))))
    return ItemGroups(attribute, labels.to_numpy(), members, is_circular)


def _feature_values(reader: Reader, feature: str) -> tuple[Array, Array, list[str]]:
    """Items, their values, and the values in order. A number is banded, unless it is a seller's."""
    found = reader.arrays(
        """SELECT item, value FROM item_features JOIN catalogue USING (item_id)
           WHERE feature = ? AND value NOTNULL""",
        [feature],
    )
    edges = data_dimensions(reader)[ITEM + feature].edges
    if not edges or _seller_rank(feature) < len(_SELLERS):
        return found["item"], found["value"], natural_order(set(found["value"]))
    bands = band_labels(edges, whole=False)
    places = np.searchsorted(edges, found["value"].astype(float), side="right")
    return found["item"], np.array(bands, dtype=object)[places], bands
