"""Copying a workspace's parts without one person. Everyone else keeps their numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from recsys_core.cases.edge_events import USER, vertex_name
from recsys_core.cases.requests import request_period
from recsys_core.cases.summary import count_cases
from recsys_core.errors import InputError
from recsys_core.store.folder import NewPart
from recsys_core.store.manifest import DataSummary, SourceEntry
from recsys_core.store.reader import Reader
from recsys_core.store.shown import typed
from recsys_core.store.sources import source_rows, write_source
from recsys_core.store.sql import quoted
from recsys_core.store.tables import LIST_TABLES
from recsys_core.store.views import current_rows, later_updates, stored_tables

_NOBODY = -2
_OTHERS = "log WHERE person <> getvariable('person')"
_THEIR_SESSIONS = "SELECT session_id FROM sessions WHERE person = getvariable('person')"
_THEIR_CASES = "FROM cases WHERE person = getvariable('person')"
# Which rows to keep, in the tables that name a person by something other than an id or a number.
_KEEP = {
    "holdings": """holding IN (
        SELECT unnest(range(min(held_start), max(held_stop))) FROM cases
        WHERE person <> getvariable('person') AND held_stop > held_start GROUP BY person)""",
    "sentences": f"text IN (SELECT text FROM {_OTHERS})",
    "sentence_vectors": f"""sentence IN (SELECT sentence FROM sentences
                                         WHERE text IN (SELECT text FROM {_OTHERS}))""",
    "edges": f"""NOT (source_type = '{USER}' AND source_id = getvariable('user'))
                 AND NOT (target_type = '{USER}' AND target_id = getvariable('user'))""",
    # Superseded rows are not copied, so nothing needs to name them.
    **dict.fromkeys(("touched", "superseded_people", "superseded_cases"), "false"),
    "data_check": "NOT regexp_matches(text, getvariable('mention'))",
    "source_events": f"user_id IS NOT NULL OR session_id NOT IN ({_THEIR_SESSIONS})",
    # One file may name only the request, and the other its user.
    **dict.fromkeys(
        LIST_TABLES,
        f"""user_id NOTNULL OR case_id::VARCHAR NOT IN (
                SELECT case_id {_THEIR_CASES} AND case_id NOTNULL
                EXCEPT SELECT case_id FROM cases ANTI JOIN people USING (person))""",
    ),
    "source_eligible": f"case_id NOT IN (SELECT case_id {_THEIR_CASES} AND case_id NOTNULL)",
}
# A term that is the user, as others in a social graph point to them, or that only they used.
_THEIR_TERM = f"""field = 'object' AND (term = getvariable('vertex')
                                        OR code NOT IN (SELECT object FROM {_OTHERS}))"""
_CHANGES = {
    "terms": f"REPLACE (if({_THEIR_TERM}, 'forgotten ' || code, term) AS term)",
    "source_events": "REPLACE (if(object = getvariable('vertex'), 'forgotten', object) AS object)",
}


@dataclass(frozen=True)
class Erasure:
    reader: Reader
    user: str
    person: int

    @classmethod
    def find(cls, reader: Reader, user: str) -> "Erasure | None":
        """None if the user is nowhere in the current data, and in no saved audit."""
        places = [f"{table} WHERE user_id = $1" for table in ("people", "users", "recommendations")]
        places += [
            f"terms WHERE field = 'object' AND term = '{vertex_name(USER, '')}' || $1",
            f"edges WHERE source_type = '{USER}' AND source_id = $1",
            f"edges WHERE target_type = '{USER}' AND target_id = $1",
        ]
        places += [f"{totals} WHERE user_id = $1" for totals in _saved_totals(reader).values()]
        if not any(reader.rows(f"FROM {place} LIMIT 1", [user]) for place in places):
            return None
        found = reader.rows("SELECT person FROM people WHERE user_id = ?", [user])
        return cls(reader, user, found[0][0] if found else _NOBODY)

    def audits(self) -> list[str]:
        """The saved audits that they are in."""
        return [
            name
            for name, totals in _saved_totals(self.reader).items()
            if self.reader.rows(f"FROM {totals} WHERE user_id = ? LIMIT 1", [self.user])
        ]

    def summary(self, erased: DuckDBPyConnection) -> DataSummary:
        """`erased` has the views of the copies."""
        old = self.reader.summary
        ((events, sessions),) = self.reader.rows(
            "SELECT count(*), count(DISTINCT nullif(session, -1)) FROM log WHERE person = ?",
            [self.person],
        )
        counts = count_cases(erased, request_period(old.task) if old.requests else None)
        if not counts["test_cases"] and old.test_cases:
            raise InputError("That user has every test case. Delete the workspace instead.")
        changes = counts | {
            "events": old.events - events,
            "sessions": old.sessions - sessions,
            "users": old.users - (self.person != _NOBODY),
            "notes": [note for note in old.notes if not re.search(self._mention, note.text)],
        }
        return old.model_copy(update=changes)

    def copy_tables(self, part: str, to: NewPart) -> str:
        """Into a new file, because DuckDB leaves deleted rows in an old one. Returns its name."""
        with self.reader.cursor() as db, to.attached(db) as new:
            self._declare(db)
            old = self.reader.attach(part)
            stored = {p: stored_tables(db, p) for p in self.reader.manifest.data.table_parts}
            updates = later_updates(stored).get(part, [])
            for table, columns in stored_tables(db, part).items():
                if current := current_rows(table, f"FROM {old}.{quoted(table)}", updates):
                    current = typed(table, current) if table in LIST_TABLES else current
                    rows = _kept_rows(table, columns, f"({current})")
                    db.execute(f"CREATE TABLE {new}.{quoted(table)} AS {rows}")
        return to.name

    def copy_source(self, source: SourceEntry, to: NewPart) -> SourceEntry:
        with self.reader.cursor() as db:
            self._declare(db)
            queries = {}
            for table in source.sha256:
                rows = source_rows(db, self.reader.part_folder(source.part), table)
                rows = f"({typed(table, f'FROM {rows}')})" if table in LIST_TABLES else rows
                queries[table] = _kept_rows(table, db.sql(f"FROM {rows}").columns, rows)
            how_read = source.model_dump(exclude={"part", "sha256"})
            return write_source(db, to.folder, queries).model_copy(update=how_read)

    def _declare(self, db: DuckDBPyConnection) -> None:
        values = {"user": self.user, "person": self.person, "mention": self._mention}
        for name, value in (values | {"vertex": vertex_name(USER, self.user)}).items():
            db.execute(f"SET VARIABLE {quoted(name)} = ?", [value])

    @property
    def _mention(self) -> str:
        return f"'{re.escape(self.user)}'"


def _saved_totals(reader: Reader) -> dict[str, str]:
    audits = reader.manifest.audits
    return {name: reader.part_table(each.part, "totals") for name, each in audits.items()}


def _kept_rows(table: str, columns: Sequence[str], rows: str) -> str:
    keep = [_KEEP.get(table, "true")]
    # In these the other columns are the user's own, whatever they are called.
    columns = columns[:1] if table in ("users", "profiles", "requests") else columns
    if "user_id" in columns:
        keep.append("user_id::VARCHAR IS DISTINCT FROM getvariable('user')")
    if "person" in columns:
        keep.append("person <> getvariable('person')")
    if "case_no" in columns:
        keep.append(f"case_no NOT IN (SELECT case_no {_THEIR_CASES})")
    kept = " AND ".join(f"({condition})" for condition in keep)
    # A filter with a subquery is a join, which may shuffle the rows that pages skip through.
    order = (
        "ORDER BY 1" if table in ("log", "holdings", "sentences") or "case_no" in columns else ""
    )
    return f"SELECT * {_CHANGES.get(table, '')} FROM {rows} AS kept WHERE {kept} {order}"
