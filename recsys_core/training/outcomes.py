"""The outcomes of a model on some cases: its lists, and where the targets came."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.cases.batch import Cases
from recsys_core.metrics.per_case import per_case_sql
from recsys_core.models.base import Model
from recsys_core.models.scoring import AnyRanking, rankings
from recsys_core.store.database import connect, limit_memory

LIST_DEPTH = 50
ROWS_PER_WRITE = 200_000  # a large catalogue has chunks of few cases, and each write has a price
SECONDS_PER_WRITE = 1.0
ROWS_PER_COMMIT = 2_000_000  # DuckDB keeps each appended DataFrame alive until then
WRITER_BYTES = 300_000_000  # its buffers come on top of the reader's, and writing needs few

TABLES = {
    # A row per target. `rank` is NULL where the target was in no list.
    "ranks": """case_no INTEGER, person INTEGER, item INTEGER, rank INTEGER, nth INTEGER,
                in_history BOOLEAN""",
    "lists": "case_no INTEGER, rank INTEGER, item INTEGER",  # then any score or propensity
    # A row per case that the model is judged on. One with nothing `listed` is unserved, and a miss.
    "served": "case_no INTEGER, listed INTEGER, fallback BOOLEAN",
}


@dataclass(frozen=True)
class Outcomes:
    ranks: pd.DataFrame
    lists: pd.DataFrame
    served: pd.DataFrame


def outcomes_of(model: Model[Any], cases: Cases, depth: int = LIST_DEPTH) -> Iterable[Outcomes]:
    """A chunk of cases at a time."""
    for chunk, ranking in rankings(model, cases):
        top, scores = ranking.best(depth)
        owners, items = top.flat()
        lists = {
            "case_no": chunk.number[owners],
            "rank": top.positions() + 1,
            "item": items,
            "score": scores,
        }
        served = {
            "case_no": chunk.number,
            "listed": top.lengths,
            "fallback": model.falls_back(chunk),
        }
        yield Outcomes(target_ranks(chunk, ranking), pd.DataFrame(lists), pd.DataFrame(served))


def target_ranks(cases: Cases, ranking: AnyRanking) -> pd.DataFrame:
    owners, items = cases.targets.flat()
    ranks = ranking.ranks(owners, items)
    order = np.lexsort((ranks, ranks == 0, owners))
    items, ranks = items[order], ranks[order]
    readers, rows = cases.history.flat()
    met = (readers << 32) + cases.events.any_item[rows]
    return pd.DataFrame(
        {
            "case_no": cases.number[owners],
            "person": cases.person[owners],
            "item": items,
            "rank": pd.arrays.IntegerArray(ranks, ranks == 0),
            "nth": cases.targets.positions() + 1,
            "in_history": pd.Index((owners << 32) + items).isin(met),
        }
    )


def write_outcomes(
    db: DuckDBPyConnection,
    chunks: Iterable[Outcomes],
    on_chunk: Callable[[int], None] = lambda cases_done: None,
) -> None:
    limit_memory(db, WRITER_BYTES)
    db.execute("BEGIN")
    for table, columns in TABLES.items():
        db.execute(f"CREATE TABLE {table} ({columns})")
    done = held = 0
    for some in _gathered(chunks):
        for name in (each for each in ("score", "propensity") if each in some[0].lists):
            db.execute(f"ALTER TABLE lists ADD IF NOT EXISTS {name} DOUBLE")
        for table in TABLES:
            db.append(table, pd.concat([getattr(each, table) for each in some]), by_name=True)
        done += sum(len(each.served) for each in some)
        on_chunk(done)
        if (held := held + sum(len(each.lists) for each in some)) > ROWS_PER_COMMIT:
            db.execute("COMMIT; BEGIN")
            held = 0
    db.execute("COMMIT")


def _gathered(chunks: Iterable[Outcomes]) -> Iterator[list[Outcomes]]:
    """A slow model's come singly, since a job that shows no progress is taken to hang."""
    some, since = [], time.monotonic()
    for chunk in chunks:
        some.append(chunk)
        rows = sum(len(each.lists) for each in some)
        if rows >= ROWS_PER_WRITE or time.monotonic() - since > SECONDS_PER_WRITE:
            yield some
            some, since = [], time.monotonic()
    if some:
        yield some


def measure(model: Model[Any], cases: Cases, k: int) -> pd.DataFrame:
    """Every metric of each case, in the order of their numbers, without storing anything."""
    ranks = pd.concat([target_ranks(*each) for each in rankings(model, cases)])
    with connect() as db:
        db.register("ranks", ranks)
        return db.execute(f"{per_case_sql('ranks', k)} ORDER BY case_no").df()
