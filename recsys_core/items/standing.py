"""How often and where each model lists one item, and why a model never does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recsys_core.cases.describing import case_titles, item_labels
from recsys_core.cases.loading import known_events, load_vocabulary
from recsys_core.items.exposure import percent
from recsys_core.items.shares import check_depth
from recsys_core.messages import counted
from recsys_core.metrics.listed import place_weights
from recsys_core.models.registry import spec_of
from recsys_core.stats.intervals import ratio
from recsys_core.stats.means import estimate_from_totals
from recsys_core.store.reader import Reader

KINDS = {
    "listed and chosen": "rank <= {k} AND chosen",
    "listed, not chosen": "rank <= {k} AND NOT chosen",
    "chosen, not listed": "coalesce(rank > {k}, true) AND chosen",
}
CASES_OF_A_KIND = 3


def item_cases_sql(reader: Reader, model: str, item: int) -> str:
    """A row per case of the model: `person`, the item's `rank` or NULL, and if it was `chosen`."""
    lists, ranks, served = (reader.model_table(model, t) for t in ("lists", "ranks", "served"))
    return f"""(SELECT case_no, person, rank,
                       case_no IN (SELECT case_no FROM {ranks} WHERE item = {item}) AS chosen
                FROM {served} JOIN cases USING (case_no)
                LEFT JOIN (SELECT case_no, rank FROM {lists} WHERE item = {item})
                USING (case_no))"""


def standings(reader: Reader, models: Sequence[str], item: int, k: int) -> pd.DataFrame:
    """A row per model; docs/commands.md lists the columns."""
    return pd.DataFrame([_standing(reader, model, item, k) for model in models])


def places(reader: Reader, model: str, item: int, k: int) -> pd.DataFrame:
    """For each `place` up to `k`, the number of `lists` that have the item there."""
    query = f"SELECT rank FROM {reader.model_table(model, 'lists')} WHERE item = ? AND rank <= ?"
    counts = np.bincount(reader.arrays(query, [item, k])["rank"], minlength=k + 1)
    return pd.DataFrame({"place": np.arange(1, k + 1), "lists": counts[1:]})


def example_cases(reader: Reader, model: str, item: int, k: int) -> pd.DataFrame:
    """The latest few of each `kind`: `case`, `title`, and the item's `rank`."""
    each = (
        f"""(SELECT '{kind}' AS kind, case_no AS "case", rank FROM own
             WHERE {condition.format(k=k)} ORDER BY case_no DESC LIMIT {CASES_OF_A_KIND})"""
        for kind, condition in KINDS.items()
    )
    own = item_cases_sql(reader, model, item)
    rows = reader.frame(f"WITH own AS MATERIALIZED {own} {' UNION ALL '.join(each)}")
    return rows.assign(title=case_titles(reader, rows["case"].to_numpy()))


def standing_sentence(row: pd.Series, label: str, title: str, k: int) -> str:
    """`row` is one of `standings`."""
    chosen = f"It was chosen in {percent(row['chosen_in'])} of those cases" + (
        f", and listed in {row['hits']:,} of these {row['choices']:,}." if row["lists"] else "."
    )
    if not row["choices"]:
        chosen = "They have no outcomes." if pd.isna(row["chosen"]) else "Nobody chose it there."
    cases = counted(row["cases"], "list")
    if not row["lists"]:
        return f"{label} is in the top {k} of none of {title}'s {cases}. {chosen}"
    return (
        f"{label} is in the top {k} of {percent(row['listed_in'])} of {title}'s {cases}, "
        f"typically at place {row['median_place']:.0f}. {chosen}"
    )


def why_never(reader: Reader, model: str, item: int) -> str:
    """The first reason that holds, for an item that is in no top k."""
    entry, spec = reader.model(model), spec_of(reader.manifest, model)
    vocabulary = load_vocabulary(reader, entry.inputs)
    lists = reader.model_table(model, "lists")
    ((best, deepest),) = reader.rows(
        f"SELECT min(rank) FILTER (item = ?), max(rank) FROM {lists}", [item]
    )
    near = f"It is nowhere in the first {deepest or 0} places"
    near = f"The nearest that it comes is place {best}" if best else near
    if not (spec.scores_live or entry.part):
        return f"{near}. These lists were made elsewhere, and do not say why."
    if not vocabulary.candidate[item]:
        return "It is not among the candidates that were imported, so no model may list it."
    if item >= vocabulary.n_items:
        return "It first appears after the model's training data, so the model does not know it."
    if not best and (base := vocabulary.requires[item]) >= 0:
        (name,) = item_labels(vocabulary, np.array([base]))
        return f"{near}. It may be listed only for people who have {name}."
    ((own, ahead),) = reader.rows(
        f"""WITH counts AS (SELECT item, count(*) AS n FROM {known_events(reader)}
                            WHERE item >= 0 GROUP BY item),
                 mine AS (SELECT coalesce(max(n), 0) AS own FROM counts WHERE item = ?)
            SELECT any_value(own), count(*) FILTER (n > own) FROM mine LEFT JOIN counts ON true""",
        [item],
    )
    if not own:
        return (
            f"{near}. It has no event before the test period, so there was nothing to learn from."
        )
    return (
        f"{near}. It has {counted(own, 'event')} before the test period, which makes it number "
        f"{ahead + 1:,} by popularity."
    )


def _standing(reader: Reader, model: str, item: int, k: int) -> dict[str, object]:
    check_depth(reader, model, k)
    by_user = reader.arrays(
        f"""SELECT count(*) AS cases, count(*) FILTER (rank <= {k}) AS lists,
                   count(*) FILTER (chosen) AS choices,
                   count(*) FILTER (chosen AND rank <= {k}) AS hits
            FROM {item_cases_sql(reader, model, item)} GROUP BY person"""
    )
    by_rank = reader.columns(
        f"""SELECT rank, count(*) AS lists, count(nullif(item = {item}, false)) AS own
            FROM {reader.model_table(model, "lists")} WHERE rank <= {k} GROUP BY 1 ORDER BY 1"""
    )
    own, everything = (by_rank[name] @ place_weights(by_rank["rank"]) for name in ("own", "lists"))
    so_far = np.cumsum(by_rank["own"])
    place = int(by_rank["rank"][np.searchsorted(so_far, so_far[-1] / 2)]) if own else None
    ((choices,),) = reader.rows(f"SELECT count(*) FROM {reader.model_table(model, 'ranks')}")
    row: dict[str, object] = {"model": model} | {n: int(c.sum()) for n, c in by_user.items()}
    for name, counted_as in (("listed_in", "lists"), ("chosen_in", "choices")):
        found = estimate_from_totals(by_user[counted_as].astype(float), by_user["cases"])
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    shares = {
        "exposure": ratio(own, everything),
        "chosen": ratio(by_user["choices"].sum(), choices),
    }
    return row | {"median_place": place or np.nan} | {n: float(s) for n, s in shares.items()}
