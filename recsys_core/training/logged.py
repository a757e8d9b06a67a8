"""Lists or scores from another system, stored as a model's outcomes."""

import time
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from recsys_core.cases.loading import load_test_cases, load_vocabulary, test_numbers
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Array, first_of_run, run_starts
from recsys_core.metrics.ranking import pair_tie_keys
from recsys_core.models.scoring import chunk_size
from recsys_core.store.folder import Store
from recsys_core.store.manifest import DataSummary, ModelEntry, Note
from recsys_core.store.reader import Reader
from recsys_core.training.outcomes import LIST_DEPTH, Outcomes, write_outcomes

UNNAMED = "logged"
DEEPEST_RANK = 10**6


def store_logged_models(store: Store) -> DataSummary:
    """Make a model of each system in `recommendations`. Returns the summary, with their notes."""
    reader = store.reader()
    if reader.summary.task != "logged":
        return reader.summary
    entry = ModelEntry(origin="logged", data_fingerprint=reader.manifest.data.fingerprint)
    query = "SELECT DISTINCT coalesce(model, ?) FROM recommendations ORDER BY 1"
    names = [name for (name,) in reader.rows(query, [UNNAMED])]
    notes = []
    for name in names:
        rows = reader.frame(
            """SELECT case_no, item, rank, score
               FROM recommendations lists JOIN catalogue USING (item_id)
               JOIN (FROM cases LEFT JOIN people USING (person)) judged
                 ON lists.user_id IS NOT DISTINCT FROM judged.user_id
                AND lists.case_id IS NOT DISTINCT FROM judged.case_id
               WHERE coalesce(model, ?) = ?""",
            [UNNAMED, name],
        )
        stated = store_lists(store, name, rows, entry)
        notes += [Note(kind="assumed", text=f"{name}: {text}") for text in stated]
    with store.update() as manifest:
        for name, other in list(manifest.models.items()):
            if other.origin == "logged" and name not in names:
                del manifest.models[name]
        summary = reader.summary.model_copy(update={"notes": [*reader.summary.notes, *notes]})
        manifest.data = manifest.data.model_copy(update={"summary": summary})
    return summary


def store_lists(store: Store, name: str, rows: pd.DataFrame, entry: ModelEntry) -> list[str]:
    """Publish `rows` as the model `name`. Returns what was odd in them, which its entry keeps.

    `rows` has `case_no` (of a test case), `item` (a code), `rank` and `score`, either of which may
    be NaN. In the logged task, lists stand as they were shown. In any other they are cut to the
    eligible items that have a rank or a score, like those of every other model.
    """
    started, reader = time.monotonic(), store.reader()
    as_shown = reader.summary.task == "logged"
    rows = rows.astype({"case_no": np.int64, "item": np.int64, "rank": float, "score": float})
    counts = {}
    is_unscored = (rows["rank"].isna() & rows["score"].isna()).to_numpy()
    fate = "put last in their lists" if as_shown else "left out"
    counts[f"Rows with a missing rank or score, {fate}"] = int(is_unscored.sum())
    if not as_shown:
        rows = rows[~is_unscored]
        is_eligible = _is_eligible(reader, rows)
        counts["Rows with an ineligible item, left out"] = int((~is_eligible).sum())
        rows = rows[is_eligible]

    rows = _sorted(rows)
    is_duplicate = ((rows["case_no"] * 2**32) + rows["item"]).duplicated().to_numpy()
    counts["Duplicate items in a list, kept in their first place only"] = int(is_duplicate.sum())
    rows, tied = _break_ties(reader, rows[~is_duplicate])
    counts["Rows with a tied rank or score, put in a fixed random order"] = tied
    lists = rows.assign(rank=_places(rows, as_shown))

    numbers = test_numbers(reader)
    listed = np.bincount(lists["case_no"] - numbers.start, minlength=len(numbers))
    counts["Cases with an outcome but no list, each a miss"] = int((listed == 0).sum())
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    outcomes = Outcomes(
        ranks=_target_ranks(reader, lists),
        lists=lists.loc[
            (lists["rank"] <= LIST_DEPTH) | as_shown, ["case_no", "rank", "item", "score"]
        ],
        served=pd.DataFrame({"case_no": numbers, "listed": listed, "fallback": False}),
    )
    with store.new_part("model") as part:
        with part.connect() as db:
            write_outcomes(db, [outcomes])
        finished = {
            "part": part.name,
            "seconds": time.monotonic() - started,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "notes": [*entry.notes, *notes],
        }
        store.publish_model(name, entry.model_copy(update=finished))
    return notes


