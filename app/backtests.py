"""The way from too little data to a backtest, in one click."""

from collections.abc import Sequence

import streamlit as st

from app import selection
from app.context import workspace
from app.pickers import model_titles
from app.progress import follow, show_failure
from app.text import caption, notice, some_of
from recsys_core.api.backtesting import (
    backtest_gain,
    backtest_key,
    can_backtest,
    is_backtested,
    start_in_background,
)
from recsys_core.api.scope import Scope, ScopeOptions

MAX_NAMED = 3


def usable_cases(model: str, cases: ScopeOptions) -> ScopeOptions:
    """`cases`, or those of the test period if the model has no backtest."""
    if not cases.get("backtest") or workspace().model_card(model).entry.backtest:
        return cases
    notice("This model has no backtest yet, so these are its cases of the test period.")
    return cases | {"backtest": False}


def offer_backtest(models: Sequence[str], scope: Scope, *, is_short: bool) -> None:
    """Where these models' cases are too few, or the backtest in use lacks appended cases."""
    opened = workspace()
    if _follow_any(models) or not all(can_backtest(opened, model) for model in models):
        return
    is_done = all(is_backtested(opened, model) for model in models)
    if scope.backtest:
        if not is_done:
            _offer("Data was added after this backtest.", "Update the backtest", models)
    elif is_short and (gain := backtest_gain(opened, models[0], scope, beside=models[1:])):
        _offer(gain, "Use the backtest" if is_done else "Run a backtest", models)


def offer_left_out(scope: Scope) -> None:
    """Names the models that the backtest in use leaves out, and adds one at a time."""
    if not scope.backtest:
        return
    opened, titles = workspace(), model_titles()
    lacking = [
        model
        for model in opened.ready_models()
        if not opened.model_card(model).entry.backtest and can_backtest(opened, model)
    ]
    if not lacking or _follow_any(lacking):
        return
    names = some_of([titles[model] for model in lacking], MAX_NAMED)
    caption(f"Left out, with no backtest yet: {names}.")
    model = st.selectbox("Add to the backtest", lacking, format_func=titles.__getitem__)
    _offer("", "Run its backtest", [model])


def _follow_any(models: Sequence[str]) -> bool:
    jobs = workspace().activities()
    for key in map(backtest_key, models):
        if key in jobs and jobs[key].state != "failed":
            follow(key)
            return True
    return False


def _offer(reason: str, label: str, models: Sequence[str]) -> None:
    jobs = workspace().activities()
    for key in map(backtest_key, models):
        if job := jobs.get(key):
            show_failure(key, f"The backtest failed. {job.text}")
    if reason:
        caption(reason)
    st.button(
        label,
        icon=":material/history:",
        help="A model is fitted again before each of several periods, and judged on that period.",
        on_click=_start,
        args=(models,),
    )


def _start(models: Sequence[str]) -> None:
    """The page turns to the backtest as soon as it is there."""
    selection.update(backtest=1)
    for model in models:
        if not is_backtested(workspace(), model):
            start_in_background(workspace(), model)
