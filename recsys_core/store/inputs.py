"""What a model that is fitted on the data before the test period can read."""

from duckdb import DuckDBPyConnection

from recsys_core.store.manifest import Inputs, ProfileInput
from recsys_core.store.sql import quoted
from recsys_core.store.tables import TEST

MAX_LEVELS = 50  # a column with more categories is close to an id, and no use to a model


def read_inputs(db: DuckDBPyConnection) -> Inputs:
    columns = db.execute("DESCRIBE profiles").fetchall()[1:]
    profile = [_profile_input(db, name, kind) for name, kind, *_ in columns]
    return Inputs(known=known_codes(db), profile=[each for each in profile if each])


def known_codes(db: DuckDBPyConnection) -> dict[str, int]:
    known = db.execute("SELECT field, max(code) + 1 FROM terms WHERE known GROUP BY 1 ORDER BY 1")
    return dict(known.fetchall())


def _profile_input(db: DuckDBPyConnection, name: str, kind: str) -> ProfileInput | None:
    values = f"""(SELECT {quoted(name)} AS v FROM profiles WHERE {quoted(name)} IS NOT NULL
                  AND case_no NOT IN (SELECT case_no FROM cases WHERE period >= {TEST}))"""
    if kind == "DOUBLE":
        ((mean, spread),) = db.execute(f"SELECT avg(v), stddev_pop(v) FROM {values}").fetchall()
        return None if mean is None else ProfileInput(name=name, mean=mean, spread=spread or 1.0)
    rows = db.execute(f"SELECT DISTINCT v FROM {values} ORDER BY v LIMIT {MAX_LEVELS + 1}")
    levels = tuple(level for (level,) in rows.fetchall())
    is_category = kind == "VARCHAR" and 0 < len(levels) <= MAX_LEVELS
    return ProfileInput(name=name, levels=levels) if is_category else None
