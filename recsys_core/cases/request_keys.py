"""Deciding which logged rows are one request, and which choices belong to it.

It leaves the temporary tables `runs` (see `request_rows.py`) and `choices`. In both, a request is a
`user_id` and a `case_id`, of one type each, either of which may be NULL.
"""

from duckdb import DuckDBPyConnection

from recsys_core.cases.notes import Notes
from recsys_core.errors import InputError
from recsys_core.messages import Option
from recsys_core.store.sql import scalar

MAX_DOUBLED_SHARE = 0.2  # of the lists; more cannot be chance ties
_TABLES = ("runs", "choices")
_SHOWN = "typed_recommendations"


def same_request(one: str, other: str) -> str:
    """The SQL condition that joins two tables by request."""
    keys = ("user_id", "case_id")
    return " AND ".join(f"{one}.{key} IS NOT DISTINCT FROM {other}.{key}" for key in keys)


def match_requests(db: DuckDBPyConnection, notes: Notes) -> None:
    """Also leaves `request_keys`, with a row per request."""
    is_by_time = not _has_case_ids(db, _SHOWN) and _lists_change_over_time(db)
    keys = "SELECT user_id, case_id FROM"
    user, case = db.sql(f"{keys} {_SHOWN} UNION ALL {keys} typed_outcomes").types
    ids = f"user_id::{user} AS user_id, case_id::{'VARCHAR' if is_by_time else case} AS case_id"
    _find_runs(db, ids)
    db.execute(f"CREATE TEMP TABLE choices AS SELECT * REPLACE ({ids}) FROM typed_outcomes")
    _share_user_ids(db)
    if is_by_time:
        _key_by_time(db, notes)
    _share_case_ids(db, notes)
    first = scalar(db, "SELECT min(rank) FROM runs")
    _collect_keys(db, first)
    _refuse_blended_lists(db, first)
    if _any(db, "choices") and not _any(db, "request_keys WHERE shown_row + chosen_row NOTNULL"):
        lists, chosen = (_first_key(db, table) for table in _TABLES)
        raise InputError(
            f"No outcome belongs to any list: the recommendations start with {lists}, and the "
            f"outcomes with {chosen}. Both files must spell user_id and case_id the same way."
        )
    _note_loose_ends(db, notes)


def _find_runs(db: DuckDBPyConnection, ids: str) -> None:
    """In one pass: with no order of its own, a window streams. An empty column costs nothing."""
    alike = ("user_id", "case_id", "model", "time")
    filled = [name for name in alike if _any(db, f"{_SHOWN} WHERE {name} NOTNULL")]
    steady = ["row - 1", "rank::DOUBLE - 1", *filled]
    breaks = (f"{c} IS DISTINCT FROM lag({c.removesuffix(' - 1')}) OVER ()" for c in steady)
    db.execute(
        f"""CREATE TEMP TABLE runs AS
            SELECT * EXCLUDE (nth),
                   (lead(nth, 1, {_count(db, _SHOWN) + 1}) OVER () - nth)::INTEGER AS length
            FROM (SELECT {ids}, model, time, rank, row, row_number() OVER () AS nth
                  FROM {_SHOWN} QUALIFY {" OR ".join(breaks)})"""
    )


def _share_user_ids(db: DuckDBPyConnection) -> None:
    """Where one table names only the case, the other supplies the user."""
    for table, other in (_TABLES, _TABLES[::-1]):
        is_needed = _any(db, f"{table} WHERE user_id IS NULL AND case_id NOTNULL")
        if not (is_needed and _any(db, f"{other} WHERE user_id NOTNULL")):
            continue
        db.execute(
            f"""UPDATE {table} SET user_id = known.user_id
                FROM (SELECT case_id, min(user_id) AS user_id FROM {other} GROUP BY case_id
                      HAVING min(user_id) = max(user_id)) known
                WHERE {table}.user_id IS NULL AND {table}.case_id = known.case_id"""
        )


def _lists_change_over_time(db: DuckDBPyConnection) -> bool:
    """A place is filled at several times. The rows of one list may each have their own."""
    refilled = f"""(SELECT 1 FROM {_SHOWN} WHERE time NOTNULL
                    GROUP BY user_id, model, rank HAVING min(time) < max(time))"""
    return _any(db, refilled)


def _key_by_time(db: DuckDBPyConnection, notes: Notes) -> None:
    db.execute("UPDATE runs SET case_id = time::VARCHAR")
    notes.add("assumed", "The recommendations have no case_id, so a list is a user's at one time.")
    if not _count(db, "choices WHERE time IS NOT NULL"):
        return
    before = _count(db, "choices")
    db.execute(
        """CREATE OR REPLACE TEMP TABLE choices AS
           SELECT own.* REPLACE (lists.case_id AS case_id) FROM choices own
           ASOF LEFT JOIN (SELECT DISTINCT user_id, time, case_id FROM runs) lists
             ON own.user_id = lists.user_id AND own.time >= lists.time
           WHERE lists.case_id IS NOT NULL
              OR NOT EXISTS (FROM runs WHERE user_id = own.user_id)
           ORDER BY row"""
    )
    notes.add("assumed", "An outcome belongs to its user's latest list at that time.")
    if early := before - _count(db, "choices"):
        notes.add("dropped", "Outcomes with no time, or before their user's first list: {}.", early)


