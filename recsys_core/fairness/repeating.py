"""An audit against a saved one: the change in each gap, and all else that differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.dimensions.bands import edges_text
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.wording import dimension_title
from recsys_core.errors import InputError
from recsys_core.evaluation.totals import metrics_of
from recsys_core.exhibits import records
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.changes import Tallies, group_changes, judged
from recsys_core.fairness.saving import (
    TOTALS,
    audited_cases,
    chosen_settings,
    find_saved,
    judged_span,
    measures,
)
from recsys_core.fairness.settings import OUTCOME
from recsys_core.fairness.wording import Measure, percent
from recsys_core.messages import counted, listed
from recsys_core.store.manifest import DataSummary, SavedAudit
from recsys_core.store.reader import Reader

_TITLES = {
    "metric": "The metric",
    "k": "The length of the list",
    "by": "What is audited by",
    "margin": "The margin",
    "min_users": "The fewest users of a group",
    "seed": "The seed",
}


@dataclass(frozen=True)
class Repeat:
    name: str  # of the saved audit
    saved: SavedAudit
    measure: Measure
    changes: pd.DataFrame  # docs/commands.md lists the columns
    outcome_changes: pd.DataFrame  # the same, for having an outcome at all
    history: str  # when the settings were fixed, and what each audit covers
    departures: list[str]  # from the saved settings
    notes: list[str]  # what else differs

    def to_json(self) -> dict[str, Any]:
        times = self.saved.model_dump(mode="json", include={"saved", "fixed", "settings"})
        return {
            "against": {"name": self.name, **times, "notes": self.notes},
            "departures": self.departures,
            "changes": records(self.changes),
            "outcome_changes": records(self.outcome_changes),
        }


def with_saved_bands(available: Mapping[str, Dimension], saved: SavedAudit) -> dict[str, Dimension]:
    """Default bands follow the data, so they would shift from one audit to the next."""
    found = dict(available)
    for name in filter(found.__contains__, saved.settings["by"]):
        edges = tuple(saved.settings["bands"].get(name, ()))
        if found[name].allows(edges):
            found[name] = replace(found[name], edges=edges or None)
    return found


def models_like(reader: Reader, saved: SavedAudit) -> list[str]:
    """The ready models that could follow the saved audit's: logged lists, or fits, as its were."""
    logged = {fit is None for fit in saved.fits.values()}
    ready = reader.manifest.ready_models()
    return [name for name in ready if (reader.model(name).part is None) in logged]


def start_after(reader: Reader, saved: SavedAudit, models: Sequence[str]) -> datetime | None:
    """Where the cases later than its own begin, if there are any. Shared ones dilute a change."""
    if not saved.span or not (times := reader.judged_times(models or models_like(reader, saved))):
        return None
    end = reader.summary.local_time(saved.span[1])
    start = end.replace(microsecond=0) + timedelta(seconds=1)
    return start if times[0] < start <= times[1] else None


def repeatable(saved: SavedAudit, available: Mapping[str, Dimension]) -> dict[str, Any]:
    """The saved settings, less those of attributes that are gone. `available` has the bands."""
    by = tuple(name for name in saved.settings["by"] if name in available)
    if not by:
        raise InputError(
            f"The saved audit went by {listed(saved.settings['by'])}, which this data lacks."
        )
    reference = {name: each for name, each in saved.settings["reference"].items() if name in by}
    return saved.settings | {"by": by, "reference": reference, "bands": {}}


def repeat_of(auditors: Sequence[Auditor], name: str) -> Repeat:
    """Changes go by the saved settings, whatever the auditors' own are, so no choice moves them."""
    first, reader = auditors[0], auditors[0].reader
    saved = find_saved(reader.manifest, name)
    settings = repeatable(saved, first.available)
    settings["min_users"] = max(settings["min_users"], first.settings.min_users)
    able = [each for each in auditors if settings["metric"] in metrics_of(reader, each.model)]
    earlier = {each.model: each.model for each in able if each.model in saved.fits}
    if len(able) == len(auditors) == len(saved.fits) == 1:  # a successor, if it has another name
        earlier = {first.model: next(iter(saved.fits))}
    if not earlier:
        raise InputError(
            f"The audit '{name}' is of {listed(saved.fits)}, in {settings['metric']}, so there is "
            "nothing to compare. Name one of those with `model=`."
        )
    repeated = [each.with_settings(**settings) for each in able if each.model in earlier]
    rows = [
        {"model": each.model, **row}
        for each in repeated
        for row in each.remember(
            ("changes", saved.part, earlier[each.model]),
            partial(_rows, each, saved, earlier[each.model]),
        )
    ]
    table = judged(rows, first.settings.rounded)
    is_outcome = np.array([row["metric"] == OUTCOME.name for row in rows], dtype=bool)
    table = table.drop(columns="metric", errors="ignore")
    span = judged_span(repeated)
    return Repeat(
        name.strip(),
        saved,
        repeated[0].settings.measure,
        changes=table[~is_outcome].reset_index(drop=True),
        outcome_changes=table[is_outcome].reset_index(drop=True),
        history=_history(name.strip(), saved, span, reader.summary),
        departures=[*_departures(saved, auditors, earlier)],
        notes=[*_notes(saved, repeated, span, len(rows))],
    )


