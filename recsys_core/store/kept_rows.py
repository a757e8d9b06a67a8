"""The rows of all of a workspace's sources, as one import of them would have read them."""

from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from recsys_core.store.manifest import SourceEntry
from recsys_core.store.shown import canonical, typed
from recsys_core.store.sources import source_file, widened
from recsys_core.store.sql import literals, scalar
from recsys_core.store.tables import LIST_TABLES, SOURCE_TABLES, declared_columns

# In these tables, a later source's rows for a key replace the earlier ones.
KEYS = {
    "users": ("user_id",),
    "items": ("item_id",),
    "item_features": ("item_id",),
    "pictures": ("item_id",),
    "requests": ("user_id", "case_id"),
    "stand_ins": ("item_id",),
}


class KeptRows:
    def __init__(self, db: DuckDBPyConnection, parts: Path, sources: Sequence[SourceEntry]) -> None:
        self._db = db
        # By table: the first file, then all the others. Scanned apart, the first keeps its types.
        self._scans: dict[str, list[tuple[str, dict[str, str]]]] = {}
        db.execute("SET parquet_metadata_cache = true")
        for table in SOURCE_TABLES:
            files = [str(source_file(parts / s.part, table)) for s in sources if table in s.sha256]
            self._scans[table] = [self._scan(table, f) for f in (files[:1], files[1:]) if f]

    def has(self, table: str, column: str | None = None, test: str = "NOTNULL") -> bool:
        """Whether it has any row, or one whose `column` passes the test. Mostly, footers tell."""
        for scan, types in self._scans[table]:
            passing = f"FROM {scan} WHERE {column if column in types else 'NULL'} {test}"
            if not column or scalar(self._db, f"SELECT true {passing} LIMIT 1"):
                return True
        return False

    def lacks(self, table: str, column: str) -> bool:
        return self.has(table, column, "IS NULL")

    def next_rows(self, table: str) -> list[int]:
        """Where the rows' numbers go on: after the first source that has any, and after all."""
        return [scalar(self._db, f"SELECT max(row) + 1 FROM {s}") for s, _ in self._scans[table]]

    def rows(self, table: str, **among: str) -> str:
        """SQL for a table, or for those of its rows with a value that any of the queries gives."""
        rows = self.stored_rows(table, **among)
        return f"({canonical(table, rows)})" if table in LIST_TABLES else rows

    def stored_rows(self, table: str, **among: str) -> str:
        """The same, but lists have the narrow types in which they are stored."""
        is_keyed, selects = table in KEYS, []
        for nth, (scan, types) in enumerate(self._scans[table]):
            tests = [_is_among(c, types[c], query) for c, query in among.items() if c in types]
            condition = " OR ".join(tests) or not among
            age = f", {nth} + file_index AS nth_source" * is_keyed
            selects.append(f"SELECT * {age} FROM {scan} WHERE {condition}")
        if not selects:
            declared = declared_columns(table).items()
            return f"(SELECT {', '.join(f'NULL::{kind} AS {c}' for c, kind in declared)} LIMIT 0)"
        rows = " UNION ALL BY NAME ".join(selects)
        if is_keyed:
            latest = f"nth_source = max(nth_source) OVER (PARTITION BY {', '.join(KEYS[table])})"
            rows = f"SELECT * EXCLUDE (nth_source) FROM ({rows})"
            rows += f" QUALIFY {latest}" * (len(selects) > 1)
        return f"({typed(table, rows) if table in LIST_TABLES else rows})"

    def _scan(self, table: str, files: list[str]) -> tuple[str, dict[str, str]]:
        scan = f"read_parquet([{literals(files)}], hive_partitioning = false, union_by_name = true)"
        scan = widened(self._db, table, scan)
        found = self._db.sql(f"FROM {scan}")
        return scan, dict(zip(found.columns, map(str, found.types), strict=True))


def _is_among(column: str, kind: str, query: str) -> str:
    """The few values are cast, not the many rows. As a number, `007` would be another id."""
    return f"""{column} IN (SELECT TRY_CAST(value AS {kind}) AS own FROM ({query}) given(value)
                            WHERE own::VARCHAR = value::VARCHAR)"""
