"""Every metric. An entry here reaches the command line, the pages and the reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal

from recsys_core.stats.means import AMOUNT, RATE, UNBOUNDED, Bounds


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    title: str
    abbreviation: str = ""  # in `code`
    meaning: str
    # SQL that sums up one case's targets. Each has `hit` (1 if in the top `{k}`, else 0), `place`
    # (its rank), `nth` (its place among the case's targets, by rank), `item` and `value`.
    # One of `LIST_METRICS` is of a listed item, and is averaged over the list, unless it needs
    # categories; lists.py says what each of those has.
    expression: str
    bounds: Bounds = RATE
    higher_is_better: bool = True
    # "all" counts a case with no choice as 0; "chosen" leaves it out.
    over: Literal["chosen", "all"] = "chosen"
    needs: Literal["requests", "values", "categories"] | None = None
    style: str = ".3f"  # a format that Python and Plotly both know

    def __str__(self) -> str:
        return self.title

    @property
    def words(self) -> str:
        """Its title inside a sentence."""
        return self.title if self.title.isupper() else self.title[0].lower() + self.title[1:]

    @property
    def is_share(self) -> bool:
        """People read it as a percentage, and its differences in points."""
        return self.style.endswith("%")

    @property
    def ticks(self) -> str:
        """The format of a chart's axis."""
        return ".3~%" if self.is_share else ",.4~f"

    def label(self, k: int) -> str:
        """The name with its cut-off, such as `Top-3 hit rate`."""
        return f"Top-{k} {self.words}"

    def code(self, k: int) -> str:
        """The same for programs, such as `HR@3`."""
        return f"{self.abbreviation or self.title}@{k}"

    def format(self, value: float, *, rounded: bool = False) -> str:
        """Such as `76.1%`. One that is `rounded` for privacy gets no digit that it lacks: `75%`."""
        return self._numbers([value], rounded)[0] + "%" * (self.is_share and not isnan(value))

    def format_change(self, change: float, *, rounded: bool = False, unit: bool = True) -> str:
        """Such as `−2.5 points`, so that it is not read as a relative change."""
        (text,) = self._numbers([change], rounded, "+")
        points = " point" if text[1:] == "1" else " points"
        return text + points * (unit and self.is_share and text not in ("", "0"))

    def format_range(
        self, low: float, high: float, *, rounded: bool = False, of_change: bool = False
    ) -> str:
        """Such as `70.1% to 74.0%`, or `−1.5 to +0.5 points`."""
        first, last = self._numbers([low, high], rounded, "+" * of_change)
        if not (first and last):
            return ""
        if not self.is_share:
            return f"{first} to {last}"
        return f"{first} to {last} points" if of_change else f"{first}% to {last}%"

    def _numbers(self, values: Sequence[float], rounded: bool, sign: str = "") -> list[str]:
        """All with the same decimals. One that is missing is empty."""
        numbers = [value * 100 if self.is_share else value for value in values]
        known = [number for number in numbers if not isnan(number)]
        if rounded:  # as few as write them in full
            finest = 2 if self.is_share else 4
            enough = (
                n for n in range(finest) if all(round(x, n) == round(x, finest) for x in known)
            )
            decimals = max(next(enough, finest), 0 if self.is_share else 2)
        else:  # the usual number, or up to two more if it would read as nothing
            usual, largest = int(self.style[-2]), max(map(abs, known), default=0)
            decimals = next((n for n in range(usual, usual + 3) if round(largest, n)), usual)

        def write(number: float) -> str:
            number = round(number, decimals) + 0.0
            return "0" if sign and not number else f"{number:{sign},.{decimals}f}".replace("-", "−")

        return ["" if isnan(number) else write(number) for number in numbers]


_ALL = (
    Metric(
        name="hr",
        title="Hit rate",
        abbreviation="HR",
        meaning="The share of lists that hold something that the person chose.",
        expression="max(hit)",
        style=".1%",
    ),
    Metric(
        name="precision",
        title="Precision",
        meaning="The share of a list that the person chose.",
        expression="sum(hit) / {k}",
        style=".2%",
    ),
    Metric(
        name="recall",
        title="Recall",
        meaning="The share of what the person chose that is in the list.",
        expression="sum(hit) / count(*)",
        style=".1%",
    ),
    Metric(
        name="mrr",
        title="MRR",
        meaning="Mean reciprocal rank: 1 if the first hit is first, ½ if it is second, and so on.",
        expression="max(hit / place)",
    ),
    Metric(
        name="map",
        title="MAP",
        meaning="Mean average precision: the precision at each hit, averaged.",
        expression="sum(hit * nth / place) / least({k}, count(*))",
    ),
    Metric(
        name="ndcg",
        title="NDCG",
        meaning="The hits, counting less the lower they stand, over the most a list could get.",
        # The ideal list has the nth target at rank n.
        expression="sum(hit / log2(place + 1)) / sum((nth <= {k})::DOUBLE / log2(nth + 1))",
    ),
    Metric(
        name="ctr",
        title="Click rate",
        abbreviation="CTR",
        meaning="The share of all requests in which the person chose something from the list.",
        expression="max(hit)",
        over="all",
        needs="requests",
        style=".2%",
    ),
    Metric(
        name="value",
        title="Value",
        meaning="The value of what the person chose from the list, per case.",
        expression="sum(hit * value)",
        bounds=AMOUNT,
        over="all",
        needs="values",
        style=",.2f",
    ),
)
METRICS = {metric.name: metric for metric in _ALL}
# Those that the ranks of the targets give on any data, also for a model that is not stored.
RANKING_METRICS = {name: metric for name, metric in METRICS.items() if not metric.needs}

COVERAGE = Metric(
    name="coverage",
    title="Coverage",
    meaning="The share of the catalogue that is in anyone's list. It grows with their number.",
    expression="",  # it is a figure of many lists, and no mean over cases
    over="all",
    style=".1%",
)
_OF_LISTS = (
    COVERAGE,
    Metric(
        name="novelty",
        title="Novelty",
        meaning="How few people had a listed item before. Each step of 1 means half as many.",
        expression="-log2(share_of_people)",
        bounds=UNBOUNDED,
        over="all",
        style=".2f",
    ),
    Metric(
        name="diversity",
        title="Diversity",
        meaning="How much two items of one list differ in their attributes, from 0 to 1.",
        # The square of a sum of unit vectors holds the cosine of every pair.
        expression="1 - (sum(weight ^ 2) - sum(own)) / nullif(round(sum(own) ^ 2 - sum(own)), 0)",
        bounds=UNBOUNDED,
        over="all",
        needs="categories",
    ),
    Metric(
        name="popularity",
        title="Popularity",
        meaning="A listed item's share of all earlier events. Lists of best sellers score high.",
        expression="share_of_events",
        bounds=UNBOUNDED,
        higher_is_better=False,
        over="all",
        style=".3%",
    ),
)
# These describe the lists, whatever was chosen. A case with an empty list has none of them.
LIST_METRICS = {metric.name: metric for metric in _OF_LISTS}
