"""The change in coverage, on equally many cases a side, since more lists hold more items."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import load_vocabulary
from recsys_core.comparison.pairing import Pairing
from recsys_core.metrics.listed import tally
from recsys_core.metrics.per_case import model_cases
from recsys_core.stats.differences import Difference
from recsys_core.stats.jackknife import FOLDS, jackknife
from recsys_core.stats.numbering import places_in


def coverage_change(pairing: Pairing) -> tuple[float, Difference]:
    """The base's coverage, and the change."""
    tables = [
        _by_fold(pairing, *side) for side in zip(pairing.models, pairing.numbers, strict=True)
    ]
    change = Difference(*jackknife(_covered, tables, [-1, 1]), paired=pairing.paired)
    return float(_covered(tables[0].sum(axis=0))), change


def _covered(times: Array) -> Array:
    return np.asarray((times > 0).mean(axis=-1))


def _by_fold(pairing: Pairing, model: str, numbers: Array) -> Array:
    """[fold, item that can be recommended]: how often it is listed."""
    reader, count = pairing.reader, min(map(len, pairing.numbers))
    cases = model_cases(reader, model)
    places = places_in(cases.numbers, numbers)
    if len(numbers) > count:  # those that come first in a random order of the people
        people = pd.DataFrame({"person": cases.people[places]})
        draws = reader.columns("SELECT hash(person) AS draw FROM own", own=people)["draw"]
        last = np.partition(draws, count)[count]
        places = np.append(places[draws < last], places[draws == last])[:count]
    folds = np.full(len(cases.numbers), -1, np.int8)
    folds[places] = cases.people[places] % FOLDS
    return tally(reader, model, pairing.k, folds, FOLDS)[:, load_vocabulary(reader).candidate]
