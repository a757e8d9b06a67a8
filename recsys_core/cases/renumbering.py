"""Giving rebuilt people and cases the numbers that the workspace has already handed out.

What is new gets the next free ones, so links, cohorts, fits and evaluations stay valid.
"""

from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection

from recsys_core.cases.requests import request_period
from recsys_core.store.folder import NewPart
from recsys_core.store.sql import quoted, scalar
from recsys_core.store.tables import TEST
from recsys_core.store.views import stored_tables
from recsys_core.tasks import Task

COMPARED_TABLES = ("people", "sessions", "cases", "targets", "profiles")
# By counter, the tables that hold its highest value.
_COUNTERS = {
    "person": ("people", "sessions", "cases"),
    "case_no": ("cases",),
    "event": ("log",),
    "holding": ("holdings",),
    "session": ("sessions",),
    "text": ("sentences",),
}
LASTING = ("person", "case_no")  # the other counters only go on from the workspace's


def next_numbers(db: DuckDBPyConnection, parts: Sequence[str]) -> dict[str, int]:
    """By counter, a number from which on these attached parts hold none."""
    found = dict.fromkeys(_COUNTERS, 0)
    for part in parts:
        stored = stored_tables(db, part)
        for counter, tables in _COUNTERS.items():
            for table in stored.keys() & tables:
                after = scalar(db, f"SELECT max({counter}) + 1 FROM {quoted(part)}.{table}")
                found[counter] = max(found[counter], after or 0)
    return found


