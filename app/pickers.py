"""Choosing the person, the model and the length of the list."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from app import selection
from app.context import cached, workspace
from app.text import counted, notice
from recsys_core import Who, Workspace
from recsys_core.cases.describing import CaseView
from recsys_core.errors import InputError
from recsys_core.evaluation.browsing import Interest

_INTERESTS: dict[Interest, str] = {
    "disagree": "Cases where models disagree",
    "all_miss": "Cases that every model misses",
    "all_hit": "Cases that every model gets right",
    "latest": "The latest cases",
}


def model_titles() -> dict[str, str]:
    """The title of each ready model, the best first."""
    names = cached(Workspace.evaluate)()["model"]
    return {name: workspace().model_card(name).title for name in names}


def pick_model(models: Sequence[str] | None = None, label: str = "Model") -> str:
    """One of `models`, or of all that are ready. It starts on the best."""
    titles = model_titles()
    options = [name for name in titles if models is None or name in models]
    if not options:
        raise InputError("No model that suits this page is ready yet. Train one on the Data page.")
    # Stay on one model while better ones finish training.
    first = st.session_state.get("first model")
    first = first if first in options else options[0]
    st.session_state["first model"] = first
    return selection.choose(label, "model", options, default=first, format_func=titles.get)


def pick_k() -> int:
    default, linked = workspace().cutoff(None), selection.get("k") or ""
    lengths = {1, 3, 5, 10, 20, 50, int(linked) if linked.isdecimal() else 0} - {0}
    options = [str(length) for length in sorted(lengths)]
    return int(selection.choose("List length (k)", "k", options, default=str(default)))


def pick_person() -> tuple[Who, CaseView]:
    """A row to search or browse in. With nobody selected, it picks a case worth opening."""
    search, browse, results = st.columns([2, 2, 3])
    typed = search.text_input("Find a user or session", key="search", on_change=_open_best_match)
    with browse:
        cases = _browse()
    choices = _matches(typed) if typed.strip() else _case_choices(cases)
    if typed.strip() and not choices:
        notice(f"No user or session starts with “{typed}”.", "warning")
    who = selection.person() or _first_case(cases)
    try:
        view = cached(Workspace.case)(who)
    except InputError as error:
        notice(f"{error} Another case is shown instead.", "warning")
        who = _first_case(cases)
        view = cached(Workspace.case)(who)
    choices = choices if who in choices else {who: view.title} | choices
    st.session_state["person"] = who
    results.selectbox(
        "Case",
        list(choices),
        key="person",
        format_func=choices.__getitem__,
        on_change=lambda: _select(st.session_state["person"]),
    )
    if view.used_in_training:
        notice("This case was used in training, so the models may simply remember it.", "warning")
    return who, view


def _browse() -> pd.DataFrame:
    labels: dict[str, str] = {str(interest): label for interest, label in _INTERESTS.items()}
    labels |= {f"cohort:{name}": f"Cohort: {name}" for name in workspace().cohorts()}
    linked = f"cohort:{selection.get('cohort')}"
    before = selection.get("browse")
    chosen = selection.choose(
        "Or browse",
        "browse",
        list(labels),
        default=linked if linked in labels else None,
        format_func=labels.get,
    )
    interest = next((each for each in _INTERESTS if each == chosen), None)
    if interest:
        cases = cached(Workspace.browse)(interest)
    else:
        cases = workspace().browse(cohort=chosen.removeprefix("cohort:"), limit=100)
    has_changed = st.session_state.get("browsed", before) != before
    st.session_state["browsed"] = before
    if has_changed and cases.empty:
        notice("There is no such case among the latest test cases.")
    elif has_changed:
        _select(Who(case=int(cases["case"][0])))
    return cases


def _case_choices(cases: pd.DataFrame) -> dict[Who, str]:
    return {
        Who(case=int(row.case)): f"{row.title} · {counted(row.events, 'event')}"
        for row in cases.itertuples()
    }


def _matches(text: str) -> dict[Who, str]:
    found = cached(Workspace.search)(text).astype(object)
    return {
        Who(user=user, session=session): f"Session {session}" if session else f"User {user}"
        for user, session in found.where(found.notna(), None).itertuples(index=False)
    }


def _open_best_match() -> None:
    typed = st.session_state["search"]
    if typed.strip() and (matches := _matches(typed)):
        _select(next(iter(matches)))


def _first_case(cases: pd.DataFrame) -> Who:
    summary = workspace().summary()
    latest = summary.train_cases + summary.validation_cases + summary.test_cases - 1
    who = Who(case=latest if cases.empty else int(cases["case"][0]))
    _select(who)
    return who


def _select(who: Who) -> None:
    history = None if who.history is None else ",".join(who.history)
    selection.update(user=who.user, session=who.session, history=history, case=who.case)
