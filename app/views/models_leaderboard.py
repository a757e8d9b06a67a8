"""The Models page's leaderboard, and its comparison of two models."""

import pandas as pd
import streamlit as st

from app import selection
from app.context import cached, workspace
from app.leaderboard import best_model_sentence, leaderboard_chart
from app.pickers import model_titles, pick_k, pick_model
from app.tables import table
from app.text import caption, notice
from recsys_core import Workspace
from recsys_core.metrics.per_case import METRICS

_SPLITS = {
    "none": "All cases",
    "modality": "By modality",
    "repeat": "By repeated or new target",
}
_SPLIT_NOTES = {
    "modality": "A model that reads only one channel falls back on a guess for the other.",
    "repeat": "Targets that are already in the history are the easier ones. A case with both "
    "kinds counts in both panels, each time with those targets alone.",
}
_FIGURES = {
    name: st.column_config.NumberColumn(title, format="%.4f") for name, title in METRICS.items()
}
_METHOD = (
    "Intervals and tests treat the user as the unit, since one user's cases are alike. Tests are "
    "paired (McNemar's for the hit rate), and Holm-corrected over every pair of models."
)


def show_leaderboard() -> str:
    """Returns its finding."""
    first, second, third, _ = st.columns([2, 2, 3, 2])
    with first:
        metric = _pick_metric()
    with second:
        k = pick_k()
    with third:
        splits = ["none", *workspace().breakdowns()]
        by = selection.choose("Cases", "split", splits, format_func=_SPLITS.get)
    board, titles = cached(Workspace.evaluate)(k, metric), model_titles()
    for model in board.loc[board["may_have_seen_test"], "model"]:
        notice(f"{titles[model]} may have seen the test period, which would flatter it.", "warning")
    if by == "none":
        leaderboard_chart(board, metric, k)
        verdicts = [
            "Cannot be told apart" if tied else "Behind" for tied in board["tied_with_best"]
        ]
        _show_table(board.assign(verdict=["The best", *verdicts[1:]]), "leaderboard", ["verdict"])
        caption(_METHOD)
    else:
        groups = cached(Workspace.breakdown)(by, k)
        place = {model: at for at, model in enumerate(board["model"])}
        groups = groups.sort_values("model", key=lambda models: models.map(place), kind="stable")
        panels = groups["group"] + groups["cases"].map(" ({:,} cases)".format)
        leaderboard_chart(groups.assign(group=panels), metric, k)
        caption(_SPLIT_NOTES[by])
        _show_table(groups, f"leaderboard-by-{by}", ["group", "cases"])
    return best_model_sentence(board, k, metric)


def show_comparison() -> str:
    """Returns its finding."""
    titles = model_titles()
    if len(titles) < 2:
        return "A comparison needs two models. Train another on the Data page."
    first, second, third, fourth = st.columns([3, 3, 2, 2])
    with first:
        model = pick_model()
    with second:
        others = [name for name in titles if name != model]
        other = selection.choose("Against", "against", others, format_func=titles.get)
    with third:
        metric = _pick_metric()
    with fourth:
        k = pick_k()
    pairs = cached(Workspace.compare)(k, metric)
    turned = pairs.assign(
        model=pairs["other"],
        other=pairs["model"],
        difference=-pairs["difference"],
        low=-pairs["high"],
        high=-pairs["low"],
    )
    rows = pd.concat([pairs, turned]).query("model == @model").sort_values("difference")
    number = st.column_config.NumberColumn
    table(
        rows.assign(title=rows["other"].map(titles)),
        "paired-tests",
        column_order=["title", "difference", "low", "high", "p_adjusted", "significant"],
        column_config={
            "title": "Against",
            "difference": number(f"Difference in {METRICS[metric]} at {k}", format="%+.4f"),
            "low": number("95% from", format="%+.4f"),
            "high": number("to", format="%+.4f"),
            "p_adjusted": number("Corrected p", format="%.4f"),
            "significant": "More than noise",
        },
    )
    caption(f"{_METHOD} The intervals are not corrected, so one may leave out 0 by chance.")
    pair = rows[rows["other"] == other].iloc[0]
    if pair["significant"]:
        verdict = f"is {'better' if pair['difference'] > 0 else 'worse'} than"
    else:
        verdict = "cannot be told from"
    p_value = "p < 0.001" if pair["p_adjusted"] < 0.001 else f"p = {pair['p_adjusted']:.3f}"
    return (
        f"{titles[model]} {verdict} {titles[other]}: {METRICS[metric]} at {k} differs by "
        f"{pair['difference']:+.3f} (from {pair['low']:+.3f} to {pair['high']:+.3f}; "
        f"corrected {p_value})."
    )


def _pick_metric() -> str:
    return selection.choose("Metric", "metric", list(METRICS), format_func=METRICS.get)


def _show_table(rows: pd.DataFrame, name: str, labels: list[str]) -> None:
    table(
        rows.assign(title=rows["model"].map(model_titles())),
        name,
        column_order=["title", *labels, *METRICS, "unserved", "fallbacks"],
        column_config={
            "title": "Model",
            "verdict": "Against the best",
            "group": "Group",
            "cases": "Cases",
            **_FIGURES,
            "unserved": st.column_config.Column("No list", help="Each counts as a miss."),
            "fallbacks": st.column_config.Column("Fallbacks", help="It could read no event."),
        },
    )
