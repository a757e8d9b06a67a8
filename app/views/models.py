"""Models: the leaderboard, each model's card, and the papers' studies."""

import pandas as pd
import streamlit as st

from app import selection
from app.charts import show_exhibit
from app.context import cached, workspace
from app.leaderboard import best_model_sentence, leaderboard_chart
from app.pickers import model_titles, pick_k, pick_model
from app.tables import table
from app.text import caption, lead, notice, paragraph
from recsys_core import Workspace
from recsys_core.metrics.per_case import METRICS


def show() -> None:
    heading = st.container()
    sections = {
        "Leaderboard": _show_leaderboard,
        "Model cards": _show_cards,
        "Studies": _show_studies,
    }
    k = workspace().cutoff(None)
    if not workspace().ready_models():
        lead("No model is ready yet. Train some on the Data page.")
        _show_states()
        return
    section = selection.choose(
        "Section",
        "section",
        list(sections),
        widget=st.segmented_control,
        label_visibility="collapsed",
    )
    sections[section]()
    with heading:
        k = int(st.session_state.get("choose-k", k))
        lead(best_model_sentence(cached(Workspace.evaluate)(k), k))


def _show_leaderboard() -> None:
    first, second, _ = st.columns([1, 1, 2])
    with first:
        metric = selection.choose("Metric", "metric", list(METRICS), format_func=METRICS.get)
    with second:
        k = pick_k()
    board = cached(Workspace.evaluate)(k)
    titles = model_titles()
    for model in board.loc[board["may_have_seen_test"], "model"]:
        notice(f"{titles[model]} may have seen the test period, which would flatter it.", "warning")
    leaderboard_chart(board, metric, k)
    figures = {
        name: st.column_config.NumberColumn(title, format="%.4f") for name, title in METRICS.items()
    }
    table(
        board.assign(title=board["model"].map(titles)),
        "leaderboard",
        column_order=["title", *METRICS, "unserved", "fallbacks"],
        column_config={
            "title": "Model",
            **figures,
            "unserved": st.column_config.Column("No list", help="Each counts as a miss."),
            "fallbacks": st.column_config.Column("Fallbacks", help="It could read no event."),
        },
    )
    caption("Intervals treat the user as the unit, since one user's cases are alike.")


def _show_cards() -> None:
    with st.columns(2)[0]:
        model = pick_model()
    card = workspace().model_card(model)
    entry = card.entry
    paragraph(card.summary)
    made = f"Ready in {entry.seconds:.1f} s, with seed {entry.seed}, on {entry.finished[:10]}."
    caption(f"{card.source}. {made}" if card.source else made)
    for note in entry.notes:
        notice(note)
    if entry.config:
        with st.expander("Settings"):
            values = [str(value) for value in entry.config.values()]
            table(pd.DataFrame({"setting": list(entry.config), "value": values}), "settings")
    for at, exhibit in enumerate(workspace().model_exhibits(model)):
        show_exhibit(exhibit, f"card-{at}")
    _show_states()


def _show_states() -> None:
    others = workspace().models().query("state != 'ready'")
    if len(others):
        st.subheader("Models that are not ready", anchor=False)
        rows = others.assign(state=others["state"].str.replace("_", " "))
        table(rows[["title", "family", "state", "reason"]], "other-models")


def _show_studies() -> None:
    opened = workspace()
    studies = opened.studies().set_index("study")
    possible = studies[studies["obstacle"].isna()]
    if len(possible):
        with st.columns(2)[0]:
            name = selection.choose(
                "Study", "study", list(possible.index), format_func=possible["title"].get
            )
        study = possible.loc[name]
        paragraph(study["question"])
        caption(study["source"])
        activity = opened.activities().get(study["key"])
        if activity and activity.state != "failed":
            st.progress(min(activity.share, 1.0), "Running. The result appears here.")
        else:
            if activity:
                notice(f"The study failed. {activity.text}", "error")
            label = "Run again" if study["stored"] else "Run this study"
            st.button(label, type="primary", on_click=opened.start_study, args=(name,))
        for at, exhibit in enumerate(opened.study_result(name)):
            show_exhibit(exhibit, f"{name}-{at}")
    if len(possible) < len(studies):
        with st.expander("Studies that need other data or models", expanded=possible.empty):
            table(studies.loc[studies["obstacle"].notna(), ["title", "obstacle"]], "other-studies")
