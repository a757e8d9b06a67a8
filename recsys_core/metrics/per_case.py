"""The six metrics of one case, as SQL over the ranks of its targets."""

from recsys_core.errors import InputError

METRICS = {
    "hr": "Hit rate",
    "precision": "Precision",
    "recall": "Recall",
    "mrr": "MRR",
    "map": "MAP",
    "ndcg": "NDCG",
}

_FORMULAS = {
    "hr": "max(hit)",
    "precision": "sum(hit) / {k}",
    "recall": "sum(hit) / count(*)",
    "mrr": "max(hit / place)",
    "map": "sum(hit * nth / place) / least({k}, count(*))",
    # The ideal list has the nth target at rank n.
    "ndcg": "sum(hit / log2(place + 1)) / sum((nth <= {k})::DOUBLE / log2(nth + 1))",
}


def check_metric(metric: str) -> str:
    if metric.lower() not in METRICS:
        raise InputError(f"--metric is one of {', '.join(METRICS)}, not '{metric}'.")
    return metric.lower()


def per_case_sql(ranks: str, k: int) -> str:
    """A query with `case_no`, `person` and a column per metric, from a table of ranks.

    That table has a row per target: `case_no`, `person`, `rank` (NULL if the target was in no
    list, which is a miss) and `nth`, its place among the case's targets by rank.
    """
    if k < 1:
        raise InputError(f"--k must be at least 1, not {k}.")
    columns = ", ".join(f'{sql.format(k=int(k))} AS "{name}"' for name, sql in _FORMULAS.items())
    return f"""
        SELECT case_no, person, {columns}
        FROM (SELECT case_no, person, nth, coalesce(rank, 1) AS place,
                     coalesce(rank <= {int(k)}, false)::DOUBLE AS hit FROM {ranks})
        GROUP BY case_no, person"""
