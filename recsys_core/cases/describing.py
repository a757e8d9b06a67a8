"""A case in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import sql_among
from recsys_core.cases.lookup import Who, read_profile
from recsys_core.cases.requests import request_period
from recsys_core.cases.vocabulary import FIELDS, Vocabulary, pick
from recsys_core.ingest.events import is_return
from recsys_core.messages import counted, listed
from recsys_core.store.reader import Reader

TITLE_COLUMNS = """case_no, period, coalesce(case_id, '') AS case_id,
                   coalesce(person, -1) AS person, coalesce(session, -1) AS session"""


@dataclass(frozen=True)
class LoggedRequest:
    id: str | None
    attributes: dict[str, Any]  # None where unknown
    model: str | None  # the system that served it; None where several have a list for it
    shown: pd.DataFrame  # its list: rank, item, name, label, chosen, value, propensity
    has_outcomes: bool  # whether the data says, of any request, what was chosen


@dataclass(frozen=True)
class CaseView:
    number: int | None
    title: str
    user_id: str | None
    used_in_training: bool
    time: pd.Timestamp | None
    timeline: pd.DataFrame  # see `event_table`; and `is_return`
    targets: pd.DataFrame  # see `item_table`
    owned: list[str]  # labels of earlier purchases
    profile: dict[str, Any]  # None where unknown
    ignored: list[str]  # item ids in the history that no built-in model has seen
    request: LoggedRequest | None
    verb: str  # what the person did with the targets

    @property
    def outcome(self) -> str:
        """What came of the case, as a sentence."""
        labels = list(self.targets["label"])
        if not (self.request and self.request.model):
            return f"{self.title} then {self.verb} {_few(labels)}."
        shown = self.request.shown
        places = dict(zip(shown["label"], "place " + shown["rank"].astype(str), strict=True))
        chosen = _few([f"{label} ({places.get(label, 'not in the list')})" for label in labels])
        person = f"User {self.user_id}" if self.user_id else "A visitor"
        said = f"{person} was shown {counted(len(shown), 'item')}"
        if not self.request.has_outcomes:
            return f"{said}. The data does not say what anyone chose."
        return f"{said} and {self.verb} {chosen}."


def describe_case(reader: Reader, case: Cases, who: Who, logged: Sequence[str] = ()) -> CaseView:
    """`logged` names the models whose lists were shown."""
    summary = reader.summary
    vocabulary = case.vocabulary
    timeline = event_table(case.events, case.history[0])
    if who.history is not None:
        timeline["item"] = list(map(vocabulary.lookup.id_of, who.history))
        timeline["name"] = timeline["name"].fillna(timeline["item"])
        labels = item_labels(vocabulary, case.events.any_item[case.history[0]])
        timeline["label"] = pd.Series(labels).fillna(timeline["item"])
    is_ignored = timeline["item"].notna() & (case.events.item[case.history[0]] < 0)
    number = int(case.number[0])
    timeline["is_return"] = timeline["action"].isin(
        list(filter(is_return, timeline["action"].dropna().unique()))
    )
    values = read_profile(reader, case).iloc[0]
    profile = {name: None if pd.isna(value) else value for name, value in values.items()}
    of_request = {name: profile.pop(name, None) for name in summary.request_attributes}
    request = _request(reader, case, of_request, logged)
    time = None if np.isnan(case.time[0]) else pd.Timestamp(round(case.time[0]), unit="s")
    is_early = request and time and summary.test_from and time < pd.Timestamp(summary.test_from)
    bought = np.unique(case.earlier_bought[0]) if vocabulary.has_goal else np.empty(0, int)
    return CaseView(
        number=number if number >= 0 else None,
        title=case_titles(reader, case.number)[0] if number >= 0 else _untargeted_title(who),
        user_id=case.user_id[0],
        used_in_training=bool(
            case.is_training[0] or (is_early and summary.task.traits.is_trainable)
        ),
        time=time,
        timeline=timeline,
        targets=item_table(vocabulary, case.targets[0]),
        owned=list(item_labels(vocabulary, bought)),
        profile=profile,
        ignored=list(timeline.loc[is_ignored, "item"].unique()),
        request=request,
        verb="clicked" if request and "clicks" in summary.has else summary.task.nouns.verb,
    )


def _request(
    reader: Reader, case: Cases, attributes: dict[str, Any], logged: Sequence[str]
) -> LoggedRequest | None:
    number, period = int(case.number[0]), request_period(reader.summary.task)
    ids = reader.rows(
        "SELECT case_id FROM cases WHERE case_no = ? AND period = ?", [number, period]
    )
    if not ids:
        return None
    models = [model for model in logged if has_stored_list(reader, model, number)]
    chosen = f"FROM cases SEMI JOIN targets USING (case_no) WHERE period = {period} LIMIT 1"
    has_outcomes = reader.remember(chosen, lambda: bool(reader.rows(chosen)))
    if len(models) != 1:
        return LoggedRequest(ids[0][0], attributes, None, pd.DataFrame(), has_outcomes)
    rows = reader.frame(
        f"""SELECT rank, item, targets.item NOTNULL AS chosen, value, propensity
            FROM ({reader.model_table(models[0], "lists")} UNION ALL BY NAME
                  (SELECT NULL::DOUBLE AS propensity WHERE false))  -- format 1 has no such column
            LEFT JOIN targets USING (case_no, item) WHERE case_no = ? ORDER BY rank""",
        [number],
    )
    items = item_table(case.vocabulary, rows.pop("item").to_numpy())
    return LoggedRequest(ids[0][0], attributes, models[0], items.join(rows), has_outcomes)


def has_stored_list(reader: Reader, model: str, number: int) -> bool:
    """Whether the model is judged on this case, if only with an empty list."""
    query = f"FROM {reader.model_table(model, 'served')} WHERE case_no = {int(number)}"
    return reader.remember(query, lambda: bool(reader.rows(query)))


def case_titles(reader: Reader, numbers: Array) -> list[str]:
    """What to call each of these cases: its user, its session or request, or both."""
    among, wanted = sql_among("case_no", np.unique(numbers))
    cases = reader.arrays(f"SELECT {TITLE_COLUMNS} FROM cases WHERE {among}", wanted=wanted)
    titles = dict(zip(cases["case_no"], titles_of(reader, cases), strict=True))
    return [titles[number] for number in numbers]


def titles_of(reader: Reader, cases: Mapping[str, Array]) -> list[str]:
    """`case_titles` from the `TITLE_COLUMNS` of some cases."""
    task = reader.summary.task
    users = _ids(reader, "people", "person", "user_id", cases["person"])
    sessions = _ids(reader, "sessions", "session", "session_id", cases["session"])
    is_session = task.traits.history == "session" or task.traits.has_baskets
    titles = []
    rows = zip(cases["case_no"], cases["period"], cases["case_id"], users, sessions, strict=True)
    for number, period, request, user, session in rows:
        named = [f"user {user}"] if user else []
        if request and period == request_period(task):
            # A request with no id of its own is named by its user and time.
            named.append(f"request {request.removeprefix(f'{user} ')}")
        elif session and (is_session or not user):
            named.append(f"{task.nouns.session} {session}")
        title = ", ".join(named) or f"anonymous visitor {number}"
        titles.append(title[0].upper() + title[1:])
    return titles


def _ids(reader: Reader, table: str, code: str, text: str, codes: Array) -> list[str | None]:
    """By a query of its own, since a join would read most of a large table."""
    among, wanted = sql_among(code, np.unique(codes))
    ids = dict(reader.rows(f"SELECT {code}, {text} FROM {table} WHERE {among}", wanted=wanted))
    return [ids.get(each) for each in codes.tolist()]


def attribute_texts(attributes: Mapping[str, object]) -> list[str]:
    known = [f"{name}: {_value(value)}" for name, value in attributes.items() if value is not None]
    unknown = [name for name, value in attributes.items() if value is None]
    return [*known, f"{listed(unknown, 3)}: unknown"] if unknown else known


def item_labels(vocabulary: Vocabulary, items: Array) -> Array:
    """Each item's name, with its id if another item in the catalogue has that name. None for -1."""
    labels = pick(vocabulary.item_names, items)
    is_shared = vocabulary.has_namesake[items]
    labels[is_shared] += " (" + vocabulary.items.decode(items[is_shared]) + ")"
    return labels