def _share_case_ids(db: DuckDBPyConnection, notes: Notes) -> None:
    rules = {
        "runs": "The recommendations have no case_id, "
        "so a user's list is judged in each of their cases.",
        "choices": "The outcomes have no case_id, "
        "so each of a user's lists is judged against all that they chose.",
    }
    for table, other in (_TABLES, _TABLES[::-1]):
        if _count(db, table) and _has_case_ids(db, other) and not _has_case_ids(db, table):
            db.execute(
                f"""CREATE OR REPLACE TEMP TABLE {table} AS
                    SELECT own.* REPLACE (known.case_id AS case_id) FROM {table} own
                    LEFT JOIN (SELECT DISTINCT user_id, case_id FROM {other}) known
                      USING (user_id)"""
            )
            notes.add("assumed", rules[table])


def _collect_keys(db: DuckDBPyConnection, first_rank: float | None) -> None:
    """Each request's first row in either table, its time, and its items at the first rank."""
    db.execute(
        """CREATE TEMP TABLE request_keys AS
           SELECT user_id, case_id, min(shown_row) AS shown_row, min(chosen_row) AS chosen_row,
                  coalesce(min(shown_at), max(chosen_at)) AS own_time, count(is_first) AS firsts
           FROM (SELECT user_id, case_id, row AS shown_row, time AS shown_at,
                        nullif(rank = ?, false) AS is_first FROM runs
                 UNION ALL BY NAME
                 SELECT user_id, case_id, row AS chosen_row, time AS chosen_at FROM choices)
           GROUP BY user_id, case_id""",
        [first_rank],
    )


def _refuse_blended_lists(db: DuckDBPyConnection, first: float | None) -> None:
    """Two lists under one key fill both of the first two places twice. A tie seldom does."""
    spare = scalar(db, "SELECT avg(firsts - 1) FROM request_keys WHERE firsts > 0")
    twice = f"""(SELECT 1 FROM runs WHERE rank = '{first}'
                 GROUP BY user_id, case_id, model HAVING count(*) > 1)"""
    if first is None or spare <= MAX_DOUBLED_SHARE or not _any(db, twice):
        return
    tops = f"""(SELECT user_id, case_id, model, unnest(range(row, row + least(length, 2))) AS row
                FROM runs WHERE rank IN ($1, $1 + 1))
               JOIN (SELECT row, item_id, rank, score FROM {_SHOWN}) USING (row)"""
    ((lists, doubled, different, example),) = db.execute(
        f"""SELECT count(*), count(*) FILTER (doubled), count(*) FILTER (doubled AND different),
                  first((user_id::VARCHAR, case_id::VARCHAR) ORDER BY row)
                      FILTER (doubled AND different)
           FROM (SELECT user_id, case_id, min(row) AS row, bool_or(different) AS different,
                        count(*) FILTER (doubled) = 2 AS doubled
                 FROM (SELECT user_id, case_id, model, min(row) AS row,
                              min(item_id) < max(item_id) AS different,
                              count(*) > 1 AND coalesce(min(score) < max(score), true) AS doubled
                       FROM {tops} WHERE rank IN ($1, $1 + 1)
                       GROUP BY user_id, case_id, model, rank)
                 GROUP BY user_id, case_id, model)""",
        [first],
    ).fetchall()
    if different and doubled > MAX_DOUBLED_SHARE * lists:
        raise InputError(
            f"The ranks {first:g} and {first + 1:g} are repeated in {doubled:,} of {lists:,} "
            f"lists, such as that of {_in_words(*example)}, so these rows hold several lists each. "
            f"Name the column that tells systems apart with {Option('map', {'model': 'COLUMN'})}. "
            f"Or name the request's column with {Option('map', {'case_id': 'COLUMN'})}."
        )


def _note_loose_ends(db: DuckDBPyConnection, notes: Notes) -> None:
    unchosen, anonymous = scalar(
        db, "SELECT [count(*) - count(chosen_row), count(*) - count(user_id)] FROM request_keys"
    )
    untimed = scalar(db, "SELECT if(count(time), count(*) - count(time), 0) FROM choices")
    idle = strangers = 0
    if _any(db, "users"):
        idle, strangers = scalar(
            db,
            """SELECT [count(*) - count(id), count(*) - count(user_id)] FROM users
               FULL JOIN (SELECT DISTINCT user_id FROM request_keys WHERE user_id NOTNULL) asked(id)
                 ON user_id = id::VARCHAR""",
        )
    if idle:
        notes.add(
            "dropped", "Users in the users table with neither a list nor an outcome: {}.", idle
        )
    assumed = {
        "Lists with no choice, which count towards the click rate but no ranking metric": unchosen,
        "Users who are not in the users table, and whose groups are unknown": strangers,
        "Outcomes without a time, which are given the latest": untimed,
        "Cases with no user id, each taken for a person of their own": anonymous,
    }
    for what, count in assumed.items():
        if count:
            notes.add("assumed", f"{what}: {{}}.", count)


def _has_case_ids(db: DuckDBPyConnection, table: str) -> bool:
    return _any(db, f"{table} WHERE case_id IS NOT NULL")


def _any(db: DuckDBPyConnection, rows: str) -> bool:
    return bool(scalar(db, f"SELECT true FROM {rows} LIMIT 1"))


def _count(db: DuckDBPyConnection, rows: str) -> int:
    return int(scalar(db, f"SELECT count(*) FROM {rows}"))


def _first_key(db: DuckDBPyConnection, table: str) -> str:
    key = scalar(db, f"SELECT arg_min((user_id::VARCHAR, case_id::VARCHAR), row) FROM {table}")
    return _in_words(*key)


def _in_words(user: str | None, case: str | None) -> str:
    named = {"user": user, "case": case}
    return " and ".join(f"{name} {value!r}" for name, value in named.items() if value is not None)
