"""The click rate at each place of the lists that were shown."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recsys_core.cases.loading import model_numbers
from recsys_core.dimensions.dimension import Dimension
from recsys_core.errors import InputError
from recsys_core.evaluation.arms import shown_models
from recsys_core.metrics.listed import unit_blocks
from recsys_core.stats.means import Means
from recsys_core.stats.numbering import number
from recsys_core.store.reader import Reader

_CLICK = 2**32  # one whole number counts both: the items shown, and above them the clicks


def logged_models(reader: Reader, model: str | None = None) -> list[str]:
    """Those whose lists were shown and clicked on: all, or the one named."""
    if "clicks" not in reader.summary.has:
        raise InputError(
            "This needs the lists that were shown, with their clicks, and this workspace has "
            "none. Import them with `impressions=`."
        )
    logs = shown_models(reader)
    if model is not None and model not in logs:
        raise InputError(f"No lists of '{model}' were shown. The log has: {', '.join(logs)}.")
    return logs if model is None else [model]


def shown_sql(reader: Reader, model: str) -> str:
    """A query with a row per shown item: the columns of `lists`, `person` and `clicked`."""
    return f"""
        SELECT lists.*, person, (targets.item NOTNULL)::INTEGER AS clicked
        FROM {reader.model_table(model, "lists")} lists JOIN cases USING (case_no)
        LEFT JOIN targets USING (case_no, item)"""


def position_means(
    reader: Reader, models: list[str], dimension: Dimension | None, k: int
) -> tuple[pd.DataFrame, Means]:
    """Rows of `model`, `group` and `position`, and the share of items that was clicked in each."""
    if dimension and dimension.of == "target":
        raise InputError(
            f"{dimension.name} describes what was chosen, so it cannot group the lists with no "
            "click. Give `by=` an attribute of users or requests."
        )
    rows = pd.concat([_sums(reader, model, dimension, k) for model in models], ignore_index=True)
    fields = ("value", "cases", "users", "cluster_ss", "sum_sq_sizes", "largest")
    return rows[["model", "group", "position"]], Means(*(rows[f].to_numpy(float) for f in fields))


def position_sentence(rows: pd.DataFrame) -> str:
    """From everyone's rows: the first and last place of the model that showed the most."""
    model = rows.groupby("model")["shown"].sum().idxmax()
    first, last = rows[rows["model"] == model].iloc[[0, -1]].itertuples()
    text = f"In {model}'s lists, {first.ctr:.2%} of the items at place {first.position} are clicked"
    if first.position == last.position:
        return f"{text}."
    overlap = first.low <= last.high and last.low <= first.high
    ending = ", though their intervals overlap." if overlap else "."
    return f"{text}, and {last.ctr:.2%} at place {last.position}{ending}"


def _sums(reader: Reader, model: str, dimension: Dimension | None, k: int) -> pd.DataFrame:
    grouping = dimension.groups(reader, model_numbers(reader, model)) if dimension else None
    # Users who were shown as many items and clicked as many count alike, so few rows are kept.
    alike = [np.zeros((0, 5), np.int64)]
    for units in unit_blocks(reader, model, k, grouping.codes if grouping else None):
        width = int(max(each.data.max(initial=0) for each in (units.listed, units.chosen))) + 1
        shown, clicked = (
            csr_array(
                (weight * (rows.data > 0), rows.data.astype(np.int32), rows.indptr),
                (len(units.groups), width),
            )
            for rows, weight in ((units.listed, 1), (units.chosen, _CLICK))
        )
        both = shown + clicked
        kind, kinds = number(both.data)
        cell = np.repeat(units.groups.astype(np.int64) * width, np.diff(both.indptr)) + both.indices
        row, rows = number(cell * len(kinds) + kind)
        cell, kind = np.divmod(rows, max(len(kinds), 1))
        columns = *np.divmod(cell, width), *np.divmod(kinds[kind], _CLICK), np.bincount(row)
        alike.append(np.column_stack(columns))
    rows = reader.frame(
        """SELECT code, position, value, sum(users * shown) AS cases, sum(users) AS users,
                  sum(users * (clicks - value * shown) ** 2) AS cluster_ss,
                  sum(users * shown ** 2) AS sum_sq_sizes, max(clicks - value * shown) AS largest
           FROM alike JOIN (SELECT code, position, sum(users * clicks) / sum(users * shown) AS value
                            FROM alike GROUP BY ALL) USING (code, position)
           GROUP BY ALL ORDER BY code, position""",
        alike=pd.DataFrame(
            np.concatenate(alike), columns=["code", "position", "clicks", "shown", "users"]
        ),
    )
    groups = np.array(grouping.labels)[rows["code"]] if grouping else None
    return rows.astype({"position": np.int32}).assign(model=model, group=groups)
