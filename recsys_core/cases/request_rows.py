"""The shown items of some requests, read from their sources by way of `runs`.

A run is a stretch of a source's rows that belong to one list and count up in rank. In most logs
each list is one run, so requests are matched and sorted without moving their rows. In a shuffled
log each row is one.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.arrays import Array
from recsys_core.store.shown import item_codes
from recsys_core.store.sql import scalar

ROWS_PER_BLOCK = 4 * 122_880  # a Parquet file is read in groups of that many


class ShownRows:
    """A scratch file for each column, with the blocks of rows that the query `runs` leads to."""

    def __init__(self, db: DuckDBPyConnection, runs: str, scratch: Path) -> None:
        self._db, self._scratch, shown = db, scratch, "typed_recommendations"
        self._types: dict[str, type] = {"item": np.int32}
        for name in ("score", "propensity"):
            if scalar(db, f"SELECT true FROM {shown} WHERE {name} NOTNULL LIMIT 1"):
                self._types[name] = np.float64
        spans = f"""SELECT DISTINCT row // {ROWS_PER_BLOCK}, (row + length - 1) // {ROWS_PER_BLOCK}
                    FROM ({runs})"""
        ends = db.execute(spans).fetchall()
        self._blocks = sorted({block for first, last in ends for block in range(first, last + 1)})
        db.execute(f"CREATE TEMP TABLE item_codes AS FROM {item_codes(db, shown)}")
        for first in (block * ROWS_PER_BLOCK for block in self._blocks):
            found = db.sql(
                f"""SELECT row - {first} AS place, {", ".join(self._types)}
                    FROM {shown} JOIN item_codes USING (item_id)
                    WHERE row >= {first} AND row < {first + ROWS_PER_BLOCK}"""
            ).fetchnumpy()
            for name, kind in self._types.items():
                column: Array = np.zeros(ROWS_PER_BLOCK, kind)
                column[found["place"]] = np.ma.filled(found[name], np.nan)
                with (scratch / name).open("ab") as file:
                    file.write(column.data)

    def of(self, runs: str) -> pd.DataFrame:
        """`case_no`, `rank`, `item` and any score or propensity of each row of these runs."""
        query = f"SELECT case_no, rank::DOUBLE AS rank, row, length FROM ({runs})"
        cases, ranks, rows, lengths = self._db.sql(query).fetchnumpy().values()
        blocks, places = np.divmod(rows, ROWS_PER_BLOCK)
        places += np.searchsorted(self._blocks, blocks) * ROWS_PER_BLOCK
        steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        places = np.repeat(places, lengths) + steps
        columns = {
            "case_no": np.repeat(cases, lengths),
            "rank": np.repeat(np.ma.filled(ranks, np.nan), lengths) + steps,
        }
        for name, kind in self._types.items():
            file = self._scratch / name
            columns[name] = np.memmap(file, kind, "r")[places] if len(rows) else np.empty(0, kind)
        return pd.DataFrame(columns, copy=False)
