"""Map: what a model reads, beside what it makes of it."""

import pandas as pd
import streamlit as st

from app import selection
from app.charts import draw
from app.context import cached, workspace
from app.pickers import model_titles, pick_person
from app.tables import download
from app.text import caption, lead, notice, paragraph, plain
from app.views import map_details as details
from app.views.map_chart import Marks, as_groups, map_figure
from recsys_core import Who, Workspace
from recsys_core.errors import InputError, ModelError
from recsys_core.maps.stored import METHODS, Map, MapChoice, Space

_COLOUR_TITLES = {
    "chosen": "What they chose",
    "outcome": "Hit or miss",
    "modality": "Modality",
    "events": "Number of events",
}
_TOOLS = {"click": "Open a point", "lasso": "Lasso a cohort"}


def show() -> None:
    if not workspace().ready_models():
        lead("No model is ready yet. Train one on the Data page, and its map appears here.")
        return
    heading = st.container()
    model, subject, method, colour, tool = st.columns([5, 4, 4, 4, 6], vertical_alignment="bottom")
    with subject:
        items = bool(workspace().mappable_models(items=True)) and (
            _toggle("Points", "points", {"cases": "Cases", "items": "Items"}) == "items"
        )
    with method:
        chosen_method = _toggle("Projection", "projection", METHODS)
    with model:
        choice = MapChoice(_pick_model(items), chosen_method, items)
    made = cached(Workspace.stored_map)(choice)
    if made is None:
        with heading:
            lead(f"The {METHODS[choice.method]} map of {model_titles()[choice.model]}")
        _make(choice)
        return
    k = _cutoff()
    colours = _colours(choice, k, repr(workspace().audit_attributes()))
    with colour:
        by = _pick_colour(colours, k)
    with tool:
        is_lasso = not items and _toggle("Pointer", "pointer", _TOOLS) == "lasso"
    with heading:
        lead(_finding(made))
    panels = st.container()
    marks = _show_item(made) if items else _show_cases(made, colours, k)
    with panels:
        _show_panels(made, as_groups(colours[by]), marks, is_lasso)


@cached
def _colours(opened: Workspace, choice: MapChoice, k: int, bands: str) -> pd.DataFrame:
    """`bands` renews the cache when the Fairness page changes them."""
    return opened.map_colours(choice, k)


def _toggle(label: str, key: str, titles: dict[str, str]) -> str:
    return selection.choose(
        label, key, list(titles), widget=st.segmented_control, format_func=titles.get, required=True
    )


def _cutoff() -> int:
    linked = selection.get("k") or ""
    return workspace().cutoff(int(linked) or None if linked.isdecimal() else None)


def _pick_model(items: bool) -> str:
    """Those with embeddings come first. The others' maps show only the histories."""
    titles, mappable = model_titles(), workspace().mappable_models(items=items)
    options = [name for name in titles if name in mappable]
    options += [] if items else [name for name in titles if name not in mappable]
    return selection.choose(
        "Model",
        "model",
        options,
        default=workspace().default_map_model(items=items),
        format_func=lambda name: titles[name] + ("" if name in mappable else " (histories only)"),
    )


def _pick_colour(colours: pd.DataFrame, k: int) -> str:
    titles = _COLOUR_TITLES | {"outcome": f"Hit or miss in the top {k}"}
    varied = [name for name in colours if colours[name].nunique() > 1] or [colours.columns[0]]
    # With thousands of items, nearly every point would be `other`.
    is_telling = "chosen" in varied and colours["chosen"].nunique() <= 30
    default = next(
        (n for n in ("modality", "chosen" if is_telling else "outcome") if n in varied), None
    )
    return selection.choose(
        "Colour by", "colour", varied, default=default, format_func=lambda n: titles.get(n, n)
    )


def _make(choice: MapChoice) -> None:
    opened = workspace()
    activity = opened.activities().get(choice.key)
    if activity and activity.state == "failed":
        notice(f"The map could not be made. {activity.text}", "error")
        st.button("Try again", on_click=opened.start_map, args=(choice,))
        return
    if activity is None and not opened.is_mapping():
        opened.start_map(choice)
    st.fragment(_progress, run_every=1)(choice)
    slow = " UMAP takes about a minute, as it compiles first." if choice.method == "umap" else ""
    caption(f"A map is made once, in the background, and then stored.{slow}")


def _progress(choice: MapChoice) -> None:
    opened = workspace()
    activity = opened.activities().get(choice.key)
    if activity and activity.state != "failed":
        st.progress(activity.share, plain(f"Making the map: {activity.text or 'starting'}"))
    elif activity or opened.stored_map(choice) or not opened.is_mapping():
        st.rerun()
    else:
        st.progress(0.0, "Waiting for another map to finish")


