"""Recommendations: one person's history, and every model's list beside it."""

import pandas as pd
import streamlit as st

from app import selection
from app.charts import chart_of, draw, model_colour
from app.context import cached, workspace
from app.navigation import go_to
from app.pickers import model_titles, pick_k, pick_person
from app.tables import download
from app.text import caption, lead, notice, render
from app.timeline import show_timeline
from recsys_core import Workspace
from recsys_core.api.recommending import Recommendations
from recsys_core.cases.describing import CaseView
from recsys_core.store.exhibit import Chart

FEW_MODELS = 10


def show() -> None:
    heading = st.container()
    who, view = pick_person()
    history, lists = st.columns([2, 3], gap="large")
    with history:
        st.subheader("What they did", anchor=False)
        show_timeline(view)
        download(view.timeline, "history")
    with lists:
        st.subheader("What the models recommend", anchor=False)
        length, which = st.columns([1, 2])
        with length:
            k = pick_k()
        with which:
            titles = _pick_models()
        with st.spinner("Scoring"):
            found = cached(Workspace.recommend)(who, list(titles), k)
        _show_lists(found, titles)
        if view.ignored:
            notice(f"Ignored, as never seen in training: {', '.join(view.ignored[:20])}.")
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Why these?", type="primary", icon=":material/lightbulb:"):
                go_to("explanation", view="why")
            if st.button("See on the map", icon=":material/scatter_plot:"):
                go_to("map")
        _show_agreement(found, view)
    with heading:
        lead(_finding(found, view, k))


def _pick_models() -> dict[str, str]:
    titles = model_titles()
    if len(titles) <= FEW_MODELS:
        return titles
    families = pd.Series({name: workspace().model_card(name).family for name in titles})
    options = ["Best of each family", "All models", *families.unique()]
    chosen = selection.choose("Models", "family", options, format_func=str.capitalize)
    if chosen == "Best of each family":
        families = families[~families.duplicated() | (families == "yours")]
    elif chosen != "All models":
        families = families[families == chosen]
    return {name: titles[name] for name in families.index}


def _show_lists(found: Recommendations, titles: dict[str, str]) -> None:
    lists = []
    for model in found.models:
        rows = found.lists[found.lists["model"] == model]
        lists.append(
            {
                "title": titles[model],
                "colour": model_colour(model),
                "fallback": rows["fallback"].any(),
                "entries": rows.to_dict("records"),
            }
        )
    render("lists.html", lists=lists)
    download(found.lists, "recommendations")
    for model, cause in found.errors.items():
        notice(f"{titles[model]} gave no list. {cause}", "warning")


def _show_agreement(found: Recommendations, view: CaseView) -> None:
    if len(found.models) < 2 or found.lists.empty:
        return
    st.subheader("Where they agree", anchor=False)
    votes = found.lists.groupby(["item", "name"], sort=False).size().nlargest(8)
    if votes.max() == 1:
        caption("Nowhere: no item is in two of these lists.")
        return
    caption("How many of these models list each item.")
    rows = votes[votes > 1].rename("models").reset_index()
    rows.loc[rows["name"].duplicated(keep=False), "name"] += " (" + rows["item"] + ")"
    figure, height = chart_of(rows, Chart(kind="bar", x="models", y="name"))
    is_target = rows["item"].isin(view.targets["item"])
    figure.update_traces(marker_color=is_target.map({True: "#009e73", False: "#8a949e"}))
    draw(figure.update_xaxes(dtick=1 + len(found.models) // 12), "agreement", height)


def _finding(found: Recommendations, view: CaseView, k: int) -> str:
    models = len(found.models)
    if view.targets.empty:
        firsts = found.lists.loc[found.lists["rank"] == 1, "name"].value_counts()
        if firsts.empty:
            return f"{view.title}: no model has anything to recommend."
        return f"{view.title}: {firsts.iloc[0]} of {models} models put {firsts.index[0]} first."
    names = list(view.targets["name"])
    chosen = " and ".join(names) if len(names) <= 2 else f"{len(names)} items"
    hits = found.lists.loc[found.lists["hit"], "model"].nunique()
    which = "it" if len(names) == 1 else "at least one"
    return (
        f"{view.title} went on to choose {chosen}. "
        f"{hits} of {models} models had {which} in their top {k}."
    )
