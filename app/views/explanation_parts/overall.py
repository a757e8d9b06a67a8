"""What drives a model across many cases, and which method explains it best."""

from typing import cast

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import selection
from app.charts import draw
from app.context import cached, workspace
from app.pickers import model_titles, pick_model
from app.tables import table
from app.text import caption, lead, notice, paragraph
from app.views.explanation_parts.trust import show_checks
from recsys_core import Workspace
from recsys_core.api.charts import AGAINST, FOR, GREY, chart_of
from recsys_core.api.display import Chart, spoken_label
from recsys_core.api.explaining import Drivers, View, common_events
from recsys_core.api.group_figures import MIN_GROUP_USERS

MAX_BARS = 10
FEW_ITEMS = 200  # in a larger catalogue, no one item's events are common enough to lead


def show(models: list[str], heading: DeltaGenerator, aside: DeltaGenerator) -> None:
    with aside:
        model = pick_model(models)
        cohorts = ["", *workspace().cohorts()]
        cohort = selection.choose(
            "Who", "cohort", cohorts, format_func=lambda name: name or "Everyone in the test period"
        )
    if (asked := selection.get("cohort") or "") != cohort:
        notice(f"There is no cohort “{asked}” in this data, so this is everyone.", "warning")
    with aside:
        listed = cached(Workspace.top_items)(model)
        items = {"": "Each one’s top item"} | dict(listed[["item", "label"]].to_numpy())
        item = selection.choose("Item", "item", list(items), format_func=items.get)
        views = _views(model, by_item=bool(item))
        by = selection.choose("Group events by", "grouping", list(views), format_func=views.get)
    # A cohort can be saved again under its name, so the cache is keyed on its cases.
    numbers = workspace().cohorts()[cohort].cases if cohort else None
    if numbers is not None and workspace().cohort_size(numbers.tolist()).users < MIN_GROUP_USERS:
        with heading:
            lead(f"“{cohort}” has fewer than {MIN_GROUP_USERS} people, too few to show figures of.")
        return
    with st.spinner("Deleting each behaviour in turn"):
        found = cached(Workspace.drivers)(
            model, by=cast(View, by), item=item or None, numbers=numbers
        )
    found.table["behaviour"] = found.table["behaviour"].map(spoken_label)
    with heading:
        subject = f"score for {items[item]}" if item else "top item"
        lead(_finding(found, f"{model_titles()[model]}’s {subject}"))
    if found.table["share"].any():
        _show_drivers(found, by_item=bool(item))
    st.markdown("#### Which method explains this model best")
    if selection.toggle("Test every method on a sample of these histories", "checks"):
        with st.spinner("Explaining each history with every method"):
            checked = cached(Workspace.faithfulness)(model, numbers=numbers)
        paragraph(checked.verdict.text)
        show_checks(checked.table, checked.verdict, "model")
        caption(f"Means over {checked.cases:,} of them. The download has their intervals.")


def usual_view(opened: Workspace) -> View:
    return "recency" if opened.summary().items > FEW_ITEMS else "behaviour"


def _views(model: str, *, by_item: bool) -> dict[str, str]:
    summary, events = workspace().summary(), cached(common_events)()
    views = {"behaviour": "What was done", "recency": "How recent", "relation": "Same item or not"}
    if not by_item:
        views = {usual_view(workspace()): ""} | views
    views |= {name: name.title() for name in ("action", "section") if events[name].nunique() > 1}
    if "calls" in summary.has:
        views["modality"] = "Web or calls"
    if "profile" in workspace().model_card(model).offers:
        views["attribute"] = "Profile attribute"
    return views


def _finding(found: Drivers, subject: str) -> str:
    if not found.cases:
        return "None of their lists has that item."
    if not found.table["share"].any():
        return f"None of these behaviours moves {subject}."
    first = found.table.iloc[0]
    return (
        f"{subject} depends most on “{first['behaviour']}”: it carries {first['share']:.0%} of all "
        f"the effect, and is in {first['prevalence']:.0%} of histories."
    )


def _show_drivers(found: Drivers, *, by_item: bool) -> None:
    st.markdown("**Share of all the effect**")
    _draw_bars(found, Chart(kind="bar", x="share", y="behaviour"))
    among = f"{found.among:,} {'whose list has this item' if by_item else 'histories'}"
    caption(
        "The effect is how far the model’s score for the item moves when all such events are "
        f"deleted. Blue ones raise it, and orange ones lower it. Measured on {found.cases:,} of "
        f"the {among}."
    )
    if found.cases < 30:
        notice("These are few histories, so the order may be chance.", "warning")
    with st.expander("The numbers"):
        caption("The mean effect where it occurs, with its 95% interval.")
        _draw_bars(found, Chart(kind="bar", x="effect", y="behaviour", low="low", high="high"))
        table(found.table, "drivers")


def _draw_bars(found: Drivers, chart: Chart) -> None:
    rows = found.table.head(MAX_BARS)
    figure, height = chart_of(rows, chart)
    colours = np.where(rows["effect"] < 0, AGAINST, FOR)
    figure.update_traces(marker_color=colours, error_x_color=GREY)
    figure.update_xaxes(title=None, tickformat=".2~%" if chart.x == "share" else None)
    draw(figure, chart.x, height)
