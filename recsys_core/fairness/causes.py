"""How much of a gap is left among people with similar histories, channels and targets."""

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.dimensions.definitions import MODALITY
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.population import effective_users
from recsys_core.fairness.privacy import round_difference, round_table, step_for
from recsys_core.fairness.wording import HIDDEN, Measure, joined
from recsys_core.metrics.per_case import by_case
from recsys_core.stats.intervals import student
from recsys_core.stats.means import cluster_error

NAMED_ITEMS = 30  # rarer targets are matched by how rare they are
NOTHING, EVERYTHING = "nothing", "all of these"
COLUMNS = ["alike_in", "gap", "low", "high", "matched"]


def adjusted_gaps(auditor: Auditor, attribute: str, group: str) -> pd.DataFrame:
    """The gap when the others are reweighted to the group's mix of each factor, and of all.

    `matched` is the share of the group's cases that have a counterpart among the others.
    """
    inside, others = auditor.members(attribute, group)
    strata = dict(auditor.remember("factors", lambda: _factors(auditor)))
    if auditor.resolve(attribute) == MODALITY:
        strata.pop("channel", None)
    if len(strata) > 1:
        joint = np.ravel_multi_index(list(strata.values()), [f.max() + 1 for f in strata.values()])
        strata[EVERYTHING] = pd.factorize(joint)[0]
    values, population = auditor.cases.values, auditor.population
    rows = [
        (name, *found)
        for name, stratum in strata.items()
        if (
            found := _standardised(
                values, population.people, inside, others, stratum, population.min_users
            )
        )
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "users"])
    users = table.pop("users").to_numpy(float)
    own = auditor.group(attribute, group)
    if auditor.settings.rounded and rows:
        finest = step_for(users, 0)
        if auditor.totals.unit:
            step = max(own["value_step"], own["others_step"])
            finest = np.maximum(step, auditor.totals.unit * finest)
        gaps = round_difference(table["gap"], table["high"] - table["gap"], finest)
        table = round_table(table, users, shares=["matched"])
        table[["gap", "low", "high"]] = np.column_stack(gaps)
    # The audit's own interval, so that a report does not give one gap two.
    as_it_stands = (NOTHING, own["gap"], own["gap_low"], own["gap_high"], 1.0)
    return pd.DataFrame([dict(zip(COLUMNS, as_it_stands, strict=True)), *table.to_dict("records")])


def remainder_sentence(gaps: pd.DataFrame, who: str, measure: Measure) -> str:
    """What `adjusted_gaps` found for these people."""
    if len(gaps) < 2:
        return "Too few of these people can be matched with others by history, channel or target."
    raw, last = gaps.iloc[0], gaps.iloc[-1]
    if pd.isna(raw["gap"]):
        return f"{HIDDEN}, and so of what is left of it."
    names = list(gaps["alike_in"][1:])
    alike = joined(names[:-1]) if names[-1] == EVERYTHING else names[-1]
    before, after = (measure.gap(row["gap"]) for row in (raw, last))
    interval = measure.gap_interval(last["low"], last["high"])
    moves = f"stays at {after}" if before == after else f"goes from {before} to {after}"
    text = (
        f"When {who} are compared with others alike in {alike}, their gap "
        f"{moves} (95% interval {interval})"
    )
    if raw["low"] <= 0 <= raw["high"]:
        return f"{text}."
    if last["low"] <= 0 <= last["high"]:
        return f"{text}, so these differences may account for it."
    if last["gap"] * raw["gap"] < 0:
        return f"{text}, so these differences more than account for it."
    share = last["gap"] / raw["gap"]
    return f"{text}, so these differences leave {f'{share:.0%}' if share < 0.995 else 'all'} of it."


def _standardised(
    values: Array, people: Array, inside: Array, others: Array, stratum: Array, min_users: int
) -> tuple[float, ...] | None:
    """The gap, its interval, the share matched, and the effective users of the smaller side."""
    count = int(stratum.max()) + 1
    own, theirs = (np.bincount(stratum, side, count) for side in (inside, others))
    is_matched = ((own > 0) & (theirs > 0))[stratum]
    matched, counterparts = inside & is_matched, others & is_matched
    users = min(np.count_nonzero(np.bincount(people[side])) for side in (matched, counterparts))
    if users < max(min_users, 2):
        return None
    theirs = np.maximum(theirs, 1)
    excess = values - (np.bincount(stratum, values * others, count) / theirs)[stratum]
    gap = excess[matched].mean()
    influence = matched * (excess - gap) - counterparts * excess * (own / theirs)[stratum]
    error = cluster_error((np.bincount(people, influence) ** 2).sum(), users, matched.sum())
    low, high = map(float, student(gap, error, np.asarray(users - 1)))
    effective = effective_users(people, matched + 2 * counterparts, 3)[1:].min()
    return gap, low, high, matched.sum() / inside.sum(), effective


def _factors(auditor: Auditor) -> dict[str, Array]:
    """By case, its stratum of each factor that varies."""
    reader, ranks = auditor.reader, auditor.reader.model_table(auditor.model, "ranks")
    targets = f"""
        WITH items AS (SELECT item, count(*) AS times,
                              row_number() OVER (ORDER BY times DESC, item) AS place
                       FROM {ranks} GROUP BY item)
        SELECT case_no, (100 * if(min(place) <= {NAMED_ITEMS}, min(place), -floor(log2(max(times))))
                         + floor(log2(count(*))))::INTEGER AS code
        FROM {ranks} JOIN items USING (item) GROUP BY case_no"""
    length, channel, target = (
        by_case(reader, query, auditor.cases.numbers, np.int32)
        for query in (
            "SELECT case_no, stop - start AS code FROM cases",
            "SELECT case_no, (hash(modality) >> 33)::INTEGER AS code FROM cases",
            targets,
        )
    )
    factors = {
        "history length": np.searchsorted(np.quantile(length, [0.2, 0.4, 0.6, 0.8]), length),
        "channel": pd.factorize(channel, size_hint=8)[0],
    }
    if (target != -1).all():  # otherwise having a target is itself the outcome
        factors["target item"] = pd.factorize(target, size_hint=1024)[0]
    return {name: codes for name, codes in factors.items() if np.ptp(codes) > 0}
