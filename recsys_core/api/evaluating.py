"""The leaderboard."""

import pandas as pd

from recsys_core.api.base import WorkspaceBase
from recsys_core.evaluation.leaderboard import leaderboard
from recsys_core.metrics.per_case import per_case_sql


class Evaluating(WorkspaceBase):
    def evaluate(self, k: int | None = None) -> pd.DataFrame:
        """A row per ready model, the best first: each metric at `k`, with its 95% interval."""
        return leaderboard(self.reader, self.cutoff(k))

    def case_metrics(self, model: str, k: int | None = None) -> pd.DataFrame:
        """A row per test case, with each metric at `k`."""
        reader = self.reader
        metrics = per_case_sql(reader.model_table(model, "ranks"), self.cutoff(k))
        return reader.frame(
            f"""SELECT case_no AS "case", user_id, metrics.* EXCLUDE (case_no, person)
                FROM ({metrics}) metrics LEFT JOIN people USING (person) ORDER BY case_no"""
        )