def _show_cases(made: Map, colours: pd.DataFrame, k: int) -> Marks:
    cohort, name = details.lassoed(), selection.get("cohort") or ""
    if cohort:
        details.show_lasso(made, cohort, k)
    elif name in workspace().cohorts():
        details.show_cohort(name, made.choice.model)
        cohort = tuple(workspace().cohorts()[name].cases.tolist())
    who, view = pick_person()
    near = _neighbours(made, who)
    if near is not None:
        near = near.join(colours[["chosen", "outcome"]], on="number")
    details.show_case(view, made.choice.model, near, view.number in colours.index)
    if near is None:
        return Marks(view.number, cohort=cohort)
    places = near[["x", "y"]].to_numpy()
    most_central = places[abs(places[:, None] - places).sum(axis=(1, 2)).argmin()]
    return Marks(view.number, tuple(near["number"]), cohort, tuple(most_central))


def _neighbours(made: Map, who: Who) -> pd.DataFrame | None:
    last = made.facts.spaces[-1]
    if last.name == "inputs" or last.obstacle:
        return None
    try:
        with st.spinner("Finding its neighbours"):
            return cached(Workspace.map_neighbours)(made.choice, who)
    except (InputError, ModelError) as error:
        notice(f"Its neighbours could not be found. {error}", "warning")
        return None


def _show_item(made: Map) -> Marks:
    titles = dict(zip(made.points["number"].astype(str), made.points["title"], strict=True))
    picker, nearest = st.columns([2, 3], gap="large")
    with picker:
        number = int(selection.choose("★ Item", "point", list(titles), format_func=titles.get))
    near = cached(Workspace.map_neighbours)(made.choice, number)
    with nearest:
        details.show_neighbours(near)
    return Marks(number, tuple(near["number"][: max(3, len(titles) // 10)]))


def _show_panels(made: Map, groups: pd.Series, marks: Marks, is_lasso: bool) -> None:
    facts = made.facts
    for space, column in zip(facts.spaces, st.columns(len(facts.spaces), gap="large"), strict=True):
        with column:
            st.markdown(f"#### {plain(space.title)}")
            if space.obstacle:
                notice(space.obstacle)
                continue
            points = made.points[made.points["space"] == space.name]
            # A session or call has a modality of its own, and its case's of everything else.
            is_own = groups.name == "modality" and not made.choice.items
            shades = as_groups(points["modality"]) if is_own else groups.loc[points["number"]]
            draw(
                map_figure(points, shades, marks, is_lasso),
                f"map-{space.name}",
                470,
                on_select=lambda name=space.name: _on_select(name, is_lasso),
                selection_mode="lasso" if is_lasso else "points",
                config={"displayModeBar": "hover", "modeBarButtonsToRemove": ["select2d"]},
            )
            caption(f"{space.meaning} {_quality(space)}")
    things = "items" if made.choice.items else "test cases"
    if facts.shown < facts.total:
        notice(f"A sample of {facts.shown:,} of {facts.total:,} {things}, by {facts.strata}.")
    if facts.spaces[-1].name == "inputs":
        paragraph("This model has no embeddings, so there is nothing learned to put beside them.")
    download(made.points, "map")


def _on_select(space: str, is_lasso: bool) -> None:
    chosen = st.session_state[f"chart-map-{space}"]["selection"]["points"]
    numbers = [int(point["customdata"]) for point in chosen if "customdata" in point]
    if is_lasso:
        details.set_lassoed(numbers)
    elif numbers:
        selection.update(**{"point" if space == "items" else "case": numbers[-1]})
    if numbers:
        st.toast("Your selection is described below the map.", icon=":material/arrow_downward:")


def _quality(space: Space) -> str:
    text = (
        f"The picture keeps {space.neighbours_kept:.0%} of each point's {space.neighbours} nearest "
        f"neighbours (trustworthiness {space.trustworthiness:.3f})."
    )
    if space.most_alike >= max(10, space.points // 50):
        text += f" The largest disc is {space.most_alike:,} points that are exactly alike here."
    if space.mixing is None:
        return text
    return (
        f"{text} Before projection, the modalities' mixing is {space.mixing:.2f}, "
        "where 0 is apart and 1 is as if shuffled."
    )


def _finding(made: Map) -> str:
    title, facts = model_titles()[made.choice.model], made.facts
    last = facts.spaces[-1]
    if last.obstacle:
        return f"{title} has too few different points to draw a map."
    if last.name == "items":
        return f"{facts.shown:,} items, with those that {title} treats alike close together."
    if last.name == "inputs":
        return f"{facts.shown:,} test cases, with similar histories close together."
    sentence = f"{facts.shown:,} test cases, with those that {title} sees alike close together."
    if last.mixing is None:
        return sentence
    how = "lie apart" if last.mixing < 0.25 else "partly mix" if last.mixing < 0.75 else "mix"
    return f"{sentence} People who phone and people who browse {how}."
