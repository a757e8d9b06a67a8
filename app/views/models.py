"""Models: the leaderboard, each model's card, and the papers' studies."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from app import selection
from app.charts import show_exhibit
from app.context import cached, workspace
from app.leaderboard import best_model_sentence
from app.pickers import model_titles, pick_model
from app.tables import table
from app.text import caption, lead, notice, paragraph
from app.views.models_leaderboard import show_comparison, show_leaderboard
from recsys_core import Workspace


def show() -> None:
    heading = st.container()
    # A section returns the page's finding, if it has its own.
    sections: dict[str, Callable[[], str | None]] = {
        "Leaderboard": show_leaderboard,
        "Compare two": show_comparison,
        "Model cards": _show_cards,
        "Studies": _show_studies,
    }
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
    finding = sections[section]()
    with heading:
        lead(finding or best_model_sentence(cached(Workspace.evaluate)(), workspace().cutoff(None)))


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
    exhibits = [*workspace().model_exhibits(model), *workspace().tuning_trials(model)]
    for at, exhibit in enumerate(exhibits):
        show_exhibit(exhibit, f"card-{at}")
    _show_states()


def _show_states() -> None:
    others = workspace().models().query("state != 'ready'")
    if len(others):
        st.subheader("Models that are not ready", anchor=False)
        rows = others.assign(state=others["state"].str.replace("_", " "))
        table(rows[["title", "family", "state", "reason"]], "other-models")


def _show_studies() -> str | None:
    opened = workspace()
    studies = opened.studies().set_index("study")
    possible = studies[studies["obstacle"].isna()]
    if len(possible):
        first, second = st.columns(2)
        with first:
            name = selection.choose(
                "Study", "study", list(possible.index), format_func=possible["title"].get
            )
        titles = model_titles()
        models = second.multiselect(
            "Models to run it on",
            list(titles),
            format_func=titles.__getitem__,
            placeholder="The study's own choice",
        )
        study = possible.loc[name]
        caption(study["source"])
        activity = opened.activities().get(study["key"])
        if activity and activity.state != "failed":
            st.progress(min(activity.share, 1.0), "Running. The result appears here.")
        else:
            if activity:
                notice(f"The study failed. {activity.text}", "error")
            label = "Run again" if study["stored"] else "Run this study"
            chosen = {"models": tuple(models) or None}
            st.button(
                label, type="primary", on_click=opened.start_study, args=(name,), kwargs=chosen
            )
        for at, exhibit in enumerate(opened.study_result(name)):
            show_exhibit(exhibit, f"{name}-{at}")
    if len(possible) < len(studies):
        with st.expander("Studies that need other data or models", expanded=possible.empty):
            table(studies.loc[studies["obstacle"].notna(), ["title", "obstacle"]], "other-studies")
    return str(study["question"]) if len(possible) else None