def _rows(auditor: Auditor, saved: SavedAudit, earlier: str) -> list[dict[str, Any]]:
    rows = []
    for each in measures(auditor):
        for name in each.settings.by:
            tallies, asked = _tallies(each, name, saved, earlier), each.settings.reference.get(name)
            reference = asked and each.population.grouping(name).label(asked)
            about = {"metric": each.settings.metric, "attribute": name}
            rows += [about | row for row in group_changes(tallies, reference, each.settings)]
    return rows


def _tallies(auditor: Auditor, attribute: str, saved: SavedAudit, earlier: str) -> Tallies:
    """In the groups of the later audit. What it pools is pooled in the earlier one too."""
    reader, population = auditor.reader, auditor.population
    labels = population.grouping(attribute).labels
    found = reader.arrays(
        f"""SELECT is_later, total, cases, coalesce(list_position($4, "group") - 1, -1) AS code,
                   dense_rank() OVER (ORDER BY user_id, anonymous_id) - 1 AS "user"
            FROM (SELECT *, true AS is_later FROM ({TOTALS}) UNION ALL BY NAME
                  SELECT *, false AS is_later FROM {reader.part_table(saved.part, "totals")}
                  WHERE model = $1 AND metric = $2 AND attribute = $3)""",
        [earlier, auditor.settings.metric, attribute, list(labels)],
        audited=audited_cases(auditor, attribute),
    )
    if any(population.groupings[at].name == attribute for at in population.unpooled):
        stray = len(labels) - 2  # `other`, which comes before `unknown`
    else:  # groups that have gone were still among the others
        labels, stray = (*labels, ""), len(labels)
    group = np.where(found["code"] < 0, stray, found["code"])
    columns = found["is_later"], group, found["user"], found["total"], found["cases"]
    return Tallies(labels, *columns, auditor.totals.unit)


def _history(name: str, saved: SavedAudit, span: list[datetime], data: DataSummary) -> str:
    def days(ends: list[datetime]) -> str:
        return " to ".join(f"{data.local_time(end):%Y-%m-%d}" for end in ends)

    text = f"The settings of “{name}” were fixed on {saved.fixed:%Y-%m-%d at %H:%M} UTC"
    if saved.fixed_with_data_until:
        text += f", when the data ended on {data.local_time(saved.fixed_with_data_until):%Y-%m-%d}"
    if saved.saved != saved.fixed:
        text += f". It was saved on {saved.saved:%Y-%m-%d}"
    if saved.span and span:
        text += f". It covers {days(saved.span)}, and this audit {days(span)}"
    return f"{text}."


def _departures(
    saved: SavedAudit, auditors: Sequence[Auditor], earlier: dict[str, str]
) -> Iterator[str]:
    old, new = saved.settings, chosen_settings(auditors[0].settings)
    for name, title in _TITLES.items():
        before, now = (
            percent(value)
            if name == "margin"
            else listed(sorted(value), 50)
            if name == "by"
            else value
            for value in (old[name], new[name])
        )
        if before != now:
            yield f"{title} was {before}, and is {now}."
    for name in (name for name in old["by"] if name in new["by"]):
        title = dimension_title(name).lower()
        before, now = (edges_text(each["bands"].get(name, ())) or "none" for each in (old, new))
        if before != now:
            yield f"The bands of {title} started at {before}, and start at {now}."
        before, now = (each["reference"].get(name, "everyone else") for each in (old, new))
        if before != now:
            yield f"Groups of {title} were compared with {before}, and are compared with {now}."
    if saved.backtest != auditors[0].reader.scope.backtest:
        before, now = ("the test period", "a backtest")[:: -1 if saved.backtest else 1]
        yield f"The cases were those of {before}, and are those of {now}."
    yield from (f"{now} takes the place of {was}." for now, was in earlier.items() if now != was)
    if gone := [name for name in saved.fits if name not in earlier.values()]:
        yield f"Audited then, and left out now: {listed(gone)}."
    if added := [each.model for each in auditors if each.model not in earlier]:
        yield f"Audited now, with no earlier gaps to compare: {listed(added)}."


def _notes(
    saved: SavedAudit, auditors: Sequence[Auditor], span: list[datetime], compared: int
) -> Iterator[str]:
    reader = auditors[0].reader
    if saved.data_fingerprint != reader.manifest.data.fingerprint:
        yield "The data has been imported anew since. People are matched by their ids."
    fits = {each.model: reader.model(each.model).part for each in auditors}
    if refitted := [name for name, part in fits.items() if saved.fits.get(name, part) != part]:
        yield f"Fitted again since: {listed(refitted)}."
    if saved.has_erasures:
        yield "The earlier figures leave out the people who have been erased since."
    if span and saved.span and span[1] < saved.span[0]:
        yield "This audit's cases are older than the saved one's, so a change reads backwards."
    elif span and saved.span and span[0] <= saved.span[1] < span[1]:
        yield (
            "The two audits overlap in time, which the intervals allow for, but shared cases "
            "dilute a change. A later `since=` leaves them out."
        )
    if left_out := sum(len(one.groups) for each in auditors for one in measures(each)) - compared:
        yield (
            f"There is no change to give for {counted(left_out, 'group')}: the reference, or those "
            "with too few users in either audit."
        )