def _order_keys(rows: pd.DataFrame) -> list[Array]:
    """By case, then rank, then falling score. What is missing comes last."""
    rank, score = rows["rank"].fillna(np.inf), rows["score"].fillna(-np.inf)
    return [rows["case_no"].to_numpy(), rank.to_numpy(), -score.to_numpy()]


def _sorted(rows: pd.DataFrame, *tie_breakers: Array) -> pd.DataFrame:
    return rows.iloc[order_by(*_order_keys(rows), *tie_breakers)] if len(rows) else rows


def _is_eligible(reader: Reader, rows: pd.DataFrame) -> Array:
    cases = load_test_cases(reader)
    order = np.argsort(rows["case_no"].to_numpy(), kind="stable")
    numbers, items = rows["case_no"].to_numpy()[order], rows["item"].to_numpy()[order]
    eligible = np.zeros(len(rows), dtype=bool)
    for chunk in cases.chunks(chunk_size(cases)):
        part = slice(*np.searchsorted(numbers, [chunk.number[0], chunk.number[-1] + 1]))
        eligible[order[part]] = chunk.eligible()[numbers[part] - chunk.number[0], items[part]]
    return eligible


def _break_ties(reader: Reader, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Sorted `rows` under the rule for ties, and how many of those with a rank or score tie."""
    is_tied = ~run_starts(*_order_keys(rows))
    is_tied[:-1] |= is_tied[1:].copy()
    if not is_tied.any():
        return rows, 0
    seeds = load_vocabulary(reader).item_seeds[rows["item"].to_numpy()]
    keys = pair_tie_keys(rows["case_no"].to_numpy(), seeds)
    has_order = rows[["rank", "score"]].notna().any(axis=1).to_numpy()
    return _sorted(rows, keys), int((is_tied & has_order).sum())


def _places(rows: pd.DataFrame, as_shown: bool) -> Array:
    """Each row's place in its list, from 1.

    A list that was shown keeps the ranks in its file, gaps included, if they are places: whole
    numbers, with most lists starting at 1, or most at 0. Any other ranks only give an order.
    """
    is_first = run_starts(rows["case_no"].to_numpy())
    places = np.arange(len(rows)) - first_of_run(is_first) + 1
    given = rows["rank"]
    start = given[is_first].median()
    is_place = given.between(0, DEEPEST_RANK) & (given % 1 == 0)
    if not (as_shown and start in (0, 1) and (is_place | given.isna()).all()):
        return places
    skipped = (given + 1 - start - places).fillna(0).clip(lower=0)
    return np.asarray(places + skipped.groupby(rows["case_no"].to_numpy()).cummax(), np.int64)


def _target_ranks(reader: Reader, lists: pd.DataFrame) -> pd.DataFrame:
    return reader.frame(
        """SELECT case_no, person, item, rank,
                  row_number() OVER (PARTITION BY case_no ORDER BY rank NULLS LAST, item) AS nth,
                  EXISTS (FROM log WHERE log.person = cases.person AND log.item = targets.item
                          AND log.event >= cases.start AND log.event < cases.stop) AS in_history
           FROM targets JOIN cases USING (case_no) LEFT JOIN given USING (case_no, item)
           WHERE case_no >= ? ORDER BY case_no, nth""",
        [test_numbers(reader).start],
        given=lists,
    )
