"""Which items each group is shown, against what it chooses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.cases.ragged import Array
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.privacy import cover_table
from recsys_core.metrics.intervals import ratio
from recsys_core.store.reader import Reader
from recsys_core.training.outcomes import LIST_DEPTH

MOST_ITEMS = 8  # of those most shown, and as many of those most chosen


@dataclass(frozen=True)
class Exposure:
    """Shares are of a group's places in lists (`shown`), and of its choices (`chosen`)."""

    groups: pd.DataFrame  # a row per group; docs/fairness.md lists the columns
    items: pd.DataFrame  # group, item, name, shown, chosen; NaN where too few users are behind it
    popular_items: int  # how many items make up the more popular half of all choices
    k: int

    @property
    def legend(self) -> str:
        return (
            f"This covers the top {self.k}. Popular items are the {self.popular_items:,} that make "
            "up half of all choices. A larger group is shown more different items by chance alone; "
            "the effective number, of equally frequent items, depends on that less."
        )


def exposure(auditor: Auditor, model: str, attribute: str) -> Exposure:
    reader, population = auditor.reader, auditor.population
    at = population.index(auditor.audited(attribute))
    grouping, kept = population.groupings[at], population.suppression.kept
    is_shown = ~population.suppression.hidden[at]
    k = min(auditor.settings.k, LIST_DEPTH)
    members = pd.DataFrame(
        {"case_no": np.array(auditor.numbers), "code": grouping.codes, "person": population.people}
    )[kept]
    lists = reader.model_table(model, "lists")
    sources = {
        "shown": f"(SELECT case_no, item FROM {lists} WHERE rank <= {k})",
        "chosen": f"(SELECT case_no, item FROM targets WHERE case_no >= {auditor.numbers.start})",
    }
    catalogue = reader.frame("SELECT item_id AS item, name FROM catalogue ORDER BY catalogue.item")
    shape = (len(grouping.labels), len(catalogue))
    counts = {n: _tally(reader, members, rows, "count(*)", shape) for n, rows in sources.items()}
    shares = {n: ratio(each, each.sum(axis=1, keepdims=True)) for n, each in counts.items()}

    is_popular = reader.remember("popular half", lambda: _popular_half(reader, len(catalogue)))
    cases = np.bincount(members["code"], minlength=shape[0])
    listed = is_shown & (cases > 0)
    groups = pd.DataFrame(
        {
            "group": grouping.labels,
            "cases": cases,
            "different_items": np.count_nonzero(counts["shown"], axis=1),
            "coverage": np.count_nonzero(counts["shown"], axis=1) / len(catalogue),
            "effective_items": ratio(1, (shares["shown"] ** 2).sum(axis=1)),
            **{f"popular_{name}": each @ is_popular for name, each in shares.items()},
        }
    )[listed]

    leading = (
        np.argsort(-c[listed].sum(axis=0), kind="stable")[:MOST_ITEMS] for c in counts.values()
    )
    top = pd.unique(np.concatenate(list(leading)))
    items = pd.DataFrame({"group": np.repeat(grouping.labels, len(top))})
    items = items.join(catalogue.iloc[np.tile(top, shape[0])].reset_index(drop=True))
    for name, rows in sources.items():
        among = f"(FROM {rows} WHERE item IN ({', '.join(map(str, top))}))"
        users = _tally(reader, members, among, "count(DISTINCT person)", shape)[:, top]
        rest = counts[name].sum(axis=1) - counts[name][:, top].sum(axis=1)
        hidden = _hidden(users, rest, population.smallest)
        items[name] = np.where(hidden, np.nan, shares[name][:, top]).ravel()
    items = items[np.repeat(listed, len(top))]
    return Exposure(
        groups.reset_index(drop=True), items.reset_index(drop=True), int(is_popular.sum()), k
    )


def _tally(
    reader: Reader, members: pd.DataFrame, rows: str, count: str, shape: tuple[int, int]
) -> Array:
    """[group, item]."""
    found = reader.arrays(
        f"SELECT code, item, {count} AS n FROM {rows} JOIN members USING (case_no) GROUP BY ALL",
        members=members,
    )
    table = np.zeros(shape, dtype=np.int32)
    table[found["code"], found["item"]] = found["n"]
    return table


def _hidden(users: Array, rest: Array, smallest: int) -> Array:
    """[group, item]. A group's shares add up to one, with `rest` for the items not listed."""
    rows = []
    for line in np.column_stack([users, rest]):
        is_rest = np.arange(len(line)) == len(line) - 1
        is_secret = (line < smallest) & ~is_rest
        rows.append(cover_table(line, is_secret | is_rest, is_secret, line, smallest)[:-1])
    return np.array(rows)


def _popular_half(reader: Reader, items: int) -> Array:
    """By item. It goes by the cases before the test period, where there are any."""
    end = reader.summary.train_cases + reader.summary.validation_cases or np.iinfo(np.int32).max
    found = reader.arrays(
        """SELECT item, count(*) AS times FROM targets WHERE case_no < ?
           GROUP BY item ORDER BY times DESC, item""",
        [end],
    )
    before = np.cumsum(found["times"]) - found["times"]
    return np.isin(np.arange(items), found["item"][before < found["times"].sum() / 2])
