"""Which items each group is shown, against what it chooses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.describing import item_table
from recsys_core.cases.loading import load_vocabulary
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.privacy import round_table
from recsys_core.metrics.listed import tally
from recsys_core.metrics.per_case import by_case, model_cases
from recsys_core.stats.intervals import ratio
from recsys_core.stats.numbering import places_in
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST
from recsys_core.training.outcomes import LIST_DEPTH

MAX_ITEMS = 8  # of those most shown, and as many of those most chosen


@dataclass(frozen=True)
class Exposure:
    """Shares are of a group's places in lists (`shown`), and of its choices (`chosen`)."""

    groups: pd.DataFrame  # a row per group; docs/fairness.md lists the columns
    items: pd.DataFrame  # group, item, name, label, shown, chosen
    popular_items: int  # how many items make up the more popular half of all choices
    k: int

    @property
    def legend(self) -> str:
        return (
            f"This covers the top {self.k}. Popular items are the {self.popular_items:,} that make "
            "up half of all choices. A larger group is shown more different items by chance alone; "
            "the effective number, of equally frequent items, depends on that less. A small group "
            "shows neither."
        )


def exposure(auditor: Auditor, attribute: str) -> Exposure:
    reader, population = auditor.reader, auditor.population
    at = population.index(auditor.audited(attribute))
    grouping, listed = population.groupings[at], population.is_large(at)
    k = min(auditor.settings.k, LIST_DEPTH)
    numbers = model_cases(reader, auditor.model).numbers
    codes = np.full(len(numbers), -1, np.int16)
    codes[places_in(numbers, auditor.cases.numbers)] = grouping.codes
    vocabulary = load_vocabulary(reader)
    catalogue = vocabulary.items
    shape = (len(grouping.labels), len(catalogue))
    counts = {
        name: tally(reader, auditor.model, k, codes, shape[0], what)
        for name, what in (("shown", "places"), ("chosen", "choices"))
    }
    shares = {n: ratio(each, each.sum(axis=1, keepdims=True)) for n, each in counts.items()}

    is_popular = reader.remember("popular half", lambda: _popular_half(reader, len(catalogue)))
    cases = np.bincount(grouping.codes, minlength=shape[0])
    groups = pd.DataFrame(
        {
            "group": grouping.labels,
            "cases": cases,
            "different_items": np.count_nonzero(counts["shown"], axis=1),
            "effective_items": ratio(1, (shares["shown"] ** 2).sum(axis=1)),
            **{f"popular_{name}": each @ is_popular for name, each in shares.items()},
        }
    )
    users = population.effective_users(at)
    if auditor.settings.rounded:
        sizes, popular = ["different_items", "effective_items"], ["popular_shown", "popular_chosen"]
        groups = round_table(groups, users, counts=["cases"], shares=popular, sizes=sizes)
        groups = groups.round({"different_items": 0, "effective_items": 1})
        groups["different_items"] = groups["different_items"].clip(0, len(catalogue))
    groups.insert(3, "coverage", groups["different_items"] / len(catalogue))

    leading = (
        np.argsort(-c[listed].sum(axis=0), kind="stable")[:MAX_ITEMS] for c in counts.values()
    )
    top = pd.unique(np.concatenate(list(leading)))
    items = pd.DataFrame({"group": np.repeat(grouping.labels, len(top))})
    items = items.join(item_table(vocabulary, np.tile(top, shape[0])))
    for name, each in shares.items():
        column = pd.DataFrame({name: each[:, top].ravel()})
        if auditor.settings.rounded:
            # An item fills only one of a case's places, so a user moves its share that much less.
            places = users * ratio(counts[name].sum(axis=1), cases)
            column = round_table(column, np.repeat(places, len(top)), shares=[name])
        items = items.join(column)
    groups, items = groups[listed], items[np.repeat(listed, len(top))]
    return Exposure(
        groups.reset_index(drop=True), items.reset_index(drop=True), int(is_popular.sum()), k
    )


def _popular_half(reader: Reader, items: int) -> Array:
    """By item. It goes by the cases before the test period, where there are any."""
    rows = reader.columns("SELECT case_no, item FROM targets")
    if reader.summary.train_cases:
        periods = "SELECT case_no, period AS code FROM cases"
        rows["item"] = rows["item"][by_case(reader, periods, rows["case_no"], np.int8) < TEST]
    times = np.bincount(rows["item"], minlength=items)
    order = np.argsort(-times, kind="stable")
    before = np.cumsum(times[order]) - times[order]
    return np.isin(np.arange(items), order[before < times.sum() / 2])
