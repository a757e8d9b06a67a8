"""The ranker's features that do not come from a base model. Each has a name fit to show."""

import numpy as np

from recsys_core.cases.batch import Cases
from recsys_core.cases.ragged import Array, count_matrix
from recsys_core.models.neighbours.similarity import recency_weighted
from recsys_core.models.two_stage.candidates import Pairs
from recsys_core.models.two_stage.seasons import SEASONS, season_of, seasonal_tendency
from recsys_core.models.two_stage.statistics import Statistics

Features = dict[str, Array]
DECAY = 0.8
MOST_ACTIONS = 12  # with more kinds than this, events are not counted by action


class Visits:
    """The events with an item in some histories, summed up for each of the ranker's pairs."""

    def __init__(self, cases: Cases, pairs: Pairs) -> None:
        self.cases = cases.where(cases.events.item >= 0)
        self.pairs = pairs
        self.owners, self.rows = self.cases.history.flat()
        self.items = cases.events.item[self.rows]
        self.steps = self.cases.steps_back()
        # One slot for each (case, item) that was met, and a last one for all other pairs.
        met, self._slots = np.unique((self.owners << 32) + self.items, return_inverse=True)
        wanted = (pairs.owners << 32) + pairs.items
        at = np.searchsorted(met, wanted)
        self._pair_slots = np.where(np.append(met, -1)[at] == wanted, at, len(met))
        self._size = len(met) + 1
        self.distinct = np.bincount(met >> 32, minlength=len(cases))

    def total(self, values: Array) -> Array:
        return np.bincount(self._slots, values, self._size)[self._pair_slots]

    def least(self, values: Array) -> Array:
        """NaN for an item that was not met."""
        least = np.full(self._size, np.nan)
        np.fmin.at(least, self._slots, values.astype(float))
        return least[self._pair_slots]

    def latest(self, values: Array, missing: float, back: int = 0) -> Array:
        """By case: the value of the event `back` steps before the end."""
        found = np.full(len(self.cases), missing)
        found[self.owners[self.steps == back]] = values[self.steps == back]
        return found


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
    if vocabulary.task != "next-item":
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
        for code in range(terms.known if 1 < terms.known <= MOST_ACTIONS else 0):
            features[f"times with {field} '{terms.names[code]}'"] = visits.total(codes == code)
    if is_timed:
        times = cases.events.time[visits.rows]
        ages = visits.latest(times, np.nan)[visits.owners] - times
        stays = np.where(visits.steps > 0, np.diff(times, append=np.nan), 0)
        features["seconds since last met"] = visits.least(ages)
        features["seconds until the next item"] = visits.total(np.nan_to_num(stays))
    return features


def follower_features(visits: Visits, statistics: Statistics) -> Features:
    cases, pairs, followers = visits.cases, visits.pairs, statistics.followers
    shape = (len(cases), cases.vocabulary.n_items)
    last, previous = (
        count_matrix(np.arange(len(cases)), visits.latest(visits.items, -1, back), shape)
        for back in (0, 1)
    )
    history = recency_weighted(cases, DECAY)
    return {
        "follows the last item": pairs.pick(last @ followers),
        "follows the item before": pairs.pick(previous @ followers),
        "follows the history": pairs.pick(history @ followers),
        "precedes the last item": pairs.pick(last @ statistics.leaders),
        "precedes the history": pairs.pick(history @ statistics.leaders),
    }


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
