"""What must not get worse by more than a margin: a metric, a group, or sellers' exposure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from recsys_core.comparison.coverage import coverage_change
from recsys_core.comparison.pairing import Pairing
from recsys_core.comparison.rule import growth_to_settle, judge_guard
from recsys_core.comparison.sides import Change
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.lookup import find_dimension
from recsys_core.dimensions.wording import people
from recsys_core.errors import InputError
from recsys_core.fairness.privacy import MIN_GROUP_USERS
from recsys_core.items.gini import GLOSS, gini_change
from recsys_core.items.groups import item_groups
from recsys_core.metrics.definitions import COVERAGE, LIST_METRICS, METRICS, Metric
from recsys_core.stats.differences import Difference

FORMS = (
    "A guard is a metric such as coverage, a group such as age=60+, an attribute for all its "
    "groups, or exposure.seller. Its own margin may follow, as in value:2%."
)
EXPOSURE = "exposure."
GINI = Metric(
    name="gini",
    title="Gini coefficient",
    meaning=f"How unevenly exposure is spread: {GLOSS}.",
    expression="",
    higher_is_better=False,
)
_METRICS = METRICS | LIST_METRICS
_MARGIN = re.compile(r"(.+?)\s*([:=])\s*(\d*\.?\d+)\s*(%?)")


@dataclass(frozen=True)
class Guard:
    name: str  # as it can be asked for, without the margin
    title: str  # in a sentence
    metric: Metric
    margin: float  # a share of the base's figure
    base: float = float("nan")
    difference: Difference | None = None  # none for a group of too few users
    group: Change | None = None  # where its figures are those of a group of people
    verdict: str = "suppressed"

    @property
    def allowed(self) -> float:
        return self.margin * abs(self.base)

    @property
    def direction(self) -> int:
        return 1 if self.metric.higher_is_better else -1

    @property
    def growth(self) -> float:
        """As in `growth_to_settle`."""
        if self.difference is None:
            return float("inf")
        room = self.direction * self.difference.value + self.allowed
        return growth_to_settle(self.difference, room)

    def measured(self, change: Change) -> "Guard":
        return replace(self, base=float(change.means[0].value[0]), difference=change.difference)


def judge_guards(
    pairing: Pairing,
    dimensions: Mapping[str, Dimension],
    metric: Metric,
    texts: Sequence[str],
    margin: float,
) -> list[Guard]:
    guards = [
        guard
        for text in texts
        for guard in _measure(pairing, dimensions, metric, *split_margin(text, margin))
    ]
    return [
        replace(g, verdict=judge_guard(g.difference, g.direction, g.allowed, len(guards)))
        if g.difference
        else g
        for g in guards
    ]


def split_margin(text: str, default: float) -> tuple[str, float]:
    """From `value:2%` or `value=0.02`. After an attribute, `=` starts the group instead."""
    found = _MARGIN.fullmatch(text.strip())
    if not found or (found[2] == "=" and found[1].lower() not in _METRICS):
        return text.strip(), default
    margin = float(found[3]) / (100 if found[4] else 1)
    if margin > 1:
        raise InputError(f"The margin in '{text}' is over 100%. Write it as in value:2%.")
    return found[1], margin


def _measure(
    pairing: Pairing, dimensions: Mapping[str, Dimension], metric: Metric, name: str, margin: float
) -> Iterator[Guard]:
    if name.lower() in _METRICS:
        own = pairing.metric(name)
        guard = Guard(own.name, own.words, own, margin)
        if own == COVERAGE:
            base, difference = coverage_change(pairing)
            yield replace(guard, base=base, difference=difference)
        else:
            yield guard.measured(pairing.changed(own))
        return
    if name.lower().startswith(EXPOSURE):
        items = item_groups(pairing.reader, name[len(EXPOSURE) :])
        base, _, difference = gini_change(
            pairing.reader, *pairing.models, items, pairing.k, paired=pairing.paired
        )
        title = f"unevenness of exposure by {items.noun}"
        yield Guard(EXPOSURE + items.attribute, title, GINI, margin, base, difference)
        return
    attribute, is_one, group = (part.strip() for part in name.partition("="))
    try:
        dimension = find_dimension(dimensions, attribute)
    except InputError as error:
        raise InputError(f"'{name}' is no guard. {FORMS} {error}") from None
    changes = pairing.changes(dimension, metric)
    if is_one:
        label = dimension.groups(pairing.reader, pairing.numbers[0][:1]).label(group)
        if label not in changes:
            raise InputError(f"The guard '{name}' has no cases here, so it cannot be judged.")
        changes = {label: changes[label]}
    large = {label for label, own in changes.items() if own.fewest_users >= MIN_GROUP_USERS}
    for label, change in changes.items():
        title = f"{metric.words} for {people({dimension.name: label})}"
        guard = Guard(f"{dimension.name}={label}", title, metric, margin)
        if label in large:
            yield replace(guard.measured(change), group=change)
        elif not large:
            yield guard
