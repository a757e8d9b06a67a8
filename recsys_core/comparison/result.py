"""What a comparison finds."""

from dataclasses import dataclass, field, fields
from math import nan
from typing import Any

import pandas as pd

from recsys_core.exhibits import records
from recsys_core.messages import counted
from recsys_core.metrics.definitions import Metric
from recsys_core.showing import Shown
from recsys_core.store.scope import Scope


@dataclass(frozen=True, repr=False)
class Details:
    """What describes the change, and has no say in the verdict."""

    other_segments: pd.DataFrame  # like `segments`, for every other dimension
    gaps: pd.DataFrame  # each group's gap to the rest, under the base and under the candidate
    money: dict[str, float] | None  # the value per case, and the change's `total` over all cases
    # The rest, but for `sentences`, are empty where only the groups' details were asked for.
    lists: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row per `measure` of the lists
    overlap: float | None = None  # the share of a case's items that both list
    exposure_overlap: float = nan  # the share of all exposure that stays with the same items
    items: pd.DataFrame = field(default_factory=pd.DataFrame)  # those whose exposure moves most
    item_groups: pd.DataFrame = field(default_factory=pd.DataFrame)  # likewise, sellers and such
    moved: pd.DataFrame = field(default_factory=pd.DataFrame)  # the cases won and lost by most
    sentences: dict[str, str] = field(default_factory=dict)  # by the table that each sums up


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Every `change` is the candidate less the base, with its 95% interval."""

    verdict: str  # ship, hold or undecided
    sentences: list[str]  # the first gives the verdict and its reason
    notes: list[str]  # what could mislead
    base: str
    candidate: str
    titles: tuple[str, str]
    metric: Metric
    k: int
    margin: float
    scope: Scope
    paired: bool
    users: int
    cases: int
    base_value: float
    candidate_value: float
    change: float
    low: float
    high: float
    p: float
    overall: str  # a segment's verdict, for everyone
    loser: dict[str, str] | None  # the group by dimension that is most surely worse, if any is
    won: int | None  # cases; arms share none
    lost: int | None
    more_users: int | None  # that would settle it, if it is undecided
    more_weeks: int | None
    segments: pd.DataFrame
    combinations: pd.DataFrame
    combinations_tried: int
    guards: pd.DataFrame
    guard_metrics: dict[str, Metric]
    details: Details | None
    rounded: bool
    simulated: bool

    @property
    def sentence(self) -> str:
        return self.sentences[0]

    @property
    def basis(self) -> str:
        """What was measured, and on whom."""
        cases = f"{counted(self.cases, 'case')} of {counted(self.users, 'user')}"
        how = (
            f"Both are judged on the same {cases}"
            if self.paired
            else f"Together they served {cases}"
        )
        among = f", among {self.scope.words}" * bool(self.scope)
        meaning = self.metric.meaning[0].lower() + self.metric.meaning[1:]
        return f"{self.metric.title}, in the top {self.k}: {meaning} {how}{among}."

    def to_json(self) -> dict[str, Any]:
        left_out = {"details", "scope", "titles", "guard_metrics", "rounded"}
        found = {name: value for name, value in _plain(self).items() if name not in left_out}
        details = _plain(self.details) if self.details else {}
        details["summaries"] = details.pop("sentences", {})
        return found | {"scope": self.scope.to_json()} | details


def _plain(result: Comparison | Details) -> dict[str, Any]:
    def plain(value: object) -> object:
        if isinstance(value, pd.DataFrame):
            return records(value)
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, float) and pd.isna(value):
            return None
        return value.name if isinstance(value, Metric) else value

    return {each.name: plain(getattr(result, each.name)) for each in fields(result)}
