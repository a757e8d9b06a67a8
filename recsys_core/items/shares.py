"""Each item group's share of a model's places and of the choices, with the person as the unit."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from recsys_core.arrays import Array
from recsys_core.dimensions.grouping import Grouping
from recsys_core.errors import InputError
from recsys_core.items.groups import ItemGroups
from recsys_core.metrics.listed import place_weights, unit_blocks
from recsys_core.models.registry import spec_of
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import RARE, Means
from recsys_core.store.reader import Reader
from recsys_core.training.outcomes import LIST_DEPTH

KINDS = ("slots", "exposure", "chosen")


@dataclass(frozen=True)
class Shares:
    """Flat arrays over [set of cases, item group]."""

    means: dict[str, Means]  # by kind
    correlation: Array  # of the errors of `exposure` and `chosen`


def check_depth(reader: Reader, model: str, k: int) -> None:
    if k > LIST_DEPTH and not spec_of(reader.manifest, model).as_shown:
        raise InputError(f"`k=` is at most {LIST_DEPTH} here, as no more of {model} is stored.")


def model_shares(reader: Reader, model: str, groups: ItemGroups, k: int) -> Shares:
    check_depth(reader, model, k)
    key = "item shares", reader.model(model).parts, groups.attribute, k
    return reader.remember(key, lambda: measure_shares(reader, model, groups, k))


def measure_shares(
    reader: Reader, model: str, groups: ItemGroups, k: int, split: Grouping | None = None
) -> Shares:
    """Over the model's cases or, with a `split` of them, within each of its groups."""
    sets, width = len(split.labels) if split else 1, len(groups.labels)
    sums: defaultdict[str, Array] = defaultdict(lambda: np.zeros(sets * width))
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(sets))

    for side, kinds in _by_person(reader, model, groups, k, split):
        wholes = {kind: parts @ np.ones(width) for kind, parts in kinds.items()}
        for kind, parts in kinds.items():
            (person, cell), whole = _entries(side, parts), wholes[kind]
            for name, each in (("", whole), ("sizes_", whole**2), ("users_", whole > 0)):
                totals[name + kind] += np.bincount(side, each, sets)
            np.add.at(sums[kind], cell, parts.data)
            np.add.at(sums[f"own_{kind}"], cell, parts.data**2)
            np.add.at(sums[f"with_{kind}"], cell, parts.data * whole[person])
            if other := {"exposure": "chosen", "chosen": "exposure"}.get(kind):
                np.add.at(sums[f"{kind}_by"], cell, parts.data * wholes[other][person])
        both = kinds["exposure"] * kinds["chosen"]
        np.add.at(sums["both"], _entries(side, both)[1], both.data)
        totals["both"] += np.bincount(side, wholes["exposure"] * wholes["chosen"], sets)
    shares = {kind: ratio(sums[kind], totals[kind].repeat(width)) for kind in KINDS}
    # Only a rare share's interval asks for the largest residual, which takes a second pass.
    if any(((each > 0) & (each < RARE)).any() for each in shares.values()):
        for side, kinds in _by_person(reader, model, groups, k, split):
            for kind, parts in kinds.items():
                person, cell = _entries(side, parts)
                residuals = parts.data - shares[kind][cell] * (parts @ np.ones(width))[person]
                np.maximum.at(sums[f"largest_{kind}"], cell, residuals)
    spread = {name: each.repeat(width) for name, each in totals.items()}
    return _shares(sums, defaultdict(sums.default_factory, spread))


def _by_person(
    reader: Reader, model: str, groups: ItemGroups, k: int, split: Grouping | None
) -> Iterator[tuple[Array, dict[str, csr_array]]]:
    """For some people at a time: each one's set of cases, and by kind [person, item group]."""

    def summed(rows: csr_array, weights: Array) -> csr_array:
        return csr_array((weights, rows.indices, rows.indptr), rows.shape) @ groups.members

    for units in unit_blocks(reader, model, k, split.codes if split else None):
        kinds = {
            "slots": summed(units.listed, np.ones(units.listed.nnz)),
            "exposure": summed(units.listed, place_weights(units.listed.data)),
            "chosen": summed(units.chosen, np.ones(units.chosen.nnz)),
        }
        yield units.groups.astype(np.int64), kinds


def _entries(side: Array, parts: csr_array) -> tuple[Array, Array]:
    """Each one's person and cell."""
    person = np.repeat(np.arange(len(side)), np.diff(parts.indptr))
    return person, (side * parts.shape[1])[person] + parts.indices


def _shares(sums: dict[str, Array], totals: dict[str, Array]) -> Shares:
    """A person's residual is their part, less the share of their whole. Its square is expanded."""
    means = {}
    for kind in KINDS:
        value, sizes = ratio(sums[kind], totals[kind]), totals[f"sizes_{kind}"]
        squares = sums[f"own_{kind}"] - 2 * value * sums[f"with_{kind}"] + value**2 * sizes
        squares[squares < 1e-12 * sums[f"own_{kind}"]] = 0  # only rounding is left
        users, largest = totals[f"users_{kind}"], sums[f"largest_{kind}"]
        means[kind] = Means(value, totals[kind], users, squares, sizes, largest)
    shown, chosen = means["exposure"], means["chosen"]
    together = sums["both"] - chosen.value * sums["exposure_by"] - shown.value * sums["chosen_by"]
    together += shown.value * chosen.value * totals["both"]
    correlation = ratio(together, np.sqrt(shown.cluster_ss * chosen.cluster_ss))
    return Shares(means, np.clip(np.nan_to_num(correlation), -1, 1))
