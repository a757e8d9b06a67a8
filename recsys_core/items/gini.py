"""How unevenly exposure is spread over item groups, and how that differs between two models."""

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.items.groups import ItemGroups
from recsys_core.metrics.listed import tally
from recsys_core.metrics.per_case import model_cases
from recsys_core.stats.differences import Difference
from recsys_core.stats.intervals import ratio
from recsys_core.stats.jackknife import FOLDS, jackknife
from recsys_core.store.reader import Reader

GLOSS = "0 if all get the same exposure, near 1 if one gets it all"


def gini(amounts: Array) -> Array:
    """Along the last axis: half the mean difference between two amounts, over their mean."""
    count = amounts.shape[-1]
    weights = 2 * np.arange(count) + 1 - count
    return ratio(np.sort(amounts) @ weights, count * amounts.sum(axis=-1))


def gini_interval(reader: Reader, model: str, groups: ItemGroups, k: int) -> tuple[float, ...]:
    """The Gini coefficient of the groups' exposure, and the ends of its 95% interval."""
    value, low, high, _ = jackknife(gini, [_by_fold(reader, model, groups, k)], [1])
    return value, float(np.clip(low, 0, 1)), float(np.clip(high, 0, 1))


def gini_change(
    reader: Reader, base: str, candidate: str, groups: ItemGroups, k: int, *, paired: bool
) -> tuple[float, float, Difference]:
    """Each model's Gini, and the candidate's less the base's. A rise is less even.

    If `paired`, it is over the cases that the two share.
    """
    pairs = (base, candidate), (candidate, base)
    folds = [_by_fold(reader, one, groups, k, other if paired else None) for one, other in pairs]
    before, after = (float(gini(each.sum(axis=0))) for each in folds)
    return before, after, Difference(*jackknife(gini, folds, [-1, 1]), paired=paired)


def _by_fold(
    reader: Reader, model: str, groups: ItemGroups, k: int, shared_with: str | None = None
) -> Array:
    """[fold, group]: summed exposure."""

    def compute() -> Array:
        cases = model_cases(reader, model)
        folds = cases.people % FOLDS
        if shared_with:
            folds[~np.isin(cases.numbers, model_numbers(reader, shared_with))] = -1
        return np.asarray(tally(reader, model, k, folds, FOLDS, "exposure") @ groups.members)

    parts = [reader.model(each).parts for each in (model, shared_with) if each]
    return reader.remember(("exposure by fold", *parts, groups.attribute, k), compute)
