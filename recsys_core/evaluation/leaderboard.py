"""Every model's metrics on the test cases, from its stored outcomes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from recsys_core.metrics.intervals import estimate_from_totals
from recsys_core.metrics.per_case import METRICS, per_case_sql
from recsys_core.store.reader import Reader

COUNTS = ["cases", "unserved", "fallbacks"]
COLUMNS = [metric + end for metric in METRICS for end in ("", "_low", "_high")]


def leaderboard(
    reader: Reader, k: int, *, models: Sequence[str] | None = None, where: str = "true"
) -> pd.DataFrame:
    """A row per model, the best hit rate first: each metric with its 95% interval.

    `where` is SQL over the ranks of the targets, to judge on some of them only.
    """
    manifest = reader.manifest
    rows = [
        {
            "model": name,
            **_model_row(reader, name, k, where),
            "may_have_seen_test": manifest.models[name].may_have_seen_test,
        }
        for name in (manifest.ready_models() if models is None else models)
    ]
    board = pd.DataFrame(rows, columns=["model", *COLUMNS, *COUNTS, "may_have_seen_test"])
    return board.sort_values(
        ["hr", "mrr", "model"], ascending=[False, False, True], ignore_index=True
    )


def _model_row(reader: Reader, model: str, k: int, where: str) -> dict[str, Any]:
    def compute() -> dict[str, Any]:
        ranks = f"""(SELECT * REPLACE (row_number() OVER (PARTITION BY case_no ORDER BY nth) AS nth)
                     FROM {reader.model_table(model, "ranks")} WHERE {where})"""
        if where == "true":
            ranks = reader.model_table(model, "ranks")
        sums = ", ".join(f'sum("{metric}") AS "{metric}"' for metric in METRICS)
        totals = reader.arrays(
            f"""SELECT count(*) AS cases, {sums}, count(*) FILTER (listed = 0) AS unserved,
                       count(*) FILTER (fallback) AS fallbacks
                FROM ({per_case_sql(ranks, k)})
                JOIN {reader.model_table(model, "served")} USING (case_no)
                GROUP BY person ORDER BY person"""
        )
        row: dict[str, Any] = {name: int(totals[name].sum()) for name in COUNTS}
        for metric in METRICS:
            found = estimate_from_totals(totals[metric], totals["cases"])
            row |= {metric: found.value, f"{metric}_low": found.low, f"{metric}_high": found.high}
        return row

    return reader.remember(("leaderboard", reader.model_part(model), k, where), compute)
