"""The report: one HTML file with the findings first, and all that it takes to check them."""

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from recsys_core.cases.loading import model_numbers
from recsys_core.dimensions.bands import edges_text
from recsys_core.dimensions.grouping import UNKNOWN
from recsys_core.dimensions.wording import dimension_title, people
from recsys_core.evaluation.totals import REQUESTS, judged_on
from recsys_core.exhibits import records
from recsys_core.fairness import change_findings, drawing
from recsys_core.fairness.audit import Audit, run_audit
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.causes import adjusted_gaps, remainder_sentence
from recsys_core.fairness.exposure import exposure
from recsys_core.fairness.findings import (
    findings,
    search_sentence,
    telling_pair,
)
from recsys_core.fairness.item_section import item_section
from recsys_core.fairness.mitigation import stored_mitigation
from recsys_core.fairness.places import has_places, place_rates
from recsys_core.fairness.verdicts import CONFIRMED, confirmed_gaps
from recsys_core.fairness.wording import joined
from recsys_core.ingest.sources import ROLES
from recsys_core.messages import counted, rephrase
from recsys_core.metrics.per_case import time_span
from recsys_core.models.registry import spec_of
from recsys_core.stats.means import RATE
from recsys_core.store.sources import source_file
from recsys_core.tasks import Task

DETAILED_MODELS = 6  # the best few also get a heat map, causes and exposure
MAX_MODELS_UP_FRONT = 3  # with more, the report opens with a count for each gap
MAX_PLACE_TABLES = 3


def write_report(auditors: Sequence[Auditor], folder: Path, against: str | None) -> str:
    """The auditors are those of `run_audit`."""
    by_model = {each.model: each.with_settings(rounded=True) for each in auditors}
    audit, reader = run_audit([*by_model.values()], against=against), auditors[0].reader
    data, settings = reader.manifest.data, audit.settings
    ranked = audit.models.sort_values("value", ascending=settings.direction < 0, kind="stable")
    models = [
        _section(by_model[row["model"]], audit, row, at < DETAILED_MODELS)
        for at, row in enumerate(ranked.to_dict("records"))
    ]
    notes = list(audit.notes)
    tasks = [
        Task.LOGGED if judged_on(reader, m) == REQUESTS else data.summary.task for m in by_model
    ]
    if any(model["findings"].open_questions for model in models):
        notes.append(audit.advice)
    page = drawing.render(
        "report.html",
        drawing=drawing,
        people=people,
        without_advice=lambda text: rephrase(text, lambda mention: None),
        name=folder.name,
        version=version("reclens"),
        made=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
        data=data,
        settings=settings,
        measure=settings.measure,
        summary=_summary(audit, [m["name"] for m in models if m["findings"].gaps]),
        case=", or ".join(task.nouns.case for task in dict.fromkeys(tasks)),
        attributes=joined([dimension_title(name).lower() for name in settings.by]),
        period=_period(auditors),
        scope=reader.scope,
        repeat=audit.repeat,
        changed=change_findings,
        models=models,
        is_long=len(models) > MAX_MODELS_UP_FRONT,
        is_amount=settings.definition.bounds != RATE,
        has_outcomes=len(audit.outcomes),
        tally=_tally(audit),
        notes=notes,
        source=_without_folders(data.options),
        checksums={
            source_file(reader.part_folder(each.part), table)
            .relative_to(reader.folder)
            .as_posix(): checksum
            for each in data.sources
            for table, checksum in each.sha256.items()
        },
        figures=_figures(audit, models),
        command=reproducing_command(folder, list(by_model), audit),
    )
    return str(page).lstrip()


def reproducing_command(folder: Path, models: list[str], audit: Audit) -> str:
    """It names every setting, so that it does not depend on defaults or on saved bands."""
    settings = audit.settings
    flags = [
        *(("model", name) for name in models),
        *(("by", name) for name in settings.by),
        *(("bands", f"{name}={edges_text(edges)}") for name, edges in settings.bands.items()),
        *(("reference", f"{name}={group}") for name, group in settings.reference.items()),
        ("metric", settings.metric),
        ("k", settings.k),
        ("margin", settings.margin),
        ("min-users", settings.min_users),
        ("seed", settings.seed),
        *audit.scope.flags,
        ("report", "audit.html"),
    ]
    if audit.repeat:
        flags.append(("against", audit.repeat.name))
        flags += [("no-backtest", None)] * (audit.repeat.saved.backtest > audit.scope.backtest)
    words = (word for flag, value in flags for word in (f"--{flag}", value))
    return shlex.join(["reclens", "audit", folder.name, *(str(w) for w in words if w is not None)])


def _period(auditors: Sequence[Auditor]) -> str:
    reader = auditors[0].reader
    spans = [time_span(reader, model_numbers(reader, each.model)) for each in auditors]
    if not (times := [time for span in spans for time in span or ()]):
        return ""
    day = "local_time(make_timestamp(?::BIGINT))::DATE"
    ((first, last),) = reader.rows(f"SELECT {day}, {day}", [min(times), max(times)])
    return f", from {first} to {last}"


