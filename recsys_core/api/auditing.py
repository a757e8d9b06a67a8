"""The fairness audit."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import pandas as pd

from recsys_core.api.naming import Names, as_list, models_and_metric
from recsys_core.api.scope import ScopeOptions, on_cluster, scope_options, scoped_reader
from recsys_core.arrays import Array
from recsys_core.cases.describing import case_titles
from recsys_core.dimensions.bands import check_edges
from recsys_core.dimensions.dimension import Dimension
from recsys_core.dimensions.lookup import find_dimension, workspace_dimensions
from recsys_core.errors import InputError
from recsys_core.evaluation.totals import metrics_of
from recsys_core.fairness import causes, items, places, proxy
from recsys_core.fairness.audit import Audit, run_audit
from recsys_core.fairness.auditor import Auditor
from recsys_core.fairness.exposure import Exposure
from recsys_core.fairness.exposure import exposure as measure_exposure
from recsys_core.fairness.flip import flip, flip_sample
from recsys_core.fairness.items import GapItems
from recsys_core.fairness.mitigation import (
    Mitigation,
    mitigated_for,
    mitigation_key,
    stored_mitigation,
)
from recsys_core.fairness.mitigation import mitigate as measure_mitigate
from recsys_core.fairness.mitigation import (
    mitigation_unavailable_reason as measure_mitigation_unavailable_reason,
)
from recsys_core.fairness.privacy import MIN_GROUP_USERS
from recsys_core.fairness.proxy import Proxy
from recsys_core.fairness.repeating import models_like, repeatable, start_after, with_saved_bands
from recsys_core.fairness.report import write_report
from recsys_core.fairness.saving import find_saved, save_audit
from recsys_core.fairness.settings import DEFAULT_MARGIN, AuditSettings
from recsys_core.fairness.wording import Measure
from recsys_core.jobs.job import Job
from recsys_core.metrics.definitions import Metric
from recsys_core.metrics.per_case import find_metric
from recsys_core.models.registry import spec_of

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace


class AuditOptions(ScopeOptions, total=False):
    """What every auditing method takes. docs/fairness.md says what each does."""

    by: Names
    metric: str | None
    k: int | None
    margin: float
    min_users: int
    bands: Mapping[str, Sequence[float]] | None
    reference: Mapping[str, str] | None
    seed: int
    rounded: bool
    against: str | None  # a saved audit, whose settings stand in for those left out
    scheduler: str | None  # the address of a Dask scheduler, whose workers make the sums


def audit(
    workspace: "Workspace",
    models: Names = None,
    *,
    slices: bool = True,
    save: str | None = None,
    replace: bool = False,
    **options: Unpack[AuditOptions],
) -> Audit:
    """Each group's metric and gap, of these models or of all that have the metric.

    `slices` searches for the worst slices, and for the items that make each gap. `save` keeps
    the audit under a name, and `replace` lets that be the name of another.
    """
    auditors = _auditors(workspace, models, options)
    found = run_audit(auditors, slices=slices, against=options.get("against"))
    if save is not None:
        if found.nothing_to_judge:
            raise InputError(f"There is nothing to judge, or to save. {found.nothing_to_judge}")
        follows = found.repeat.saved if found.repeat else None
        save_audit(workspace.store, save, auditors, follows=follows, replace=replace)
    return found


def default_attributes(workspace: "Workspace", **options: Unpack[AuditOptions]) -> tuple[str, ...]:
    """What an audit goes by, unless it is told. No option changes that."""
    return tuple(name for name, each in workspace.audit_attributes().items() if each.is_default)


def intersections(
    workspace: "Workspace", model: str, first: str, second: str, **options: Unpack[AuditOptions]
) -> pd.DataFrame:
    """A row for each combination of two attributes' groups, like those of `Audit.slices`."""
    auditor = _auditor(workspace, model, options)
    pair = [auditor.population.index(auditor.audited(name)) for name in (first, second)]
    if pair[0] == pair[1]:
        raise InputError("An intersection needs two different attributes.")
    return auditor.search.grid(*pair)


def adjusted_gaps(
    workspace: "Workspace", model: str, attribute: str, group: str, **options: Unpack[AuditOptions]
) -> pd.DataFrame:
    """A group's gap among people alike in history length, channel and target item."""
    auditor = _auditor(workspace, model, options)
    compute = partial(causes.adjusted_gaps, auditor, attribute, group)
    return auditor.remember(("adjusted", attribute, group), compute).copy()


def gap_items(
    workspace: "Workspace", model: str, attribute: str, group: str, **options: Unpack[AuditOptions]
) -> GapItems:
    """Each target item's part of a group's gap, and the gap without the largest."""
    auditor = _auditor(workspace, model, options)
    compute = partial(items.gap_items, auditor, attribute, group)
    return auditor.remember(("items", attribute, group), compute)


