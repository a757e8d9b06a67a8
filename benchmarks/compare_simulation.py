"""Simulated tests of two models with a known truth, judged by the comparison's own rule."""

from collections import Counter

import numpy as np

from recsys_core.comparison.rule import weigh
from recsys_core.comparison.sides import Sides
from recsys_core.dimensions.grouping import Grouping
from recsys_core.metrics.definitions import METRICS
from recsys_core.metrics.per_case import CaseValues

# The first group of the first attribute is the one that may be harmed.
SHARES = {
    "age": (0.15, 0.2, 0.25, 0.2, 0.2),
    "gender": (0.49, 0.49, 0.02),
    "region": (0.5, 0.3, 0.15, 0.04, 0.01),
}


def verdict(
    rng, users, design, *, rate=0.3, gain=0.0, harm=0.0, heavy=True, agreement=0.5, money=False
):
    """One test. The candidate gains `gain` overall, though it loses `harm` in a group of 15%.

    `design` is paired, arms (by user) or requests (arms by request). `heavy` users have 1 to 100
    cases, and differ both in their hit rate and in which model suits them. In a share `agreement`
    of paired cases the two models have the same luck, and in the rest each has its own.
    """
    sizes = np.minimum(rng.zipf(2.2, users), 100) if heavy else np.ones(users, int)
    people = np.repeat(np.arange(users), sizes)
    groups = {name: rng.choice(len(p), users, p=p)[people] for name, p in SHARES.items()}
    groups["device"] = rng.choice(2, len(people))
    own = rng.beta(4 * rate, 4 * (1 - rate), users)[people] if heavy else rate
    liking = rng.uniform(-0.3, 0.3, users)[people] * np.minimum(own, 1 - own) * heavy
    base, candidate = own - liking, own + liking
    share = SHARES["age"][0]
    lift = (gain + share * harm) / (1 - share)
    candidate += np.where(
        groups["age"] == 0, -harm * candidate / rate, lift * (1 - candidate) / (1 - rate)
    )
    luck = rng.random((2, len(people)))
    luck[1] = np.where(rng.random(len(people)) < agreement, *luck)
    values = (luck < [base, candidate]) * (rng.lognormal(3, 1.2, len(people)) if money else 1.0)
    arm = rng.integers(2, size=len(people))
    arm = arm[people] if design == "arms" else arm
    cases = [np.flatnonzero((arm == side) | (design == "paired")) for side in (0, 1)]
    sides = Sides.of(
        *(CaseValues(at, people[at], values[side, at]) for side, at in enumerate(cases)),
        METRICS["value" if money else "hr"],
        design == "paired",
    )
    groupings = [Grouping.of(name, "abcde", codes) for name, codes in groups.items()]
    segments = (
        ({each.name: each.labels[code]}, rows.change())
        for each in groupings
        for code, rows in sides.split(each.codes)
    )
    return weigh(sides, segments, groupings, 0.05).verdict()


def verdicts(runs, seed, *arguments, **options):
    """The share of the runs that end in each."""
    rng = np.random.default_rng(seed)
    counts = Counter(verdict(rng, *arguments, **options) for _ in range(runs))
    return {name: counts[name] / runs for name in ("ship", "hold", "undecided")}
