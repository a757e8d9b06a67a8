"""The ranker's features that do not come from a base model. Each has a name fit to show."""

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import count_matrix
from recsys_core.models.neighbours.similarity import recency_weighted, row_shares
from recsys_core.models.two_stage.candidates import Pairs
from recsys_core.models.two_stage.seasons import SEASONS, season_of, seasonal_tendency
from recsys_core.models.two_stage.statistics import OF_LAST_ITEM, Statistics
from recsys_core.models.two_stage.visits import Visits

Features = dict[str, Array]
DECAY = 0.8
MAX_PAIRED_EVENTS = 50
VALUES_IN_CACHE = 2**21
NEAR_ONE = 1.001  # most cosines of candidates are close to 1, and a logarithm spreads them
MAX_ACTIONS = 12  # with more kinds than this, events are not counted by action


def history_features(visits: Visits, is_timed: bool) -> Features:
    cases, pairs = visits.cases, visits.pairs
    vocabulary, lengths, ones = cases.vocabulary, cases.history.lengths, np.ones(len(visits.rows))
    counts = visits.total(ones)
    features = {
        "times in the history": counts,
        "share of the history": counts / np.maximum(lengths, 1)[pairs.owners],
        "recent times in the history": visits.total(DECAY**visits.steps),
        "events since last met": visits.least(visits.steps),
        "events before first met": visits.least(cases.history.positions()),
        "length of the history": lengths[pairs.owners],
        "share of repeats in the history": (1 - visits.distinct / np.maximum(lengths, 1))[
            pairs.owners
        ],
        "met before this history": pairs.pick(cases.earlier.marks(vocabulary.n_items)),
    }
    if vocabulary.task.traits.history != "session":
        back = cases.sessions_back()
        features["sessions since last met"] = visits.least(back)
        features["recent sessions with it"] = visits.total(DECAY**back)
        sessions = np.zeros(len(cases))
        np.maximum.at(sessions, visits.owners, back + 1.0)
        features["times per session"] = counts / np.maximum(sessions, 1)[pairs.owners]
    if vocabulary.has_goal:
        features["already bought"] = pairs.pick(cases.owned())
    for field in ("action", "section"):
        terms, codes = vocabulary.terms[field], getattr(cases.events, field)[visits.rows]
        for code in range(terms.known if 1 < terms.known <= MAX_ACTIONS else 0):
            features[f"times with {field} '{terms.names[code]}'"] = visits.total(codes == code)
    if is_timed:
        times = cases.events.time[visits.rows]
        ages = visits.latest(times, np.nan)[visits.owners] - times
        stays = np.where(visits.steps > 0, np.diff(times, append=np.nan), 0)
        features["seconds since last met"] = visits.least(ages)
        features["seconds until the next item"] = visits.total(np.nan_to_num(stays))
    return features


def history_shares(cases: Cases) -> sparse.csr_array:
    return row_shares(recency_weighted(cases.tail(MAX_PAIRED_EVENTS), DECAY))


def pair_features(visits: Visits, statistics: Statistics) -> Features:
    """How the candidate goes with the items of the history."""
    cases, pairs, followers = visits.cases, visits.pairs, statistics.followers
    shape = (len(cases), cases.vocabulary.n_items)
    last, previous = (
        count_matrix(np.arange(len(cases)), visits.latest(visits.items, -1, back), shape)
        for back in (0, 1)
    )
    history = history_shares(cases)
    evenly, company = row_shares(history.sign()), statistics.company
    with_last, with_all = last @ company, evenly @ company
    coherence = with_last.multiply(with_all).sum(axis=1)
    like_last, like_history = _similarities(pairs, company, with_last, history @ company)
    features = {
        "follows the last item": pairs.pick(last @ followers),
        "follows the item before": pairs.pick(previous @ followers),
        "follows the history": pairs.pick(history @ followers),
        "precedes the history": pairs.pick(history @ statistics.leaders),
        "shares sessions with the history": pairs.pick(with_all),
        "similar to the last item": like_last,
        "similar to the history": like_history,
        "last item is like the others": coherence[pairs.owners],
    }
    if cases.vocabulary.task.traits.history == "session":
        features["return rate for its place in the history"] = statistics.returns[visits.patterns()]
    features |= {name: pairs.pick(last @ matrix) for name, matrix in statistics.moves.items()}
    for name in OF_LAST_ITEM:
        if name in statistics.by_item:
            features[f"last item's {name}"] = (last @ statistics.by_item[name])[pairs.owners]
    for name, vectors in statistics.regions.items():
        own = vectors[pairs.items]
        for of, weights in (("the last item", last), ("the history", history)):
            cosines = np.vecdot(own, (weights @ vectors)[pairs.owners])
            features[f"in the {name} of {of}"] = -np.log(NEAR_ONE - cosines)
    return features


def _similarities(
    pairs: Pairs, vectors: sparse.csr_array, *by_case: sparse.csr_array
) -> list[Array]:
    """Each pair's entry of `by_case @ vectors.T`, which as a whole would be nearly dense."""
    count, width = pairs.shape
    size = max(1, VALUES_IN_CACHE // width)  # so many cases' vectors are laid end to end
    found, laid = np.empty((len(by_case), len(pairs))), np.zeros(size * width, vectors.dtype)
    for first in range(0, count, size):
        rows = slice(*np.searchsorted(pairs.owners, [first, first + size]))
        own, offsets = vectors[pairs.items[rows]], (pairs.owners[rows] - first) * width
        places = own.indices + np.repeat(offsets.astype(np.int32), np.diff(own.indptr))
        own = sparse.csr_array((own.data, places, own.indptr), (len(offsets), len(laid)))
        for each, products in zip(by_case, found, strict=True):
            some = each[first : first + size].tocoo()
            laid[at := some.row * width + some.col] = some.data
            products[rows] = own @ laid
            laid[at] = 0
    return list(found)


def item_features(visits: Visits, statistics: Statistics) -> Features:
    pairs = visits.pairs
    features = {name: values[pairs.items] for name, values in statistics.by_item.items()}
    for kind, shares in statistics.seasons.items():
        now = visits.latest(visits.cases.events.time[visits.rows], np.nan)
        season = season_of(np.nan_to_num(now, nan=statistics.end))
        own = shares[pairs.items]
        features[f"seasonal tendency of {kind}"] = seasonal_tendency(own)
        features[f"share of {kind} in this season"] = shares[pairs.items, season[pairs.owners]]
        for name, share in zip(SEASONS, own.T, strict=True):
            features[f"share of {kind} in {name}"] = share
    return features
