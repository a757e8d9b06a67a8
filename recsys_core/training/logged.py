"""Lists or scores from another system, stored as a model's outcomes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.arrays import Array
from recsys_core.cases.ragged import run_starts
from recsys_core.cases.request_rows import ShownRows
from recsys_core.cases.requests import request_period
from recsys_core.memory import disk_folder
from recsys_core.store.folder import NewPart
from recsys_core.store.manifest import ModelEntry
from recsys_core.store.reader import Reader
from recsys_core.store.sql import literal, scalar
from recsys_core.training.given_lists import list_outcomes
from recsys_core.training.outcomes import Outcomes, write_outcomes

UNNAMED = "logged"
DEEPEST_RANK = 10**6
ROWS_AT_ONCE = 500_000
_SYSTEM = f"coalesce(model, {literal(UNNAMED)})"


def system_names(db: DuckDBPyConnection) -> list[str]:
    query = f"SELECT DISTINCT {_SYSTEM} FROM runs ORDER BY 1"
    return [name for (name,) in db.execute(query).fetchall()]


def logged_models(
    reader: Reader,
    new_part: Callable[[], NewPart],
    among: str = "true",
    earlier: Mapping[str, ModelEntry] | None = None,
) -> dict[str, ModelEntry]:
    """A model for each system in `recommendations`, with its evaluation in a new part.

    An append judges only the requests `among` some, and reads their ranks as `earlier` were.
    """
    if not reader.summary.requests:
        return {}
    entry = ModelEntry(origin="logged", data_fingerprint=reader.manifest.data.fingerprint)
    # An arm answers for its own requests. Any other system misses where it has no list.
    numbers = None
    if "arms" not in reader.summary.has:
        asked = f"cases WHERE period = {request_period(reader.summary.task)} AND {among}"
        numbers = np.sort(reader.arrays(f"SELECT case_no FROM {asked}")["case_no"])
    models = {}
    with reader.cursor() as db, TemporaryDirectory(prefix="reclens-", dir=disk_folder()) as scratch:
        shown = ShownRows(db, f"FROM runs WHERE {among}", Path(scratch))
        for name in system_names(db):
            runs = f"FROM runs WHERE {among} AND {_SYSTEM} = {literal(name)}"
            own = earlier[name].model_copy(update={"notes": []}) if earlier else entry
            models[name] = _evaluate(reader, db, runs, shown.of, numbers, own, new_part())
    return models


def evaluate_lists(
    reader: Reader, rows: pd.DataFrame, numbers: Array, entry: ModelEntry, part: NewPart
) -> ModelEntry:
    """Judge `rows` on the cases with these `numbers`. Returns `entry` with that.

    `rows` has `case_no`, `item` (a code), `rank` and perhaps `score`, either of which may be
    missing. What was shown was eligible, so such lists stand. Imported scores are cut to the
    eligible items that have a rank or a score, like those of every other model.
    """
    with reader.cursor(handed=rows) as db:
        db.execute("CREATE TEMP TABLE given AS SELECT *, 1 AS length FROM handed ORDER BY case_no")

        def read(runs: str) -> pd.DataFrame:
            return db.sql(f"SELECT * EXCLUDE (length) REPLACE (rank::DOUBLE AS rank) {runs}").df()

        return _evaluate(reader, db, "FROM given WHERE true", read, numbers, entry, part)


def _evaluate(
    reader: Reader,
    db: DuckDBPyConnection,
    runs: str,
    read: Callable[[str], pd.DataFrame],
    numbers: Array | None,
    entry: ModelEntry,
    part: NewPart,
) -> ModelEntry:
    """`runs` is a query that ends in a condition, and `read` gives the rows of such a query."""
    started, as_shown = time.monotonic(), entry.origin != "scores"
    lengths, lowest = _lists_by_case(reader, db, runs)
    numbers = np.flatnonzero(lengths).astype(np.int32) if numbers is None else numbers
    cuts = np.flatnonzero(run_starts(np.cumsum(lengths[numbers]) // ROWS_AT_ONCE))
    is_more = entry.origin == "logged" and entry.evaluations
    firsts = pd.Series([entry.first_rank] if is_more else lowest, dtype=float)
    start = _first_place(db, runs, firsts) if as_shown else None
    del lengths, lowest, firsts
    counts: Counter[str] = Counter()

    def judge(own: Array) -> Outcomes:
        rows = read(f"{runs} AND case_no BETWEEN {own[0]} AND {own[-1]}")
        return list_outcomes(reader, rows, own, start, counts, as_shown=as_shown)

    with part.connect() as new:
        write_outcomes(new, _one_ahead(judge, filter(len, np.split(numbers, cuts[1:]))))
    finished = {
        "evaluations": [part.name],
        "first_rank": start,
        "seconds": time.monotonic() - started,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "notes": [*entry.notes, *(f"{what}: {n:,}." for what, n in counts.items() if n)],
    }
    return entry.model_copy(update=finished)


def _lists_by_case(reader: Reader, db: DuckDBPyConnection, runs: str) -> tuple[Array, Array]:
    """By case number, the length of its list, and its lowest rank or NaN."""
    ((count,),) = reader.rows("SELECT max(case_no) + 1 FROM cases")
    lengths, lowest = np.zeros(count, np.int32), np.full(count, np.nan)
    for batch in db.sql(f"SELECT case_no, length, rank::DOUBLE {runs}").to_arrow_reader():
        cases, own, ranks = (each.to_numpy(zero_copy_only=False) for each in batch.columns)
        np.add.at(lengths, cases, own)
        np.fmin.at(lowest, cases, ranks)
    return lengths, lowest


def _first_place(db: DuckDBPyConnection, runs: str, firsts: pd.Series) -> int | None:
    """The rank of the first place, from each list's lowest. None if the ranks only give an order.

    They are places if they are whole numbers, with lists that start at 1 or at 0.
    """
    start = firsts.quantile(0.05, interpolation="lower")
    odd = f"rank NOT BETWEEN 0 AND {DEEPEST_RANK + 1} - length OR rank % 1 <> 0"
    are_places = start in (0, 1) and not scalar(db, f"SELECT true {runs} AND ({odd}) LIMIT 1")
    return int(start) if are_places else None


def _one_ahead(judge: Callable[[Array], Outcomes], batches: Iterable[Array]) -> Iterator[Outcomes]:
    """The next batch is judged while this one is written."""
    with ThreadPoolExecutor(1) as thread:
        started = (thread.submit(judge, batch) for batch in batches)
        yield from (each.result() for each, _ in pairwise(chain(started, [None])) if each)
