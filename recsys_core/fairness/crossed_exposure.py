"""Item groups' exposure within each week, or within each group of people."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.loading import model_numbers
from recsys_core.dimensions.dimension import Dimension
from recsys_core.errors import InputError
from recsys_core.fairness.privacy import MIN_GROUP_USERS, round_means
from recsys_core.items.groups import ItemGroups
from recsys_core.items.shares import Shares, measure_shares
from recsys_core.store.reader import Reader

MAX_CELLS = 2_000_000


def crossed_exposure(
    reader: Reader, model: str, groups: ItemGroups, across: Dimension, k: int, *, rounded: bool
) -> pd.DataFrame:
    """A row per `segment` with a case and item `group`. A share of too few people is blank."""
    if across.of == "target":
        raise InputError(
            f"{across.name} describes what was chosen. `across=` takes a period or people."
        )
    numbers = model_numbers(reader, model)
    segments, count = across.groups(reader, numbers), len(groups.labels)
    if len(segments.labels) * count > MAX_CELLS:
        raise InputError(
            f"{count:,} groups by {groups.attribute} in each of {len(segments.labels):,} by "
            f"{across.name} are over {MAX_CELLS:,} pairs. Choose a coarser attribute."
        )
    key = "crossed shares", reader.model(model).parts, groups.attribute, across, k
    shares = reader.remember(key, lambda: measure_shares(reader, model, groups, k, segments))
    table = pd.DataFrame(
        {
            "model": model,
            "segment": np.repeat(segments.labels, count),
            "group": np.tile(groups.labels, len(segments.labels)),
        }
    )
    is_rounded = rounded and across.of != "period"
    table = table.assign(**share_columns(shares, MIN_GROUP_USERS, rounded=is_rounded))
    has_cases = np.bincount(segments.codes, minlength=len(segments.labels)) > 0
    return table[has_cases.repeat(count)].reset_index(drop=True)


def share_columns(shares: Shares, min_users: int, *, rounded: bool) -> dict[str, Array]:
    """Each kind of share with its `_low` and `_high`, and if `rounded` its `_step`."""
    columns = {}
    for kind, means in shares.means.items():
        exact = dict(zip(("value", "low", "high"), (means.value, *means.interval()), strict=True))
        for name, figures in (round_means(means) if rounded else exact).items():
            if name not in ("users", "cases"):
                column = f"{kind}_{name}".replace("_value", "")
                columns[column] = np.where(means.users < min_users, np.nan, figures)
    return columns
