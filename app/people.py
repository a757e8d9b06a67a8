"""Choosing whose case to show. A link or a search never opens on someone else."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd
import streamlit as st

from app import selection
from app.choice import pick
from app.context import cached, workspace
from app.text import counted, notice, plain
from recsys_core import Who, Workspace
from recsys_core.api.lists_display import IN_TRAINING
from recsys_core.api.recommending import (
    CaseView,
    Interest,
    data_name,
    is_user,
    latest_case,
    latest_cases_of,
    latest_requests,
)
from recsys_core.errors import InputError

_REQUESTS = {"chosen": "Requests that led to a choice", "requests": "The latest requests"}
_INTERESTS: dict[Interest, str] = {
    "disagree": "Cases where models disagree",
    "all_miss": "Cases that every model misses",
    "all_hit": "Cases that every model gets right",
    "latest": "The latest cases",
}


def pick_person() -> tuple[Who, CaseView] | None:
    """A row to search or browse in. None, with a notice, if the one asked for is not there."""
    search, browse, results = st.columns([2, 2, 3])
    with browse:
        cases = _browse()
    if cases.empty and selection.get("browse"):
        notice("There is no such case among the latest test cases.")
    if selection.person() is None:
        _select(latest_case(workspace()) if cases.empty else Who(case=int(cases["case"][0])))
    if st.session_state.get("search") not in ("", selection.get("user"), selection.get("session")):
        st.session_state["search"] = ""
    search.text_input("Find a user or session", key="search", placeholder="Its id", on_change=_find)
    found = _open()
    with results:
        _pick_case(found, cases)
    if found and found[1].used_in_training:
        notice(IN_TRAINING, "warning")
    return found


def _open() -> tuple[Who, CaseView] | None:
    who, user = selection.person() or Who(), selection.get("user")
    is_outdated = selection.get("data") not in (None, data_name(workspace()))
    if is_outdated and who.case is not None:
        notice(
            "The data has changed since this link was made, so its case number may now be someone "
            "else’s. Search for the person instead.",
            "warning",
        )
        _offer({Who(user=user): f"User {user}"} if user else {})
        return None
    try:
        view = cached(Workspace.case)(who)
    except InputError as error:
        _say_not_found(who, error)
        return None
    if who.case is not None and user not in (None, view.user_id):  # typed into the address
        _select(Who(user=user))
        return _open()
    if is_outdated:
        notice("The data has changed since this link was made, and so may this case.", "warning")
    selection.complete(user=None if who.case is None else view.user_id, data=data_name(workspace()))
    return who, view


def _say_not_found(who: Who, error: InputError) -> None:
    asked = who.user or who.session
    if not asked or who not in (Who(user=asked), Who(session=asked)):
        notice(str(error), "warning")
    elif matches := _matches(asked):
        notice(f"“{asked}” is not the id of one user or session. Do you mean:", "warning")
        _offer(matches)
    else:
        notice(f"There is no user or session “{asked}”.", "warning")


def _offer(people: dict[Who, str]) -> None:
    with st.container(horizontal=True):
        for at, (who, label) in enumerate(people.items()):
            st.button(plain(label), key=f"offer-{at}", on_click=_select, args=(who,))


def _browse() -> pd.DataFrame:
    labels: dict[str, str] = {str(interest): label for interest, label in _INTERESTS.items()}
    if cached(Workspace.browse)("disagree").empty:  # as between arms, which share no case
        del labels["disagree"]
        labels = {"latest": labels["latest"]} | labels
    if workspace().summary().requests:
        labels = _REQUESTS | labels if "clicks" in workspace().summary().has else labels | _REQUESTS
    labels |= {f"cohort:{name}": f"Cohort: {name}" for name in workspace().cohorts()}
    linked = f"cohort:{selection.get('cohort')}"
    chosen = selection.choose(
        "Or browse",
        "browse",
        list(labels),
        default=linked if linked in labels else None,
        clears=["case"],
        help="Popular and Random are not counted, unless there is only one other model.",
        format_func=labels.get,
    )
    if chosen in _REQUESTS:
        return cached(latest_requests)(with_choice=chosen == "chosen")
    if interest := next((each for each in _INTERESTS if each == chosen), None):
        return cached(Workspace.browse)(interest)
    return workspace().browse(cohort=chosen.removeprefix("cohort:"), limit=100)


def _pick_case(found: tuple[Who, CaseView] | None, cases: pd.DataFrame) -> None:
    """One of the browsed cases. Someone who is not among them has their own cases listed first."""
    rows, shown = cases.to_dict("records"), None
    choices = _case_choices(rows)
    if found:
        who, view = found
        shown = who if view.number is None else Who(case=view.number)
        if who not in choices and view.user_id is not None:
            both = _own_cases(view.user_id) + rows
            choices = _case_choices({row["case"]: row for row in both}.values())
        if shown not in choices:
            choices = {shown: view.title} | choices
    pick("Case", choices, shown, lambda who: _select(who or Who()), key="person")


@cached
def _own_cases(opened: Workspace, user: str) -> list[dict[str, Any]]:
    return list(latest_cases_of(opened, user).to_dict("records"))


def _case_choices(cases: Iterable[dict[str, Any]]) -> dict[Who, str]:
    # A select box tells its options apart by their text, and one user may have two alike.
    seen: Counter[str] = Counter()
    choices = {}
    for row in cases:
        label = row["title"] + f" · after {counted(row['events'], 'event')}" * bool(row["events"])
        seen[label] += 1
        choices[Who(case=int(row["case"]))] = label + f" ({seen[label]})" * (seen[label] > 1)
    return choices


def _matches(text: str) -> dict[Who, str]:
    found = cached(Workspace.search)(text).astype(object)
    matches = {}
    for user, session in found.where(found.notna(), None).itertuples(index=False):
        whose = f" of user {user}" if user else ""
        matches[Who(user, session)] = f"Session {session}{whose}" if session else f"User {user}"
    return matches


def _find() -> None:
    """A user's id comes before a session's. Anything but an exact id leads to suggestions."""
    if typed := st.session_state["search"].strip():
        matches = {} if is_user(workspace(), typed) else _matches(typed)
        is_session = any(match.session == typed for match in matches)
        _select(Who(session=typed) if is_session else Who(user=typed))


def _select(who: Who) -> None:
    history = None if who.history is None else ",".join(who.history)
    selection.update(user=who.user, session=who.session, history=history, case=who.case)
