"""Compare: should the candidate replace the base, who wins and loses, and what changes."""

import streamlit as st

from app import selection
from app.backtests import offer_backtest
from app.context import cached, workspace
from app.controls import declare_controls
from app.layout import main_and_side
from app.text import caption, lead, notice, paragraph, render
from app.views.compare_parts.cases import show_moved_cases
from app.views.compare_parts.choices import Question, pick_question
from app.views.compare_parts.sections import show_gaps, show_lists, show_winners
from recsys_core import Workspace
from recsys_core.api.audit_display import drawing as audit_drawing
from recsys_core.api.comparing import Comparison, drawing, rivals
from recsys_core.errors import InputError

_SECTIONS = {
    "Who wins and loses": show_winners,
    "Fairness gaps": show_gaps,
    "What changes in the lists": show_lists,
    "Cases that moved most": show_moved_cases,
}


def show() -> None:
    if not cached(rivals)():
        lead("A comparison needs two models that are judged on the same kind of case.")
        can_train = workspace().summary().task.traits.is_trainable
        first = "Train another on the Data page, or import" if can_train else "Import"
        paragraph(f"{first} a test's impressions, with a column that names each list's arm.")
        return
    declare_controls({"by": "Groups that must not lose", "guard": "Guards", "metric": "Metric"})
    main, side = main_and_side()
    with side:
        question = pick_question()
    if question is None:
        with main:
            lead("Only one model is judged on these cases, so there is nothing to compare yet.")
        return
    compare = cached(Workspace.compare_models)
    with main:
        try:
            found = compare(*question.models, rounded=True, details=False, **question.options)
        except InputError as error:  # here, so that the controls stay in reach
            notice(str(error), "error")
            return
        _show_verdict(found)
    with side:
        _offer_report(question)
        offer_backtest(question.models, found.scope, is_short=found.verdict == "undecided")
    names = [name for name in _SECTIONS if found.paired or _SECTIONS[name] != show_moved_cases]
    titles = dict(zip(names, names, strict=True))
    section = selection.switch("Section", "changes", titles, label_visibility="collapsed")
    is_of_groups = _SECTIONS[section] in (show_winners, show_gaps)
    found = compare(
        *question.models,
        rounded=True,
        details="groups" if is_of_groups else True,
        **question.options,
    )
    assert found.details
    _SECTIONS[section](found, found.details)


def _show_verdict(found: Comparison) -> None:
    st.html(audit_drawing.chart_styles())
    render("verdict.html", found=found)
    st.html(drawing.summary_chart(found))
    caption(f"{found.basis} {drawing.BRIEF_LEGEND}")
    for note in found.notes:
        notice(note, "warning")
    if len(found.guards):
        st.html(drawing.guards_chart(found))


def _offer_report(question: Question) -> None:
    opened = workspace()
    st.download_button(
        "Report",
        lambda: opened.comparison_report(*question.models, **question.options),
        file_name="comparison.html",
        mime="text/html",
        icon=":material/description:",
        type="primary",
        on_click="ignore",
        help="One HTML file to send or file.",
    )