def _section(auditor: Auditor, audit: Audit, overall: Any, is_detailed: bool) -> dict[str, Any]:
    model, entry = auditor.model, auditor.reader.model(auditor.model)
    gaps = confirmed_gaps(auditor.groups)
    leading = list(dict.fromkeys([*gaps["attribute"], *audit.settings.by]))
    title, telling = (
        spec_of(auditor.reader.manifest, model).title,
        auditor.groups["attribute"] == leading[0],
    )
    section = {
        "name": model,
        "title": title,
        "picture": drawing.forest(auditor.groups[telling], audit.settings.measure, is_brief=True)
        if len(gaps)
        else "",
        "overall": overall,
        "entry": entry,
        "config": _without_folders(entry.config | entry.own_settings),
        "findings": findings(audit, model, title),
        "groups": auditor.groups,
        "outcomes": auditor.outcomes,
        "gap_items": [each for each in audit.gap_items if each.model == model],
        "search": search_sentence(audit, model),
        "slices": audit.slices[audit.slices["model"] == model],
        "mitigation": None if auditor.reader.scope else stored_mitigation(auditor),
        "focus": leading[0],
        "places": {},
    }
    if not is_detailed:
        return section
    section["exposure"] = exposure(auditor, leading[0])
    section["item_section"] = item_section(auditor)
    if has_places(auditor.reader, model):
        names = [name for name in leading if auditor.dimensions[name].of != "target"]
        section["places"] = {name: place_rates(auditor, name) for name in names[:MAX_PLACE_TABLES]}
    if pair := telling_pair(audit, model):
        pair.sort(key=lambda name: -(auditor.groups["attribute"] == name).sum())  # so that it fits
        grid = auditor.search.grid(*map(auditor.population.index, pair))
        if grid["value"].notna().any():
            section |= {
                "grid": grid,
                "heat": drawing.heat_table(grid, audit.settings.measure, pair),
            }
    if len(gaps := gaps.dropna(subset="gap")):
        attribute, group = gaps.iloc[0][["attribute", "group"]]
        adjusted, who = adjusted_gaps(auditor, attribute, group), people({attribute: group})
        if len(adjusted) > 1:
            sentence = remainder_sentence(adjusted, who, audit.settings.measure)
            section["why"] = {"who": who, "gaps": adjusted, "sentence": sentence}
    return section


def _figures(audit: Audit, sections: list[dict[str, Any]]) -> dict[str, Any]:
    """What the report shows, under the keys of the command's JSON."""
    cells = (
        {"model": each["name"], **cell}
        for each in sections
        if "grid" in each
        for cell in records(each["grid"])
    )
    places = (
        {"attribute": name, **row}
        for each in sections
        for name, rows in each["places"].items()
        for row in records(rows)
    )
    items = [row for s in sections if s.get("item_section") for row in s["item_section"].figures]
    more = {"intersections": list(cells), "places": list(places), "exposure": items}
    return audit.to_json() | more


def _without_folders(options: dict[str, Any]) -> dict[str, Any]:
    """A folder's name may be a person's or a client's."""
    files = {*ROLES, "path", "file", "interpreter"} & options.keys()
    # A Windows path splits at either kind of slash.
    return options | {name: PureWindowsPath(str(options[name])).name for name in files}


def _summary(audit: Audit, with_gaps: list[str]) -> str:
    models = len(audit.models)
    groups = audit.groups
    if with_gaps:
        among = "" if models == 1 else f" for {len(with_gaps)} of {models} models"
        worse = groups.loc[groups["verdict"] == "worse", "group"]
        text = f"This audit confirms a gap between groups{among}."
        if len(worse) and (worse == UNKNOWN).all() and "worse" not in set(audit.slices["verdict"]):
            text += " Only people with an unknown attribute are confirmed as served worse."
        made = (each.without for each in audit.gap_items if each.one_item_makes_it)
        for name, count in Counter(row["name"] for row in made if row).items():
            text += f" One item, “{name}”, makes all or most of {counted(count, 'gap')}."
        if not any(table["verdict"].isin(CONFIRMED).any() for table in (groups, audit.slices)):
            text += " It lies in who has an outcome at all."
        return text
    if audit.nothing_to_judge:
        return f"This audit has nothing to judge. {audit.nothing_to_judge}"
    if "inconclusive" not in {*groups["verdict"], *audit.outcomes["verdict"]}:
        return "This audit finds no material gap between the groups that it could compare."
    return "This audit confirms no gap, but it has too little data to rule one out."


def _tally(audit: Audit) -> list[str]:
    """A sentence for each group or slice that some model serves worse, the commonest first."""
    groups, slices = (t[t["verdict"] == "worse"] for t in (audit.groups, audit.slices))
    conditions = [*({r.attribute: r.group} for r in groups.itertuples()), *slices["conditions"]]
    return [
        f"{count} of {len(audit.models)} models {'serves' if count == 1 else 'serve'} {who} worse."
        for who, count in Counter(map(people, conditions)).most_common()
    ]
