"""A chart in words, for a screen reader. It is read off the figure, so the two cannot disagree."""

import html
import re
from typing import Any

import pandas as pd
import plotly.graph_objects as go

MAX_SERIES, MAX_VALUES = 12, 12


def chart_alt(figure: go.Figure) -> str:
    """What the axes are, then each series: its values, or its extremes if they are many."""
    x, y = (figure.layout[f"{axis}axis"].title.text for axis in "xy")
    titles = " and ".join(dict.fromkeys(filter(None, (y, x))))
    series = [words for trace in figure.data if (words := _series(figure, trace))]
    more = [f"And {len(series) - MAX_SERIES} more series"] * (len(series) > MAX_SERIES)
    text = ". ".join([f"Chart of {titles}" if titles else "Chart", *series[:MAX_SERIES], *more])
    return html.unescape(re.sub(r"<[^>]*>", " ", text)) + "."


def _series(figure: go.Figure, trace: Any) -> str | None:
    if trace.x is None or trace.y is None or trace.hoverinfo == "skip":  # a band or a guide
        return None
    x, y = (pd.Series(list(trace[axis])).infer_objects() for axis in "xy")
    x_format, y_format = (_format(figure, trace, axis) for axis in "xy")
    if trace.type == "heatmap":
        if (cells := pd.DataFrame(list(trace.z))).shape[1] > 1:  # a matrix, not a row per cell
            y, x = (pd.Series(each) for each in zip(*((a, b) for a in y for b in x), strict=True))
        labels, label_format = y.astype(str) + " and " + x.astype(str), ""
        values, value_format = pd.Series(cells.to_numpy().ravel()), ""
    elif getattr(trace, "orientation", None) == "h" or y.dtype.kind not in "iuf":
        labels, label_format, values, value_format = y, y_format, x, x_format
    else:
        labels, label_format, values, value_format = x, x_format, y, y_format
    values = pd.to_numeric(values, errors="coerce").dropna()
    if values.empty:
        return None

    def point(at: Any) -> str:
        return f"{_written(labels[at], label_format)}: {_written(values[at], value_format)}"

    if len(values) <= MAX_VALUES:
        words = "; ".join(map(point, values.index))
    else:
        words = f"{len(values):,} points; highest {point(values.idxmax())}"
        words += f"; lowest {point(values.idxmin())}"
        if "lines" in (getattr(trace, "mode", None) or ""):
            words += f"; last {point(values.index[-1])}"
    return words if words.startswith(trace.name or "") else f"{trace.name}, {words}"


def _format(figure: go.Figure, trace: Any, axis: str) -> str:
    name = (trace[f"{axis}axis"] or axis).replace(axis, f"{axis}axis")
    return str(name in figure.layout and figure.layout[name].tickformat)


def _written(value: Any, tick_format: str) -> str:
    if not pd.api.types.is_number(value):
        return str(value).removesuffix(" 00:00:00")
    if tick_format.endswith("%"):
        return f"{100 * value:.3g}%"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
