"""Two models: should the candidate replace the base?"""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Unpack

from recsys_core.api.naming import Names, as_list
from recsys_core.api.scope import ScopeOptions, scope_options, scoped_reader
from recsys_core.comparison import drawing
from recsys_core.comparison.comparing import compare, usable_dimensions
from recsys_core.comparison.details import describe, with_lists
from recsys_core.comparison.guards import EXPOSURE
from recsys_core.comparison.pairing import Pairing
from recsys_core.comparison.report import write_report
from recsys_core.comparison.result import Comparison, Details
from recsys_core.comparison.weak_spots import WeakSpots, find_weak_spots
from recsys_core.dimensions.lookup import find_dimension, workspace_dimensions
from recsys_core.dimensions.wording import dimension_title
from recsys_core.errors import InputError
from recsys_core.evaluation.arms import arms_of
from recsys_core.evaluation.leaderboard import leaderboard
from recsys_core.evaluation.totals import judged_on
from recsys_core.fairness.settings import DEFAULT_MARGIN, check_margin
from recsys_core.items.groups import item_attributes
from recsys_core.metrics.lists import list_metrics
from recsys_core.metrics.per_case import available_metrics, default_metric
from recsys_core.models.registry import spec_of
from recsys_core.store.reader import Reader

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = ["Comparison", "Details", "drawing"]
_OF_A_BASE = re.compile(
    r"(?<![a-z])(control|current|base|baseline|champion|production|prod|old|random)(?![a-z])", re.I
)


class CompareOptions(ScopeOptions, total=False):
    """docs/compare.md says what each does."""

    by: Names
    guard: Names
    metric: str | None
    k: int | None
    margin: float


def compare_models(
    workspace: "Workspace",
    base: str,
    candidate: str,
    *,
    rounded: bool = False,
    details: bool | Literal["groups"] = True,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Ship, hold or undecided, and why.

    `rounded` gives figures that are fit to show. Without `details` it only finds the verdict,
    and with `"groups"` it leaves out those of lists, items and single cases, which take longest.
    """
    if strangers := options.keys() - CompareOptions.__annotations__:
        raise TypeError(f"A comparison takes no option {', '.join(sorted(strangers))}.")
    if base == candidate:
        raise InputError(f"The base and the candidate are both {base}. Name two models.")
    check_margin(margin := options.get("margin", DEFAULT_MARGIN))
    reader = scoped_reader(workspace, **scope_options(options))
    pairing = Pairing(reader, base, candidate, workspace.cutoff(options.get("k")))
    dimensions = workspace_dimensions(workspace.store, reader)
    by = [*dict.fromkeys(find_dimension(dimensions, n) for n in as_list(options.get("by")))]
    metric, guards = pairing.metric(options.get("metric")), as_list(options.get("guard"))
    found = compare(pairing, dimensions, metric, by, guards, margin, rounded)
    if not details:
        return found
    described = describe(found, pairing, dimensions, by)
    return replace(
        found, details=described if details == "groups" else with_lists(described, found, pairing)
    )


def comparison_report(
    workspace: "Workspace", base: str, candidate: str, **options: Unpack[CompareOptions]
) -> str:
    """The comparison as one HTML page that needs no other file. Its figures are rounded."""
    found = compare_models(workspace, base, candidate, rounded=True, **options)
    by, guards = as_list(options.get("by")), as_list(options.get("guard"))
    return write_report(found, workspace.reader, by, guards)


def weak_spots(
    workspace: "Workspace",
    model: str,
    k: int | None = None,
    metric: str | None = None,
    *,
    rounded: bool = False,
    **scope: Unpack[ScopeOptions],
) -> WeakSpots:
    """The model's figure in each group of every dimension, worst first, beside Popular's."""
    reader = scoped_reader(workspace, **scope)
    dimensions = workspace_dimensions(workspace.store, reader)
    return find_weak_spots(reader, model, dimensions, metric, workspace.cutoff(k), rounded)


def rivals(workspace: "Workspace", **scope: Unpack[ScopeOptions]) -> dict[str, list[str]]:
    """By model, those that it can be compared with. One that has none is left out."""
    reader = scoped_reader(workspace, **scope)
    kinds = {model: judged_on(reader, model) for model in reader.manifest.ready_models()}
    found = {m: [o for o in kinds if o != m and kinds[o] == kinds[m]] for m in kinds}
    return {model: others for model, others in found.items() if others}


def choices(
    workspace: "Workspace",
    base: str,
    candidate: str,
    metric: str | None,
    **scope: Unpack[ScopeOptions],
) -> dict[str, dict[str, str]]:
    """Titles for what `metric`, `by` and `guard` can be. The first metric is the default."""
    reader = scoped_reader(workspace, **scope)
    pairing = Pairing(reader, base, candidate, workspace.cutoff(None))
    metrics = [pairing.metric(None), *available_metrics(reader.summary).values()]
    titles = {m.name: m.title for m in metrics if pairing.has(m)}
    chosen = pairing.metric(metric if metric in titles else None)
    usable = usable_dimensions(pairing, workspace_dimensions(workspace.store, reader), chosen)
    by = {each.name: dimension_title(each.name) for each in usable}
    guards = titles | {name: each.title for name, each in list_metrics(reader).items()}
    guards |= {EXPOSURE + name: f"Even exposure by {name}" for name in item_attributes(reader)}
    guards |= {
        name: f"Each group by {title.lower()}" for name, title in by.items() if name not in guards
    }
    return {"metric": titles, "by": by, "guard": guards}


def natural_pair(workspace: "Workspace", **scope: Unpack[ScopeOptions]) -> tuple[str, str] | None:
    """The base and the candidate that a team most likely means, if any two can be compared.

    They are the arms of a test; else the user's own model and the best of the others; else the
    second best and the best.
    """
    reader = scoped_reader(workspace, **scope)
    if len(arms := arms_of(reader)) > 1:
        base, candidate, *_ = sorted(arms, key=lambda arm: _seniority(reader, arm))
        return base, candidate
    board = leaderboard(reader, workspace.cutoff(None), default_metric(reader.summary))
    for _, kind in board.groupby("judged_on", sort=False)["model"]:
        if len(models := list(kind)) > 1:
            own = [name for name in models if spec_of(reader.manifest, name).family == "yours"]
            named = [name for name in own if _OF_A_BASE.search(name)]
            base = named[0] if named else own[0] if len(own) == 1 else models[1]
            return base, next(name for name in models if name != base)
    return None


def _seniority(reader: Reader, arm: str) -> tuple[object, ...]:
    """An arm is the base by its name, else by running earlier, else by being clearly larger."""
    ((week, size),) = reader.rows(
        f"""SELECT coalesce(epoch(date_trunc('week', min(time))), 0), round(log2(count(*)))
            FROM cases SEMI JOIN {reader.model_table(arm, "served")} USING (case_no)"""
    )
    return not _OF_A_BASE.search(arm), week, -size, arm
