"""What the two-stage model shows: of its fit, and of one recommendation."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.ragged import run_starts
from recsys_core.exhibits import Chart, Exhibit
from recsys_core.models.two_stage.first_stage import Table
from recsys_core.models.two_stage.sieve import CONTENDERS
from recsys_core.models.two_stage.training_set import RankerTrainingSet

SHOWN_FEATURES = 12
SHORT_LIST = 3
EVERY_SOURCE = "all together"


def recall_exhibit(training_set: RankerTrainingSet, n_items: int) -> Exhibit:
    ranks, is_small = training_set.target_ranks, n_items <= training_set.stage.depth
    depth = min(SHORT_LIST, training_set.stage.depth) if is_small else training_set.stage.depth
    found = ranks <= depth
    alone = found.mul(found.sum(axis=1) == 1, axis=0)
    table = pd.DataFrame({"recall": found.mean(), "found by it alone": alone.mean()})
    table.loc[EVERY_SOURCE] = found.any(axis=1).mean(), np.nan
    table = table.sort_values("recall", ascending=False).rename_axis("source").reset_index()
    together = (
        f"{found.any(axis=1).mean():.1%} of the targets of {training_set.cases:,} validation cases"
    )
    if is_small:
        text = (
            f"With {n_items} items, every item is a candidate. To compare the sources: "
            f"{together} were in some source's top {depth}."
        )
    else:
        text = (
            f"Each source proposes its top {depth}. Together they held {together}; "
            "the ranker cannot reach the rest."
        )
    text += "".join(
        f" {name} was left out: {cause}" for name, cause in training_set.left_out.items()
    )
    return Exhibit("Candidate recall", text, table, Chart(kind="bar", x="recall", y="source"))


def importance_exhibits(
    columns: list[tuple[str, str]], contributions: Array, lists: Array
) -> list[Exhibit]:
    """From the effects in some whole lists. What moves a whole list alike does not count."""
    values = pd.DataFrame(contributions, columns=pd.MultiIndex.from_tuples(columns))
    values -= values.groupby(lists).transform("mean")
    by_feature = values.abs().mean().set_axis(_names(columns))
    by_group = values.T.groupby(level=0).sum().T.abs().mean()
    method = f"mean absolute effect within a list, over {run_starts(lists).sum():,} lists"
    exhibits = []
    for title, kind, sizes in (
        ("Feature importance", "feature", by_feature),
        ("Importance by group of features", "group", by_group),
    ):
        shares = (sizes / max(sizes.sum(), 1e-12)).sort_values(ascending=False)
        if kind == "feature":
            shares = _with_rest(shares, 2 * SHOWN_FEATURES)
        text = f"“{shares.index[0]}” does most to order the candidates. Shares are of the {method}."
        table = pd.DataFrame({kind: shares.index, "share": shares.to_numpy()})
        exhibits.append(Exhibit(title, text, table, Chart(kind="bar", x="share", y=kind)))
    return exhibits


def too_few_exhibit(lists: int, least: int) -> Exhibit:
    text = (
        f"Only {lists} past cases had their target among the candidates, and a ranker needs "
        f"{least}. Instead the sources' ranks are blended, each by how many targets it found."
    )
    return Exhibit(
        "No ranker was learned", text, pd.DataFrame({"cases": [lists], "needed": [least]})
    )


def sources_exhibit(table: Table, item_name: str, depth: int, is_contender: bool) -> Exhibit:
    """Of a table with one row."""
    ranks = pd.Series({name: int(ranks[0]) for name, ranks in table.ranks.items()}).sort_values()
    proposing = ranks[ranks <= depth]
    is_small = table.pairs.shape[1] <= depth
    if proposing.empty:
        text = f"No source proposed {item_name}, so it is listed after all candidates."
    else:
        count = f"{len(proposing)} of {len(ranks)} sources proposed {item_name}."
        opening = "Every item is a candidate here." if is_small else count
        text = f"{opening} {ranks.index[0]} put it highest, at rank {ranks.iloc[0]}."
        if not is_contender:
            text += f" It was not among the {CONTENDERS} that reached the ranker, and follows them."
    if not is_contender:
        text += " The explanation is of the score that the ranker would give it."
    rows = {"source": ranks.index, "rank": ranks.where(ranks <= depth).astype("Int64").array}
    return Exhibit("Where it came from", text, pd.DataFrame(rows))


def tree_shap_exhibit(table: Table, contributions: Array, average: float) -> Exhibit:
    """Of a table with one row."""
    names = _names(table.columns)
    effects = pd.Series(contributions, names).sort_values(key=np.abs, ascending=False)
    shown = _with_rest(effects, SHOWN_FEATURES)
    values = pd.Series(table.values[0].astype(float), names).reindex(shown.index)
    text = (
        f"“{effects.index[0]}” moved the score most. An effect is a feature's TreeSHAP value plus "
        f"its linear part. They add up from the average candidate's score, {average:.2f}, to this "
        f"one's, {average + effects.sum():.2f}."
    )
    rows = {"feature": shown.index, "its value": values.to_numpy(), "effect": shown.to_numpy()}
    chart = Chart(kind="bar", x="effect", y="feature")
    return Exhibit("What the ranker weighed", text, pd.DataFrame(rows), chart)


def _names(columns: list[tuple[str, str]]) -> list[str]:
    return [f"{group}: {name}" for group, name in columns]


def _with_rest(values: pd.Series, count: int) -> pd.Series:
    if len(values) <= count:
        return values
    rest = {f"{len(values) - count} other features": values.iloc[count:].sum()}
    return pd.concat([values.iloc[:count], pd.Series(rest)])