def item_table(vocabulary: Vocabulary, items: Array) -> pd.DataFrame:
    """A row per item: its id as `item`, its `name` in the user's file, and the `label` to show."""
    return pd.DataFrame(
        {
            "item": vocabulary.items.names[items],
            "name": vocabulary.item_names[items],
            "label": item_labels(vocabulary, items),
        }
    )


def event_table(events: Events, rows: Array) -> pd.DataFrame:
    """A row per event: position, visit (from 1), channel, time, its fields, name, text, label."""
    vocabulary = events.vocabulary
    codes = events.codes[rows]
    fields = {name: vocabulary.terms[name].decode(codes[:, at]) for at, name in enumerate(FIELDS)}
    items, text = item_labels(vocabulary, codes[:, 0]), events.text[rows]
    parts = zip(fields["action"], items, fields["object"], fields["section"], text, strict=True)
    return pd.DataFrame(
        {
            "position": np.arange(len(rows)),
            "visit": pd.factorize(events.session[rows])[0] + 1,
            "channel": np.where(events.is_call[rows], "call", "web"),
            "time": pd.to_datetime(events.time[rows], unit="s").round("ms"),
            **fields,
            "name": pick(vocabulary.item_names, codes[:, 0]),
            "text": text,
            "label": [_label(*each) for each in parts],
        }
    )


def _label(
    action: str | None, name: str | None, thing: str | None, section: str | None, text: str | None
) -> str:
    if text:
        return f"“{text}”"
    subject = name or thing or section
    return f"{subject}: {action}" if subject and action else subject or action or "unknown"


def _value(value: object) -> str:
    return f"{value:,.10g}" if isinstance(value, float) else str(value)


def _few(names: list[str]) -> str:
    return (" and ".join(names) or "nothing") if len(names) <= 2 else f"{len(names)} items"


def _untargeted_title(who: Who) -> str:
    if who.history is not None:
        return "A typed history"
    return f"Session {who.session}" if who.session is not None else f"User {who.user}"
