"""Labels that differ only in case, spacing, width or a closing full stop are one label."""

from duckdb import DuckDBPyConnection

from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.table import FEW_VALUES
from recsys_core.messages import listed
from recsys_core.store.shown import make_editable
from recsys_core.store.source_events import EVENTS, set_in_events
from recsys_core.store.sql import literal, quoted, translated

_NARROW = "".join(map(chr, range(0x21, 0x7F)))
_WIDE = "".join(chr(ord(letter) + 0xFEE0) for letter in _NARROW)


def merge_spellings(
    db: DuckDBPyConnection,
    log: ImportLog,
    table: str,
    column: str,
    same: str = "folded",
    within: str = "0",
    settled: str | None = None,
) -> None:
    """Give each label its commonest spelling among the rows that agree on the SQL `within`.

    `same` is SQL over `folded`, for labels that have synonyms too. The spellings that the query
    `settled` gives are kept, however rare.
    """
    name = quoted(column)
    narrow = f"""if(strlen(written) = length(written), written,
        translate(written, {literal(_WIDE)}, {literal(_NARROW)}))"""
    more = f" UNION ALL SELECT 0, *, 'inf'::DOUBLE FROM ({settled})" if settled else ""
    db.execute(
        rf"""CREATE OR REPLACE TEMP TABLE staged_spellings AS
        WITH counted AS (
            SELECT *, lower(rtrim(regexp_replace({narrow}, '[\s\pZ]+', ' ', 'g'), '.')) AS folded
            FROM (SELECT {within} AS scope, {name} AS written, count(*) AS n
                  FROM {table} WHERE {name} IS NOT NULL GROUP BY 1, 2 {more}))
        SELECT scope, written,
            first(written) OVER (PARTITION BY scope, {same} ORDER BY n DESC, written) AS usual
        FROM counted QUALIFY written <> usual"""
    )
    merged = db.execute("SELECT written, usual FROM staged_spellings ORDER BY ALL").fetchall()
    if merged:
        is_merged = f"{table}.{name} = s.written AND {within} = s.scope"
        if table == EVENTS and within == "0" and len(merged) <= FEW_VALUES:
            set_in_events(db, name, translated(name, dict(merged), name))
        elif table == EVENTS:
            usual = f"coalesce(s.usual, {name})"
            set_in_events(db, name, usual, f"staged_spellings AS s ON {is_merged}")
        else:
            if table == "recommendations":
                make_editable(db)
            usual = f"{name} = s.usual FROM staged_spellings AS s"
            db.execute(f"UPDATE {table} SET {usual} WHERE {is_merged}")
        pairs = listed((f"{written!r} as {usual!r}" for written, usual in merged), 5)
        log.note("assumed", f"Spellings of one {column} were merged: {pairs}.")
