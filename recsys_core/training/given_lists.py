"""From rows of lists that were made elsewhere to outcomes: their order, places and hits."""

from collections import Counter

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import load_cases, load_vocabulary
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import first_of_run, run_starts
from recsys_core.metrics.ranking import pair_tie_keys
from recsys_core.models.scoring import chunk_size
from recsys_core.store.reader import Reader
from recsys_core.training.outcomes import LIST_DEPTH, Outcomes


def list_outcomes(
    reader: Reader,
    rows: pd.DataFrame,
    numbers: Array,
    start: int | None,
    counts: Counter[str],
    *,
    as_shown: bool,
) -> Outcomes:
    """Of the cases with these `numbers`. It adds what it mends to `counts`.

    `start` is the rank of the first place, or None if the ranks only give an order.
    """
    rows = _in_order(rows)
    is_unscored = _is_unscored(rows)
    fate = "put last in their lists" if as_shown else "left out"
    counts[f"Rows with a missing rank or score, {fate}"] += int(np.count_nonzero(is_unscored))
    if not as_shown:
        rows = rows[~is_unscored]
        is_eligible = _is_eligible(reader, rows, numbers)
        counts["Rows with an ineligible item, left out"] += int((~is_eligible).sum())
        rows = rows[is_eligible]

    distinct = _without_duplicates(rows)
    counts["Duplicate items in a list, kept in their first place only"] += len(rows) - len(distinct)
    rows, tied = _break_ties(reader, distinct)
    counts["Rows with a tied rank or score, put in a fixed random order"] += tied
    listed = np.diff(np.searchsorted(rows["case_no"], numbers), append=len(rows)).astype(np.int32)
    counts["Cases with no list, each a miss"] += int((listed == 0).sum())
    lists = rows.assign(rank=_places(rows, listed, start))
    return Outcomes(
        ranks=_target_ranks(reader, lists, numbers, listed),
        lists=lists if as_shown else lists[lists["rank"] <= LIST_DEPTH],
        served=pd.DataFrame({"case_no": numbers, "listed": listed, "fallback": False}),
    )


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By `_order_keys`, as most rows already are."""
    is_later = np.zeros(max(len(rows) - 1, 0), bool)
    for key in reversed(keys := _order_keys(rows)):
        is_later = (key[:-1] > key[1:]) | (is_later & (key[:-1] == key[1:]))
    return rows.iloc[order_by(*keys)] if is_later.any() else rows


def _is_unscored(rows: pd.DataFrame) -> Array:
    return np.asarray(np.all([rows[c].isna() for c in ("rank", "score") if c in rows], axis=0))


def _order_keys(rows: pd.DataFrame) -> list[Array]:
    """By case, then rank, then falling score. What is missing comes last."""
    scores = [-rows["score"].fillna(-np.inf).to_numpy()] if "score" in rows else []
    return [rows["case_no"].to_numpy(), rows["rank"].fillna(np.inf).to_numpy(), *scores]


def _is_eligible(reader: Reader, rows: pd.DataFrame, numbers: Array) -> Array:
    cases, owners, items = load_cases(reader, numbers), rows["case_no"], rows["item"].to_numpy()
    eligible = np.zeros(len(rows), dtype=bool)
    for chunk in cases.chunks(chunk_size(cases)):
        own = slice(*np.searchsorted(owners, [chunk.number[0], chunk.number[-1] + 1]))
        places = np.searchsorted(chunk.number, owners.to_numpy()[own])
        eligible[own] = chunk.eligible()[places, items[own]]
    return eligible


def _without_duplicates(rows: pd.DataFrame) -> pd.DataFrame:
    pairs = _pairs(rows["case_no"].to_numpy(), rows["item"].to_numpy())
    # Sorting rules them out several times sooner than hashing finds them.
    return rows if run_starts(np.sort(pairs)).all() else rows[~pd.Index(pairs).duplicated()]


def _break_ties(reader: Reader, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Sorted `rows` under the rule for ties, and how many of those with a rank or score tie."""
    is_first = run_starts(*_order_keys(rows))
    is_tied = ~is_first
    is_tied[:-1] |= is_tied[1:].copy()
    if not is_tied.any():
        return rows, 0
    seeds = load_vocabulary(reader).item_seeds[rows["item"].to_numpy()]
    keys = pair_tie_keys(rows["case_no"].to_numpy(), seeds)
    order = order_by(np.cumsum(is_first), keys)
    return rows.iloc[order], int((is_tied & ~_is_unscored(rows)).sum())


def _places(rows: pd.DataFrame, listed: Array, start: int | None) -> Array:
    """Each row's place in its list, from 1. With a `start`, the gaps in the ranks are kept."""
    before = np.repeat(np.cumsum(listed, dtype=np.int32) - listed, listed)
    places = np.arange(1, len(rows) + 1, dtype=np.int32) - before
    if start is not None and ((skipped := rows["rank"] - (places - 1 + start)) > 0).any():
        places += np.fmax(skipped, 0).groupby(before).cummax().to_numpy(np.int32)
    return places


def _target_ranks(
    reader: Reader, lists: pd.DataFrame, numbers: Array, listed: Array
) -> pd.DataFrame:
    span = f"case_no BETWEEN {numbers[0]} AND {numbers[-1]}"
    in_history = """EXISTS (FROM log WHERE log.person = cases.person AND log.item = targets.item
                            AND log.event >= cases.start AND log.event < cases.stop)"""
    has_log = reader.remember("has log", lambda: bool(reader.rows("FROM log LIMIT 1")))
    found = reader.arrays(
        f"""SELECT case_no, person, item, {in_history if has_log else "false"} AS in_history
            FROM targets JOIN cases USING (case_no) WHERE {span}"""
    )
    owners = np.searchsorted(numbers, found["case_no"])
    is_own = numbers[owners] == found["case_no"]
    targets, owners = {name: each[is_own] for name, each in found.items()}, owners[is_own]
    ranks = _ranks_in_lists(lists, listed, owners, targets["item"])
    order = order_by(owners, np.where(ranks, ranks, ranks.max(initial=0) + 1), targets["item"])
    targets, ranks = {name: each[order] for name, each in targets.items()}, ranks[order]
    targets["rank"] = pd.arrays.IntegerArray(ranks, ranks == 0)
    targets["nth"] = np.arange(1, len(order) + 1) - first_of_run(run_starts(owners[order]))
    return pd.DataFrame(targets, copy=False)


def _ranks_in_lists(lists: pd.DataFrame, listed: Array, owners: Array, items: Array) -> Array:
    """Of each of `items` in the list that `owners` counts to, or else 0."""
    shown = lists["item"].to_numpy()
    # With a bit for each of a list's targets, few of its other items need looking up.
    bits = np.zeros(len(listed), np.int32)
    np.bitwise_or.at(bits, owners, 1 << (items & 31))
    likely = np.flatnonzero(np.repeat(bits, listed) & 1 << (shown & 31) != 0)
    theirs = np.repeat(np.arange(len(listed), dtype=np.int32), listed)[likely]
    found = pd.Index(_pairs(owners, items)).get_indexer(pd.Index(_pairs(theirs, shown[likely])))
    ranks = np.zeros(len(items) + 1, np.int32)  # the last takes the items that are no target
    ranks[found] = lists["rank"].to_numpy()[likely]
    return ranks[:-1]


def _pairs(owners: Array, items: Array) -> Array:
    """A number for each list and item."""
    return np.asarray(owners.astype(np.int64) << 32 | items)
