"""Signs that requests were not split between the arms at random."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from recsys_core.metrics.per_case import ModelCases, model_cases
from recsys_core.models.registry import ready_specs
from recsys_core.stats.counts import binomial_p, independence_p
from recsys_core.store.reader import Reader
from recsys_core.store.sql import quoted

# The usual level for a sample ratio mismatch (Fabijan et al., 2019), as it is checked on every run.
LEVEL = 0.001
MIN_USERS = 20  # a smaller group is pooled, so it is neither tested nor named
MAX_CROSSED = 0.01
NO_CASE = np.iinfo(np.int64).max
# The log does not say which split was planned, so an arm is held to the nearest of these.
ROUND_SHARES = (0.01, 0.02, 1 / 3, 2 / 3, 0.98, 0.99, *np.arange(1, 20) / 20)
_NUMBERS = ("low", "fairly low", "fairly high", "high")
_TIMES = ("early", "fairly early", "fairly late", "late")
_UNLIKE = "so a difference between the arms may come from who was in them."


@dataclass(frozen=True)
class SplitFinding:
    kind: Literal["sizes", "crossing", "make-up", "time"]
    sentence: str
    attribute: str | None = None


def shown_models(reader: Reader) -> list[str]:
    """The systems whose lists people saw."""
    return [name for name, spec in ready_specs(reader.manifest).items() if spec.as_shown]


def arms_of(reader: Reader) -> list[str]:
    """Those systems, if each request went to one of them."""
    return shown_models(reader) if "arms" in reader.summary.has else []


def split_findings(reader: Reader) -> list[SplitFinding]:
    """Empty where there are no arms, or they look like a random split."""
    arms = arms_of(reader)
    if len(arms) < 2:
        return []

    def compute() -> list[SplitFinding]:
        cases = [model_cases(reader, arm) for arm in arms]
        people = 1 + max(each.people.max(initial=0) for each in cases)
        return [*_check_sizes(arms, cases, people), *_check_make_up(reader, arms, cases, people)]

    return reader.remember(
        ("split findings", *((arm, reader.model(arm).parts) for arm in arms)), compute
    )


def _check_sizes(arms: list[str], cases: list[ModelCases], people: int) -> Iterator[SplitFinding]:
    requests, arms_seen = np.zeros((2, people), np.int32)  # by person
    sizes = pd.DataFrame(0, range(len(arms)), ["requests", "users"])
    for at, each in enumerate(cases):
        own = np.bincount(each.people, minlength=people)
        requests += own
        arms_seen += own > 0
        sizes.loc[at] = [len(each.people), int(np.count_nonzero(own))]
    returning = {"requests": requests[requests > 1], "crossed": arms_seen[requests > 1] > 1}
    shares = (sizes["requests"] / sizes["requests"].sum()).to_numpy()
    crossed_by_chance = (1 - (shares[:, None] ** returning["requests"]).sum(axis=0)).sum()
    crossed = int(returning["crossed"].sum())
    is_by_user = crossed < crossed_by_chance / 2
    if is_by_user and crossed >= max(MIN_USERS, MAX_CROSSED * len(returning["crossed"])):
        yield SplitFinding(
            "crossing",
            f"Most users stay in one arm, but {returning['crossed'].mean():.0%} of those who came "
            "back were in several, which blurs any difference between the arms.",
        )
    unit = "users" if is_by_user else "requests"
    counts, total = sizes[unit].to_numpy(), sizes[unit].sum()
    planned = np.array([1 / len(arms), *ROUND_SHARES])
    nearest = planned[np.abs(counts[:, None] / total - planned).argmin(axis=1)]
    p_values = binomial_p(counts, total, nearest)
    if p_values[at := int(p_values.argmin())] < LEVEL / len(arms):
        yield SplitFinding(
            "sizes",
            f"{arms[at]} has {counts[at] / total:.1%} of the {unit}, further from "
            f"{nearest[at]:.0%} than chance allows. Unless that was planned, some were lost or "
            f"misassigned, {_UNLIKE}",
        )


def _check_make_up(
    reader: Reader, arms: list[str], cases: list[ModelCases], people: int
) -> Iterator[SplitFinding]:
    """On each person's first request: those are independent, and no arm can have caused them."""
    types = {name: kind for name, kind, *_ in reader.rows("DESCRIBE profiles")}
    names, tallies = reader.summary.attributes, {}
    earliest = np.full(people, NO_CASE)  # by person: the case's number, and below it the arm
    for at, each in enumerate(cases):
        np.minimum.at(earliest, each.people, each.numbers.astype(np.int64) * len(arms) + at)
    numbers, arm = np.divmod(np.sort(earliest[earliest < NO_CASE]), len(arms))
    columns = [f"own.{quoted(name)} AS v{at}" for at, name in enumerate(names)]
    with reader.cursor(
        firsts=pd.DataFrame({"case_no": numbers.astype(np.int32), "arm": arm})
    ) as db:
        for table, own, values in (
            ("profiles", names, columns),
            ("cases", [None], ["epoch(time) AS v0"]),
        ):
            if own:
                db.execute(
                    f"""CREATE OR REPLACE TEMP TABLE at_first AS
                        SELECT firsts.arm, {", ".join(values)}
                        FROM firsts JOIN {table} own USING (case_no)"""
                )
            for at, name in enumerate(own):
                quarters = _TIMES if name is None else _NUMBERS if types[name] == "DOUBLE" else None
                rows = f"(SELECT arm, v{at} AS v FROM at_first)"
                tallies[name] = _count_groups(db, rows, quarters)
    for name, counts in tallies.items():
        if len(counts) < 2 or independence_p(counts.to_numpy()) >= LEVEL / (len(names) + 1):
            continue
        # Counts are rounded to 5 first, as wherever a page shows a group's size.
        shares = (counts / 5).round() * 5 / counts.sum()
        group = (shares.max(axis=1) - shares.min(axis=1)).idxmax()
        most, least = shares.loc[group].idxmax(), shares.loc[group].idxmin()
        who = f"whose {name} is {group}" if name else f"who first came {group}"
        yield SplitFinding(
            "make-up" if name else "time",
            f"People {who} make up {min(shares.loc[group, most], 1):.0%} of {arms[most]} but "
            f"{shares.loc[group, least]:.0%} of {arms[least]}. A random split would not give "
            f"that, {_UNLIKE}",
            name,
        )


def _count_groups(
    db: DuckDBPyConnection, values: str, quarters: Sequence[str] | None
) -> pd.DataFrame:
    """[group, arm]. With names for the `quarters`, numbers are cut at their quartiles."""
    group = "v::VARCHAR"
    if quarters:
        values = f"{values}, (SELECT quantile_disc(v, [0.25, 0.5, 0.75]) AS cuts FROM {values})"
        group = (
            f"{list(quarters)}[1 + (v > cuts[1])::INT + (v > cuts[2])::INT + (v > cuts[3])::INT]"
        )
    rows = db.sql(
        f"SELECT coalesce({group}, 'unknown') AS g, arm, count(*) AS n FROM {values} GROUP BY ALL"
    ).df()
    counts = rows.pivot_table("n", "g", "arm", "sum", fill_value=0)
    smallest_share = counts.sum().min() / counts.to_numpy().sum()
    enough = max(MIN_USERS, 5 / smallest_share)  # the test expects five in every cell
    pooled = counts.groupby(counts.index.where(counts.sum(axis=1) >= enough, "a rare one")).sum()
    return pooled[pooled.sum(axis=1) >= enough]
