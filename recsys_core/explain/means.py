"""Means of unbounded values, with intervals in which the user is the unit."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def mean_intervals(rows: pd.DataFrame, by: str, value: str) -> pd.DataFrame:
    """For each `by`: `cases`, `mean`, and its 95% interval `low` to `high`. Needs `person`."""
    rows = rows[rows[value].notna()]
    values = rows[value].astype(float)
    groups = values.groupby(rows[by])
    by_person = (values - groups.transform("mean")).groupby([rows[by], rows["person"]]).sum()
    squares = (by_person**2).groupby(level=0)
    freedom = (squares.size() - 1).where(lambda count: count > 0)
    error = np.sqrt(squares.sum() * (freedom + 1) / freedom) / groups.size()
    half, mean = stdtrit(freedom.to_numpy(float), 0.975) * error, groups.mean()
    table = {"cases": groups.size(), "mean": mean, "low": mean - half, "high": mean + half}
    return pd.DataFrame(table)
