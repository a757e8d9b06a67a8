"""Requests as cases: a list that was shown, with its time, attributes and any number of choices.

They make a partition of their own, written in SQL. Their histories are ranges of the stored log.
"""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from recsys_core.cases.notes import Notes
from recsys_core.cases.profiles import profile_columns, select_list
from recsys_core.cases.request_keys import same_request
from recsys_core.cases.settings import CaseSettings
from recsys_core.store.folder import NewPart
from recsys_core.store.shown import item_codes
from recsys_core.store.sql import quoted, scalar
from recsys_core.store.tables import SHOWN, TEST
from recsys_core.store.views import attach, union_queries
from recsys_core.tasks import Task, Traits


def request_period(task: Task) -> int:
    return SHOWN if task.traits.is_trainable else TEST


def request_attributes(db: DuckDBPyConnection) -> list[str]:
    return db.sql("FROM requests").columns[2:]


def write_requests(
    db: DuckDBPyConnection,
    part: NewPart,
    partitions: Sequence[str],
    settings: CaseSettings,
    notes: Notes,
) -> None:
    """`partitions` hold the events, if there are any. The requests continue their numbers."""
    assert settings.task
    traits, period = settings.task.traits, request_period(settings.task)
    for each in partitions:
        attach(db, part.folder.parent, each)
    for table, query in union_queries(db, partitions).items():
        db.execute(f"CREATE TEMP VIEW stored_{table} AS {query}")
    _number_requests(db)
    attributes = profile_columns(db, "coalesce(numbered.time, current_date::TIMESTAMP)")
    attributes |= {name: f"requests.{quoted(name)}" for name in request_attributes(db)}
    joins = f"""LEFT JOIN users ON users.user_id = numbered.user_id
                LEFT JOIN requests ON {same_request("requests", "numbered")} ORDER BY 1"""
    met = """LEFT JOIN (SELECT person, item, min(time) AS time FROM stored_log GROUP BY ALL) met
             USING (person, item)"""
    repeat = "coalesce(bool_or(met.time < keyed.time), false)" if partitions else "false"
    with part.attached(db) as new:  # compressing the ids would take three times as long
        db.execute(
            f"""SET disabled_compression_methods = 'fsst,dict_fsst';

                CREATE TABLE {new}.people AS
                SELECT person, user_id::VARCHAR AS user_id FROM askers
                WHERE is_new AND user_id NOTNULL;

                CREATE TABLE {new}.cases AS
                {_cases_query(period, traits, settings) if partitions else _bare_cases(period)};

                RESET disabled_compression_methods;

                CREATE TABLE {new}.targets AS
                SELECT case_no, item, {repeat} AS repeat, max(value) AS value
                FROM choices JOIN keyed ON {same_request("choices", "keyed")}
                JOIN {item_codes(db, "choices")} USING (item_id) {met * bool(partitions)}
                GROUP BY case_no, item ORDER BY case_no, item;

                CREATE TABLE {new}.runs AS
                SELECT case_no, model, rank, row, length
                FROM runs JOIN keyed ON {same_request("runs", "keyed")} ORDER BY case_no, rank;

                CREATE TABLE {new}.profiles AS
                SELECT case_no {select_list(attributes)} FROM numbered {joins * bool(attributes)}"""
        )
        targets = scalar(db, f"SELECT count(*) FROM {new}.targets")
    if twice := scalar(db, "SELECT count(*) FROM choices") - targets:
        notes.add("dropped", "Duplicate outcomes, each counted once: {}.", twice)
    db.execute("DROP TABLE runs; DROP TABLE choices; DROP TABLE in_time; DROP TABLE by_name")


