"""From a user, a session or a typed history to one case."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recsys_core.cache import size_of
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import encode_profiles, load_cases, load_vocabulary, read_events
from recsys_core.cases.profiles import profile_columns, select_list
from recsys_core.cases.ragged import Ragged
from recsys_core.errors import InputError
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST

MAX_TYPED_ITEMS = 10_000
EVENT_BYTES = 200


@dataclass(frozen=True)
class Who:
    """A user's latest request or case, a session's case, a case number, or items in order.

    A history with a user has that user's profile and purchases. A user or session that is in no
    case is taken whole, with no target.
    """

    user: str | None = None
    session: str | None = None
    history: tuple[str, ...] | None = None
    case: int | None = None


@dataclass(frozen=True)
class _Read:
    case: Cases

    @property
    def nbytes(self) -> int:
        """Without the vocabulary, which all cases share."""
        case = self.case
        return EVENT_BYTES * len(case.events) + size_of([case.earlier, case.allowed])


def load_case(reader: Reader, who: Who) -> Cases:
    """Kept, since a page asks several things of one case, each cheaper than reading it."""
    key = "case", repr(who), reader.manifest.data.inputs.model_dump_json()
    return reader.remember(key, lambda: _Read(_read_case(reader, who))).case


def _read_case(reader: Reader, who: Who) -> Cases:
    if who.case is not None:
        if not reader.rows("FROM cases WHERE case_no = ?", [int(who.case)]):
            raise InputError(f"There is no case {who.case} in this workspace.")
        return load_cases(reader, [who.case])
    person = None if who.user is None else _person(reader, who.user)
    if who.history is not None:
        if who.session is not None:
            raise InputError("Give `session=` or `history=`, not both.")
        if len(who.history) > MAX_TYPED_ITEMS:
            raise InputError(f"`history=` takes at most {MAX_TYPED_ITEMS:,} items.")
        usual = reader.remember("usual event", lambda: _usual_event(reader))
        vocabulary = load_vocabulary(reader)
        rows = [{"item": vocabulary.lookup.id_of(item), **usual} for item in who.history]
        events = Events.typed(vocabulary, rows)
        is_ignored = events.any_item < 0
        events.codes[is_ignored] = -1
        return _without_target(reader, events, person)
    if who.session is not None:
        return _session_case(reader, *_session(reader, who.session, person))
    if person is None:
        raise InputError("Say whom, with `user=`, `session=`, `history=` or `case=`.")
    # A request comes before a case of the events, since it shows what really happened.
    query = "SELECT arg_max(case_no, (period, case_no)) FROM cases WHERE person = ?"
    ((latest,),) = reader.rows(query, [person])
    if latest is not None:
        return load_cases(reader, [latest])
    return _whole(reader, f"person = {person}", person)


def read_profile(reader: Reader, case: Cases) -> pd.DataFrame:
    """One row with the attributes of a single case, as the user's file gave them."""
    if case.number[0] >= 0:
        query = "SELECT * FROM profiles WHERE case_no = ?"
        return reader.frame(query, [int(case.number[0])]).drop(columns="case_no")
    with reader.cursor() as db:
        columns = profile_columns(db, "coalesce(moment, current_date::TIMESTAMP)")
        query = f"""SELECT moment {select_list(columns)}
                    FROM (SELECT ?::TIMESTAMP AS moment) LEFT JOIN users ON users.user_id = ?"""
        return db.execute(query, [reader.summary.last_time, case.user_id[0]]).df().iloc[:, 1:]


def person_of(reader: Reader, user: str) -> int | None:
    """Kept, since finding it reads every user's id."""
    query = "SELECT min(person) FROM people WHERE user_id = ?"
    person: int | None = reader.remember((query, user), lambda: reader.rows(query, [user])[0][0])
    return person


def _person(reader: Reader, user: str) -> int:
    if (person := person_of(reader, user.strip())) is None:
        raise InputError(f"There is no user '{user}' in this workspace's events.")
    return person


def _session(reader: Reader, session: str, person: int | None) -> tuple[int, int]:
    found = reader.rows(
        """SELECT session, person FROM sessions
           WHERE session_id = ? AND person = coalesce(?, person)""",
        [session.strip(), person],
    )
    if not found:
        whose = "" if person is None else " of that user"
        raise InputError(f"There is no session '{session}'{whose} in this workspace.")
    if len(found) > 1:
        raise InputError(f"{len(found)} users have a session '{session}'. Say whose with `user=`.")
    return int(found[0][0]), int(found[0][1])


def _session_case(reader: Reader, session: int, person: int) -> Cases:
    """The case that the session ends in or, for a purchase, the first that it led to."""
    if reader.summary.task.traits.predicts_purchases:
        query = """SELECT min(case_no)
                   FROM cases, (SELECT min(event) AS first FROM log WHERE session = $1)
                   WHERE person = $2 AND (session = $1 OR first BETWEEN start AND stop - 1)"""
    else:
        query = """SELECT first(case_no ORDER BY period, stop DESC, case_no) FROM cases
                   WHERE session = $1 AND person = $2"""
    ((number,),) = reader.rows(query, [session, person])
    if number is not None:
        return load_cases(reader, [number])
    return _whole(reader, f"session = {session}", person)


def _whole(reader: Reader, condition: str, person: int) -> Cases:
    if reader.summary.task.traits.predicts_purchases:
        condition += " AND NOT bought"
    case = _without_target(reader, read_events(reader, condition)[1], person)
    ((period,),) = reader.rows(f"SELECT min(period) FROM log WHERE {condition}")
    return replace(case, is_training=np.array([period is not None and period < TEST]))


def _without_target(reader: Reader, events: Events, person: int | None) -> Cases:
    case = Cases.of(events, Ragged.from_lists([np.arange(len(events))]))
    if person is None:
        return case
    past = reader.arrays(
        "SELECT DISTINCT item, bought FROM log WHERE person = ? AND item >= 0", [person]
    )
    bought = past["item"][past["bought"]]
    user = reader.rows("SELECT user_id FROM people WHERE person = ?", [person])
    case = replace(
        case,
        person=np.array([person]),
        user_id=np.array([user[0][0] if user else None], dtype=object),
        earlier=Ragged.from_lists(
            [bought if case.vocabulary.task.traits.predicts_purchases else past["item"]]
        ),
        earlier_bought=Ragged.from_lists([bought]),
    )
    return replace(case, profile=encode_profiles(case.vocabulary, read_profile(reader, case)))


def _usual_event(reader: Reader) -> dict[str, str | None]:
    """The commonest context of an item event, for items that are typed without one."""
    visits = "AND NOT bought" if reader.summary.task.traits.predicts_purchases else ""
    found = reader.rows(
        f"""SELECT action, section FROM log WHERE item >= 0 AND period < {TEST} {visits}
            GROUP BY ALL ORDER BY count(*) DESC, action, section LIMIT 1"""
    )
    terms = load_vocabulary(reader).terms
    codes = zip(("action", "section"), found[0] if found else (-1, -1), strict=True)
    return {field: terms[field].decode(np.array([code]))[0] for field, code in codes}