def place_rates(
    workspace: "Workspace", model: str, attribute: str, **options: Unpack[AuditOptions]
) -> pd.DataFrame:
    """The click rate at each of the first places, for each of an attribute's groups."""
    auditor = _auditor(workspace, model, options)
    return auditor.remember(("places", attribute), partial(places.place_rates, auditor, attribute))


def group_cases(
    workspace: "Workspace",
    attribute: str,
    group: str,
    model: str | None = None,
    **options: Unpack[AuditOptions],
) -> tuple[Array, Array]:
    """The numbers of a group's cases, and of those that it is compared with.

    They are among the cases of `model`, or else of the first that `audit` takes.
    """
    auditor = _auditor(workspace, model, options)
    inside, others = auditor.members(attribute, group)
    return auditor.cases.numbers[inside], auditor.cases.numbers[others]


def worst_cases(
    workspace: "Workspace",
    model: str,
    attribute: str,
    group: str,
    limit: int = 10,
    **options: Unpack[AuditOptions],
) -> pd.DataFrame:
    """The group's latest cases of those that the model serves worst: case, title, value."""
    auditor = _auditor(workspace, model, options)
    latest = np.flatnonzero(auditor.members(attribute, group)[0])[::-1]
    values = auditor.cases.values[latest]
    worst = np.argsort(auditor.settings.direction * values, kind="stable")[:limit]
    numbers = auditor.cases.numbers[latest[worst]]
    titles = case_titles(auditor.reader, numbers)
    return pd.DataFrame({"case": numbers, "title": titles, "value": values[worst]})


def proxy_check(
    workspace: "Workspace",
    attribute: str,
    group: str,
    model: str | None = None,
    **options: Unpack[AuditOptions],
) -> Proxy:
    """How well behaviour alone tells who is in the group, on the cases of `group_cases`."""
    auditor = _auditor(workspace, model, options)
    compute = partial(proxy.proxy_check, auditor, attribute, group)
    return auditor.remember(("proxy", attribute, group), compute)


def flip_test(
    workspace: "Workspace", model: str, attribute: str, **options: Unpack[AuditOptions]
) -> pd.DataFrame:
    """How often the list changes when nothing changes but the attribute."""
    auditor = _auditor(workspace, model, options)
    if not spec_of(auditor.reader.manifest, model).scores_live:
        raise InputError(f"{model} has only stored lists, so what it reads cannot be changed.")
    name = auditor.audited(attribute)

    def compute() -> pd.DataFrame:
        numbers, groups = flip_sample(auditor, name)
        return workspace.worker.call(
            [model], flip, model, name, numbers, groups, auditor.settings.k
        )

    return auditor.remember(("flip", name), compute).copy()


def exposure(
    workspace: "Workspace", model: str, attribute: str, **options: Unpack[AuditOptions]
) -> Exposure:
    """What each of an attribute's groups is shown, against what it chooses."""
    auditor = _auditor(workspace, model, options)
    return auditor.remember(("exposure", attribute), partial(measure_exposure, auditor, attribute))


def mitigate(
    workspace: "Workspace", model: str, attribute: str, **options: Unpack[AuditOptions]
) -> Mitigation:
    """Retrain with group weights, store that as `MODEL-reweighted`, and measure the effect."""
    _mitigation_job(workspace, model, attribute, options).run()
    return cast(Mitigation, workspace.mitigation(model, **options))


def start_mitigation(
    workspace: "Workspace", model: str, attribute: str, **options: Unpack[AuditOptions]
) -> None:
    """The same in the background; `activities` shows its progress."""
    _mitigation_job(workspace, model, attribute, options).start()


def mitigation(
    workspace: "Workspace", model: str, **options: Unpack[AuditOptions]
) -> Mitigation | None:
    """The model's last mitigation, unless it or the data has changed since.

    Its effect is in the metric and bands that it was made for, unless `options` name others.
    It is always that on the whole test period.
    """
    made_for = cast(AuditOptions, mitigated_for(workspace.reader, model))
    return stored_mitigation(_auditor(workspace, model, _unscoped(made_for | options)))


def mitigation_measure(workspace: "Workspace", model: str) -> Measure:
    """What the weights of its last mitigation were chosen by, as a page writes it."""
    made_for = mitigated_for(workspace.reader, model)
    return AuditSettings(made_for["metric"], made_for["k"], rounded=True).measure


def mitigation_unavailable_reason(workspace: "Workspace", model: str) -> str | None:
    return measure_mitigation_unavailable_reason(workspace.reader, model)


