"""What it takes to build only some people's cases again, and when that will not do."""

from typing import Any

from duckdb import DuckDBPyConnection

from recsys_core.cases.building import BuiltCases
from recsys_core.cases.exclusion import exclude_items
from recsys_core.cases.notes import Notes
from recsys_core.cases.renumbering import Renumbering
from recsys_core.cases.requests import request_period
from recsys_core.cases.settings import CaseSettings
from recsys_core.cases.summary import count_cases
from recsys_core.cases.touched import LINKS, Touched, TouchedRequests, count_sessions
from recsys_core.store.inputs import known_codes
from recsys_core.store.kept_rows import KeptRows
from recsys_core.store.manifest import DataSummary, SourceEntry, Update
from recsys_core.store.reader import Reader
from recsys_core.store.sql import literal, quoted, scalar
from recsys_core.store.tables import LIST_TABLES, TEST
from recsys_core.training.logged import system_names
from recsys_core.training.stored_evaluations import merge_from

MAX_UPDATES = 5  # each adds a join to a query
MAX_SUPERSEDED = 0.5  # outdated copies of cases, for each case; every query has to skip them
_BEFORE, _LATEST = "Before the latest appends: ", "Among the people of the latest append: "


class TouchesEveryoneError(Exception):
    """The new rows may change the cases of people who have none of them. It says why."""


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise TouchesEveryoneError(otherwise)


