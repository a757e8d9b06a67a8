"""What is selected: person, model, item, cohort. It outlives a page, and it is the URL's query."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from recsys_core import Who
from recsys_core.errors import InputError

_PERSON = ("user", "session", "history", "case")


def restore() -> None:
    """A link sets the selection. A change of page clears the query, so then put it back."""
    if st.query_params:
        st.session_state["selection"] = st.query_params.to_dict()
    elif everything():
        st.query_params.from_dict(everything())


def everything() -> dict[str, str]:
    return dict(st.session_state.get("selection", {}))


def get(key: str) -> str | None:
    return everything().get(key)


def update(**changes: object) -> None:
    """None removes a key. A new person replaces the last one, and what was chosen for them."""
    if not changes.keys().isdisjoint(_PERSON):
        changes = dict.fromkeys((*_PERSON, "item", "versus", "edit")) | changes
    merged = {**everything(), **changes}
    st.session_state["selection"] = {k: str(v) for k, v in merged.items() if v is not None}
    st.query_params.from_dict(everything())


def person() -> Who | None:
    user, session, history, case = map(get, _PERSON)
    if case is not None and not (case.isdecimal() and len(case) < 10):
        raise InputError(f"The link names case '{case}', but cases are numbers.")
    items = None if history is None else tuple(filter(None, history.split(",")))
    who = Who(user, session, items, None if case is None else int(case))
    return None if who == Who() else who


def choose(
    label: str,
    key: str,
    options: Sequence[str],
    *,
    default: str | None = None,
    widget: Callable[..., Any] | None = None,
    **settings: Any,
) -> str:
    """A select box, or another one-choice `widget`, that reads and writes the selection's `key`."""
    name, selected = f"choose-{key}", get(key)
    value = selected if selected is not None and selected in options else default or options[0]
    if st.session_state.get(name) != value:  # to set it resets the widget, under a click too
        st.session_state[name] = value
    (widget or st.selectbox)(
        label,
        options,
        key=name,
        on_change=lambda: update(**{key: st.session_state[name]}),
        **settings,
    )
    return value