def audit_report(
    workspace: "Workspace", models: Names = None, **options: Unpack[AuditOptions]
) -> str:
    """The audit as one HTML page that needs no other file. Its figures are rounded."""
    auditors = _auditors(workspace, models, options)
    return write_report(auditors, workspace.folder, options.get("against"))


def audit_attributes(workspace: "Workspace") -> dict[str, Dimension]:
    """What there is to audit by, with the bands that are saved or else the default ones."""
    return workspace_dimensions(workspace.store)


def save_bands(workspace: "Workspace", attribute: str, edges: Sequence[float] | None) -> None:
    """Where an attribute's bands start, in every later audit. None restores the default."""
    checked = find_dimension(workspace.audit_attributes(), attribute)
    checked = checked.banded(check_edges(edges)) if edges else checked
    with workspace.store.edit_setting("bands") as saved:
        saved.pop(checked.name, None)
        saved |= {checked.name: checked.edges} if edges else {}


def audit_metrics(workspace: "Workspace", model: str) -> dict[str, Metric]:
    """Those that a model can be audited in, its default first."""
    offered, default = metrics_of(workspace.reader, model), find_metric(workspace.summary(), None)
    return {name: offered[name] for name in (default.name, *offered) if name in offered}


def has_places(workspace: "Workspace", model: str) -> bool:
    return places.has_places(workspace.reader, model)


def _unscoped(options: AuditOptions) -> AuditOptions:
    return options | cast(AuditOptions, scope_options({}))


def _auditor(workspace: "Workspace", model: str | None, options: AuditOptions) -> Auditor:
    return _auditors(workspace, model, options)[0]


def _auditors(workspace: "Workspace", models: Names, options: AuditOptions) -> list[Auditor]:
    if strangers := options.keys() - AuditOptions.__annotations__:
        raise TypeError(f"An audit takes no option {', '.join(sorted(strangers))}.")
    against = options.get("against")
    saved = None if against is None else find_saved(workspace.reader.manifest, against)
    if saved and "backtest" not in options:
        options = options | {"backtest": saved.backtest}
    if saved and options.get("since") is None:
        so_far = scoped_reader(workspace, **scope_options(options))
        options = options | {"since": start_after(so_far, saved, as_list(models))}
    reader = scoped_reader(workspace, **scope_options(options))
    reader = on_cluster(reader, options.get("scheduler"))
    dimensions = workspace_dimensions(workspace.store, reader)
    if saved:
        dimensions = with_saved_bands(dimensions, saved)
        options = _over(repeatable(saved, dimensions), options, dimensions)
        alike = models_like(reader, saved)
        models = models or [name for name in saved.fits if name in alike] or alike
    names, metric = models_and_metric(reader, as_list(models), options.get("metric"))
    settings = AuditSettings(
        metric=metric,
        k=workspace.cutoff(options.get("k")),
        by=tuple(as_list(options.get("by"))),
        margin=options.get("margin", DEFAULT_MARGIN),
        min_users=options.get("min_users", MIN_GROUP_USERS),
        bands={name: check_edges(each) for name, each in (options.get("bands") or {}).items()},
        reference={name: str(group) for name, group in (options.get("reference") or {}).items()},
        seed=options.get("seed", 0),
        rounded=options.get("rounded", False),
        model_count=len(names),
    )
    return [Auditor(reader, dimensions, settings, name) for name in names]


def _over(
    saved: dict[str, Any], options: AuditOptions, dimensions: Mapping[str, Dimension]
) -> AuditOptions:
    """The options that were given, and for the rest the saved settings."""
    chosen: dict[str, Any] = saved | {
        name: value for name, value in options.items() if value not in (None, [], {})
    }
    by = [find_dimension(dimensions, name).name for name in as_list(chosen["by"])]
    kept = {name: group for name, group in saved["reference"].items() if name in by}
    return cast(AuditOptions, chosen | {"reference": kept | dict(options.get("reference") or {})})


def _mitigation_job(
    workspace: "Workspace", model: str, attribute: str, options: AuditOptions
) -> Job[None]:
    auditor = _auditor(workspace, model, _unscoped(options))
    if reason := measure_mitigation_unavailable_reason(auditor.reader, model):
        raise InputError(f"{model} cannot be retrained with weights: {reason}.")
    chosen = auditor.dimensions[auditor.audited(attribute)]
    if not chosen.covers_training:
        raise InputError(f"Weights need groups that training cases are in, unlike {chosen.name}.")
    key, arguments = mitigation_key(model), (model, chosen, auditor.settings)
    return workspace.worker.job(key, "mitigation", model, measure_mitigate, *arguments)