def _number_requests(db: DuckDBPyConnection) -> None:
    """In order of time. A request with none takes that of its choices, or else the latest.

    The view `keyed` has the ids in the types of `runs` and `choices`, and `numbered` as text.
    """
    first_case = scalar(db, "SELECT coalesce(max(case_no) + 1, 0) FROM stored_cases")
    known = "SELECT person FROM stored_log UNION ALL SELECT person FROM stored_people"
    first_person = scalar(db, f"SELECT coalesce(max(person) + 1, 0) FROM ({known})")
    anonymous = "if(own.user_id IS NULL, case_id, NULL)"
    # A sorted table's `rowid` numbers its rows at less cost than a window does.
    db.execute(
        f"""CREATE TEMP TABLE by_name AS
            SELECT own.*, person
            FROM (SELECT DISTINCT user_id, {anonymous} AS lone FROM request_keys own) own
            LEFT JOIN stored_people ON stored_people.user_id = own.user_id::VARCHAR
            ORDER BY own.user_id::VARCHAR, lone::VARCHAR;

            CREATE TEMP VIEW askers AS
            SELECT coalesce(person, {first_person} + rowid)::INTEGER AS person, user_id, lone,
                   by_name.person IS NULL AS is_new FROM by_name;

            CREATE TEMP TABLE in_time AS
            SELECT person, own.user_id, case_id, own_time,
                   coalesce(own_time, (SELECT max(own_time) FROM request_keys)) AS time
            FROM request_keys own JOIN askers ON own.user_id IS NOT DISTINCT FROM askers.user_id
                                             AND {anonymous} IS NOT DISTINCT FROM lone
            ORDER BY time, chosen_row, shown_row;

            CREATE TEMP VIEW keyed AS
            SELECT ({first_case} + rowid)::INTEGER AS case_no, * FROM in_time;

            CREATE TEMP VIEW numbered AS
            SELECT * REPLACE (user_id::VARCHAR AS user_id, case_id::VARCHAR AS case_id) FROM keyed;

            DROP TABLE request_keys"""
    )


def _bare_cases(period: int) -> str:
    """Where there are no events, and so no histories."""
    return f"""SELECT case_no, case_id, {period}::TINYINT AS period, person, -1 AS session, time,
                      0::BIGINT AS start, 0::BIGINT AS stop,
                      0::BIGINT AS held_start, 0::BIGINT AS held_stop FROM numbered"""


def _cases_query(period: int, traits: Traits, settings: CaseSettings) -> str:
    """A history ends before the request, and starts where the task's own histories do.

    Earlier items are those of the person's latest case, so they may lag but never lead.
    """
    opens = "session <> lag(session) OVER stored" if traits.history == "session" else "false"
    if traits.history == "journey" and settings.task_gap_days:
        opens = f"time - lag(time) OVER stored > to_seconds({settings.task_gap_days * 86_400})"
    return f"""
        WITH marked AS (
            SELECT person, time, event, is_call,
                   coalesce(person <> lag(person) OVER stored OR {opens}, true) AS opens
            FROM stored_log WHERE person IN (SELECT person FROM numbered)
             AND NOT (bought AND {traits.predicts_purchases})
            WINDOW stored AS (ORDER BY event)),
        visits AS (
            SELECT person, time, event, max(event) FILTER (opens) OVER stored AS start,
                   max(event) FILTER (is_call) OVER stored AS last_call,
                   max(event) FILTER (NOT is_call) OVER stored AS last_web
            FROM marked WINDOW stored AS (ORDER BY event)
            QUALIFY event = max(event) OVER (PARTITION BY person, time)),
        ranges AS (
            SELECT case_no, start, event + 1 AS stop,
                   CASE WHEN coalesce(last_call, -1) < start THEN 'web only'
                        WHEN coalesce(last_web, -1) < start THEN 'calls only'
                        ELSE 'both' END AS modality
            FROM numbered ASOF JOIN visits
              ON numbered.person = visits.person AND own_time > visits.time)
        SELECT numbered.case_no, numbered.case_id, {period}::TINYINT AS period, numbered.person,
               -1 AS session, numbered.time, ranges.modality,
               coalesce(ranges.start, 0) AS start, coalesce(ranges.stop, 0) AS stop,
               coalesce(held_start, 0) AS held_start, coalesce(held_stop, 0) AS held_stop
        FROM numbered LEFT JOIN ranges USING (case_no)
        ASOF LEFT JOIN (SELECT person, time, min(held_start) AS held_start,
                               min(held_stop) AS held_stop FROM stored_cases GROUP BY ALL) earlier
          ON numbered.person = earlier.person AND own_time > earlier.time
        ORDER BY numbered.case_no"""