class Renumbering:
    """`db` has the rebuilt people's `COMPARED_TABLES` as they were (`before_`) and are (`new_`)."""

    def __init__(self, db: DuckDBPyConnection, task: Task, firsts: Mapping[str, int]) -> None:
        self._db, self._firsts = db, firsts
        self._number_people()
        self._number_cases(task)

    def outdated_cases(self) -> str:
        """A query for the earlier cases that new rows have changed, or that are gone."""
        return "SELECT case_no FROM before_cases ANTI JOIN case_codes ON code = case_no AND is_same"

    def has_lost_cases(self) -> bool:
        query = "SELECT count(*) FROM before_cases ANTI JOIN case_codes ON code = case_no"
        return bool(scalar(self._db, query))

    def changes_training(self) -> bool:
        """Whether any case before the test period is new, changed or gone."""
        was, now, same = (
            scalar(self._db, f"SELECT count(*) FROM {rows} WHERE period < {TEST}")
            for rows in ("before_cases", "case_codes", "(FROM case_codes WHERE is_same)")
        )
        return not was == now == same

    def apply(self, part: NewPart) -> None:
        """Change the numbers in a partition that is attached. Most of it stays as it is."""
        db, stored = self._db, stored_tables(self._db, part.name)
        db.execute(f"DETACH {quoted(part.name)}")
        with part.attached(db) as own:
            for table in stored.keys() & {"log", "sessions"}:
                codes = "person_codes WHERE rebuilt = person"
                db.execute(f"UPDATE {own}.{table} SET person = code FROM {codes}")
            sorted_anew = [t for t in stored if t == "people" or "case_no" in stored[t]]
            for table in sorted_anew:
                query = self._query(table, stored[table], f"{own}.{table}")
                db.execute(f"CREATE TEMP TABLE moved_{table} AS {query}; DROP TABLE {own}.{table}")
            db.execute(f"CHECKPOINT {own}")  # so that their room in the file is used again
            for table in sorted_anew:
                db.execute(f"CREATE TABLE {own}.{table} AS FROM moved_{table}")
                db.execute(f"DROP TABLE moved_{table}")

    def profiles(self, rows: str, number: str, is_kept: str) -> str:
        """A query for rebuilt `rows` of profiles, with the earlier one where a case `is_kept`.

        That and each case's `number` are SQL over its `rebuilt` number, `code` and `is_same`.
        """
        codes = f"""(SELECT rebuilt, code, {number} AS number, {is_kept} AS is_kept FROM case_codes
                     WHERE rebuilt IN (SELECT case_no FROM {rows})) codes"""
        numbered = "SELECT own.* REPLACE (codes.number AS case_no) FROM"
        return f"""{numbered} {rows} own JOIN {codes}
                     ON codes.rebuilt = own.case_no AND NOT codes.is_kept
                   UNION ALL BY NAME {numbered} before_profiles own JOIN {codes}
                     ON codes.code = own.case_no AND codes.is_kept ORDER BY 1"""

    def _number_people(self) -> None:
        """An anonymous person is known by their session or their request."""
        keys = """(SELECT person, '1' || user_id AS key FROM {0}people UNION ALL
                   SELECT person, min(kind || id) FROM (
                       SELECT person, '2' AS kind, session_id AS id FROM {0}sessions UNION ALL
                       SELECT person, '3', case_id FROM {0}cases WHERE session < 0)
                   ANTI JOIN {0}people USING (person) GROUP BY person)"""
        self._store_codes(
            "person_codes",
            f"""SELECT new.person AS rebuilt, old.person AS code FROM {keys.format("new_")} new
                LEFT JOIN {keys.format("before_")} old USING (key)""",
            self._firsts["person"],
        )

    def _number_cases(self, task: Task) -> None:
        """A case is known by its person and its session, request or purchase."""
        moment = "time" if task.traits.predicts_purchases else "NULL"
        recoded = "new_cases JOIN person_codes ON rebuilt = person"
        # In steps, so that each has all the memory.
        for side, person, cases in (
            ("before_", "person", "before_cases"),
            ("new_", "code", recoded),
        ):
            self._db.execute(
                f"""CREATE TEMP TABLE chosen AS
                    SELECT case_no, bit_xor(hash(item)) AS chosen FROM {side}targets GROUP BY 1;

                    CREATE TEMP TABLE named AS
                    SELECT case_no, period,
                           md5_number(concat_ws('|', {person}, period = {request_period(task)},
                               length(case_id), case_id, session_id,
                               if(case_id IS NULL, {moment}, NULL))) AS key,
                           hash(time, period, stop - start, held_stop - held_start) AS content
                    FROM {cases}
                    LEFT JOIN (SELECT session, session_id FROM {side}sessions) USING (session);

                    CREATE TEMP TABLE counted AS
                    SELECT *, row_number() OVER (PARTITION BY key ORDER BY case_no) AS nth
                    FROM named;

                    CREATE TEMP TABLE {side}keys AS
                    SELECT case_no, period, key, nth, hash(content, chosen) AS content
                    FROM counted LEFT JOIN chosen USING (case_no);

                    DROP TABLE chosen; DROP TABLE named; DROP TABLE counted"""
            )
        self._store_codes(
            "case_codes",
            """SELECT new.case_no AS rebuilt, old.case_no AS code, new.period,
                      (new.content = old.content) IS TRUE AS is_same
               FROM new_keys new LEFT JOIN before_keys old USING (key, nth)""",
            self._firsts["case_no"],
        )

    def _store_codes(self, table: str, matched: str, first: int) -> None:
        """The rows of the query `matched`, numbered from `first` on where there is no match."""
        free = f"({first - 1} + row_number() OVER (ORDER BY rebuilt))::INTEGER"
        self._db.execute(
            f"""CREATE TEMP TABLE matched AS {matched};
                CREATE TEMP TABLE {table} AS FROM matched WHERE code NOTNULL UNION ALL
                SELECT * REPLACE ({free} AS code) FROM matched WHERE code IS NULL;
                DROP TABLE matched"""
        )

    def _query(self, table: str, columns: Sequence[str], rows: str) -> str:
        if table == "profiles":  # changed attributes apply to the cases that are new or changed
            return self.profiles(rows, "code", "is_same")
        changes, joins = {}, ""
        for name, codes in (("person", "person_codes"), ("case_no", "case_codes")):
            changes[name] = f"{codes}.code"
            joins += f" JOIN {codes} ON {codes}.rebuilt = own.{name}" * (name in columns)
        selected = ", ".join(f"{changes.get(c, f'own.{c}')} AS {c}" for c in columns)
        order = "ALL" if table in ("targets", "allowed") else "1"
        return f"SELECT {selected} FROM {rows} own{joins} ORDER BY {order}"