class Updating:
    """One update, which is built in `db`. That has the workspace's tables as `old_` views."""

    def __init__(
        self,
        db: DuckDBPyConnection,
        reader: Reader,
        kept: KeptRows,
        source: SourceEntry,
        settings: CaseSettings,
        cases: int,
    ) -> None:
        self._db, self._reader, self._settings = db, reader, settings
        self._old = old = reader.manifest.data
        self._has_events = kept.has("source_events")
        self._added = KeptRows(db, reader.part_folder(source.part).parent, [source])
        self._logged = [n for n, m in reader.manifest.models.items() if m.origin == "logged"]
        if not old.basis:  # or an earlier reclens imported it
            raise TouchesEveryoneError("the split had to be worked out again")
        self._basis = old.basis
        self._check_rules(kept, source)
        first = merge_from([update.rows for update in old.updates], MAX_UPDATES)
        self._staying, self._merged = old.updates[:first], old.updates[first:]
        self.touched = (Touched if self._has_events else TouchedRequests)(db, kept)
        for table in LINKS.keys() & source.sha256.keys():
            self.touched.add_owners(table, self._added.rows(table))
        self.touched.add_cases(self._samples())
        for update in self._merged:
            self.touched.add(f"FROM {quoted(update.part)}.touched")
        self.touched.complete()
        self._cases = scalar(db, "SELECT count(*) FROM before_cases")
        copies = self._cases + sum(update.cases for update in self._staying)
        _require(copies < MAX_SUPERSEDED * cases, "the outdated rows had to be cleared away")

    def prepare(self) -> None:
        """Once their rows are loaded, note what the people had before."""
        db = self._db
        exclude_items(db, self._settings.exclude_items, Notes(), must_occur=False)
        self._rows = sum(
            scalar(db, f"SELECT count(*) FROM {t}") for t in ("source_events", "recommendations")
        )
        is_new = self._is_new("source_events")
        self._new_events = scalar(db, f"SELECT count(*) FROM source_events WHERE {is_new}")
        earlier, task = f"source_events WHERE NOT {is_new}", self._old.summary.task
        self._sessions = count_sessions(db, earlier, task, self._basis.goal_actions)
        if not self._has_events:  # only those with a request here are written again
            asking = " UNION ".join(f"SELECT user_id FROM {table}" for table in LIST_TABLES)
            db.execute(
                f"""DELETE FROM before_people WHERE (user_id IN ({asking})) IS NOT TRUE;
                    INSERT INTO superseded_people SELECT person FROM before_people"""
            )
        of_cases = "before_cases USING (case_no)"
        joins = {"sessions": "superseded_people USING (person)"}
        for table, theirs in (joins | {"targets": of_cases, "profiles": of_cases}).items():
            db.execute(f"CREATE TEMP TABLE before_{table} AS FROM old_{table} SEMI JOIN {theirs}")
        self._before = self._counts(db, "before_")
        db.execute(
            f"""CREATE OR REPLACE TABLE data_check AS
                SELECT topic, concat_ws(' ', {literal(_BEFORE)} || earlier.text,
                                        {literal(_LATEST)} || latest.text) AS text,
                       coalesce(latest.concern, earlier.concern) AS concern
                FROM {quoted(self._old.part)}.data_check earlier
                FULL JOIN (FROM data_check WHERE concern) latest USING (topic)
                ORDER BY earlier.rowid, topic"""
        )

    def finish(self, built: BuiltCases, renumbering: Renumbering) -> None:
        """Once their cases are built, store which ones they supersede, and add to `outdated`."""
        db, basis = self._db, self._basis
        # The validation period is a share of the cases before the test period.
        _require(not renumbering.changes_training(), "late rows changed a training case")
        _require(built.basis.starts == basis.starts, "the first test case changed")
        had_goal, gap = bool(basis.goal_actions), self._settings.task_gap_days
        _require(bool(built.basis.goal_actions) == had_goal, "these are the first purchases")
        _require(built.settings.task_gap_days == gap, "the task gap had to be chosen")
        if self._logged:
            db.execute(
                f"""INSERT INTO outdated SELECT case_no FROM before_cases WHERE case_no IN (
                        SELECT code FROM new_runs JOIN case_codes ON rebuilt = case_no
                        WHERE {self._is_new("recommendations", "row + length - 1")})
                    EXCEPT FROM outdated"""
            )
        db.execute(
            """CREATE TABLE superseded_cases AS
                SELECT case_no, case_no IN (FROM outdated) AS is_outdated
                FROM before_cases ORDER BY case_no;

                INSERT INTO used_items FROM old_used_items EXCEPT FROM used_items"""
        )
        for part in (quoted(update.part) for update in self._merged):
            db.execute(
                f"""INSERT INTO superseded_people
                    FROM {part}.superseded_people EXCEPT FROM superseded_people;
                    INSERT INTO superseded_cases SELECT case_no, false FROM {part}.superseded_cases
                    ANTI JOIN superseded_cases own USING (case_no)"""
            )

    def data_changes(
        self, db: DuckDBPyConnection, parts: list[str], own: DataSummary
    ) -> dict[str, Any]:
        """`db` has the views of the update's `parts` alone, and `own` is their summary."""
        old = self._old.summary
        if own.requests:
            _require(set(system_names(db)) == set(self._logged), "a system is new")
        _require(
            ("arms" in own.has) == ("arms" in old.has), "the systems may now be arms, or no longer"
        )
        after = self._counts(db, "")
        counts = {name: getattr(old, name) + after[name] - self._before[name] for name in after}
        if self._has_events:
            counts["events"] = old.events + self._new_events
        times = list(filter(None, [old.first_time, old.last_time, own.first_time, own.last_time]))
        others = {
            "sessions": old.sessions + own.sessions - self._sessions,
            "items": scalar(db, "SELECT count(*) FROM used_items"),
            "first_time": min(times, default=None),
            "last_time": max(times, default=None),
            "has": list(dict.fromkeys([*old.has, *own.has])),
        }
        update = Update(part=parts[0], partitions=parts[1:], rows=self._rows, cases=self._cases)
        return {
            "updates": [*self._staying, update],
            "summary": own.model_copy(update=counts | others),
            "inputs": self._old.inputs.model_copy(update={"known": known_codes(db)}),
        }

    def _check_rules(self, kept: KeptRows, source: SourceEntry) -> None:
        cleaning = self._settings.cleaning
        shares = cleaning.min_action_share or cleaning.min_purchase_share
        _require(not shares, "what is rare depends on the whole log")
        earlier = {table for each in self._old.sources for table in each.sha256}
        kinds = {"source_events", "recommendations"} & source.sha256.keys()
        _require(kinds <= earlier, "these are the first rows of their kind")
        _require("source_eligible" not in source.sha256, "the rows say what cases may be offered")
        _require(not kept.lacks("source_events", "time"), "the events have no times")
        has_ids = not any(kept.lacks(table, "case_id") for table in LIST_TABLES)
        _require(has_ids, "some lists or choices have no case_id")
        is_mixed = all(any(test(t, "time") for t in LIST_TABLES) for test in (kept.has, kept.lacks))
        _require(not is_mixed, "some lists or choices have no time")

    def _samples(self) -> list[int]:
        """With these cases, any others make a log that can be split, with all the systems."""
        firsts = f"""SELECT arg_min(case_no, (time, case_no)) FROM cases
                     WHERE period <= {TEST} GROUP BY period"""
        queries = [firsts] if self._old.summary.task.traits.is_trainable else []
        for name in self._logged:
            listed, ranks = (self._reader.model_table(name, t) for t in ("lists", "ranks"))
            queries += [
                f"SELECT case_no FROM {rows} LIMIT 1"
                for rows in (listed, f"{ranks} WHERE rank NOTNULL")
            ]
        return [number for query in queries for (number,) in self._reader.rows(query)]

    def _is_new(self, table: str, row: str = "row") -> str:
        first = scalar(self._db, f"SELECT min(row) FROM {self._added.rows(table)}")
        return "false" if first is None else f"{row} >= {first}"

    def _counts(self, db: DuckDBPyConnection, prefix: str) -> dict[str, int]:
        """Those of the summary that are sums over people."""
        period = request_period(self._old.summary.task) if self._logged else None
        tables = {"users": "people", "events": "targets"}
        return count_cases(db, period, prefix) | {
            name: scalar(db, f"SELECT count(*) FROM {prefix}{t}") for name, t in tables.items()
        }
