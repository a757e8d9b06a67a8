"""The leaderboard's chart and its finding, for the pages that show them."""

import pandas as pd

from app.charts import chart_of, draw
from app.pickers import model_titles
from recsys_core.metrics.per_case import METRICS
from recsys_core.store.exhibit import Chart


def best_model_sentence(board: pd.DataFrame, k: int) -> str:
    best = board.iloc[0]
    sentence = (
        f"{model_titles()[best['model']]} leads: its top {k} holds something that the person "
        f"chose in {best['hr']:.1%} of test cases"
    )
    popular = board.loc[board["model"] == "popular", "hr"]
    if len(popular) and best["model"] != "popular":
        sentence += f", against {popular.iloc[0]:.1%} for the most popular items"
    caveat = " It may have seen the test period." if best["may_have_seen_test"] else ""
    return f"{sentence}.{caveat}"


def leaderboard_chart(board: pd.DataFrame, metric: str, k: int) -> None:
    rows = board.sort_values(metric, ascending=False)
    rows = rows.assign(title=rows["model"].map(model_titles()))
    chart = Chart(
        kind="dots", x=metric, y="title", color="model", low=f"{metric}_low", high=f"{metric}_high"
    )
    figure, height = chart_of(rows, chart)
    figure.update_traces(marker_size=11, hovertemplate="%{y}: %{x:.4f}<extra></extra>")
    figure.update_layout(showlegend=False, scattermode="overlay")
    figure.update_xaxes(
        title=f"{METRICS[metric]} at {k}, with its 95% interval",
        tickformat=".0%" if metric == "hr" and rows["hr"].max() > 0.1 else None,
        showgrid=True,
    )
    draw(figure, "leaderboard", height)
