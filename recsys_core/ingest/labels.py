"""Labels that differ only in case or spacing are one label."""

from duckdb import DuckDBPyConnection

from recsys_core.ingest.reading import Reading, listed
from recsys_core.store.tables import quoted


def merge_spellings(
    db: DuckDBPyConnection, reading: Reading, table: str, column: str, same: str = "folded"
) -> None:
    """Give each label its commonest spelling. `same` is SQL over `folded` that joins more."""
    name = quoted(column)
    db.execute(
        rf"""CREATE OR REPLACE TEMP TABLE staged_spellings AS
        WITH counted AS (
            SELECT {name} AS written, count(*) AS n,
                lower(regexp_replace({name}, '[\s\pZ]+', ' ', 'g')) AS folded
            FROM {table} WHERE {name} IS NOT NULL GROUP BY {name})
        SELECT written, first(written) OVER (PARTITION BY {same} ORDER BY n DESC, written) AS usual
        FROM counted QUALIFY written <> usual"""
    )
    merged = db.execute("FROM staged_spellings ORDER BY written LIMIT 1000").fetchall()
    if merged:
        db.execute(
            f"""UPDATE {table} SET {name} = s.usual FROM staged_spellings AS s
            WHERE {table}.{name} = s.written"""
        )
        pairs = listed((f"{written!r} as {usual!r}" for written, usual in merged), 5)
        reading.note("assumed", f"Spellings of one {column} were merged: {pairs}.")
