"""Why a model recommended an item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys_core.api.recommending import ask_each
from recsys_core.arrays import Array
from recsys_core.cases.cohorts import find_cohort
from recsys_core.cases.describing import item_table
from recsys_core.cases.loading import load_cases, load_vocabulary, model_numbers, sql_among
from recsys_core.cases.lookup import Who
from recsys_core.cases.vocabulary import Attribute
from recsys_core.errors import InputError, ReclensError
from recsys_core.explain import case_editing, explained_model, explainer
from recsys_core.explain.case_editing import edited_case
from recsys_core.explain.counterfactual import Change
from recsys_core.explain.drivers import VIEWS, View, drivers_table
from recsys_core.explain.edits import Edit, NewEvent
from recsys_core.explain.explained_model import SAMPLES, ExplainedModel, default_samples
from recsys_core.explain.explanation import Explanation
from recsys_core.explain.faithfulness import Verdict, judge
from recsys_core.explain.methods.catalogue import DEFAULT_METHODS
from recsys_core.explain.request import Request
from recsys_core.explain.sample import case_checks, mean_checks
from recsys_core.explain.units import Level
from recsys_core.explain.why_not import WhyNot, explain_absence
from recsys_core.models.scoring import rankings
from recsys_core.training.model_cache import ModelCache

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = ["SAMPLES", "Change", "Explanation", "Level", "NewEvent", "Verdict", "View", "WhyNot"]
DRIVER_CASES, CHECKED_CASES = 300, 32


@dataclass(frozen=True)
class WhatIf:
    timeline: pd.DataFrame  # of the edited history; `origin` is an event's real position, or -1
    # model, item, name, label, rank, score, rank_before, score_before: the top k before or after
    lists: pd.DataFrame
    errors: dict[str, str]  # why each other model did not answer


@dataclass(frozen=True)
class Drivers:
    table: pd.DataFrame  # see `explain.drivers.drivers_table`
    cases: int  # that were measured
    among: int  # that they were drawn from


@dataclass(frozen=True)
class Faithfulness:
    table: pd.DataFrame  # a row per method: the mean of each check, with its interval
    verdict: Verdict
    cases: int


def explain(
    workspace: "Workspace",
    who: Who,
    model: str,
    *,
    item: str | None = None,
    versus: str | None = None,
    methods: Sequence[str] | None = None,
    level: Level = "action",
    edit: Edit | None = None,
    order_threshold: float | None = None,
    samples: int | None = None,
    brief: bool = False,
) -> Explanation:
    """Why `model` puts `item`, or its top item, where it does. See `explain.request.Request`.

    A `brief` one is quicker. It tries the other methods only where the usual one is not good, and
    has neither the words of calls nor the model's own exhibits.
    """
    workspace.reader.model(model)
    request = Request(item, versus, methods, level, edit, order_threshold, samples, brief)
    return workspace.worker.call([model], _explain, who, model, request)


def why_not(
    workspace: "Workspace",
    who: Who,
    model: str,
    item: str,
    *,
    k: int | None = None,
    edit: Edit | None = None,
    samples: int | None = None,
) -> WhyNot:
    """Why `item` is not in the top `k` of `model`, and the least changes that would bring it in."""
    workspace.reader.model(model)
    if item in (workspace.reader.manifest.data.options.get("exclude_items") or ()):
        raise InputError(f"No model lists '{item}': the import left it out (`exclude_items=`).")
    request = Request(item, edit=edit, samples=samples)
    return workspace.worker.call([model], _why_not, who, model, request, workspace.cutoff(k))


def explanation_page(workspace: "Workspace", who: Who, explanation: Explanation) -> str:
    """An explanation of `who` as one HTML page that needs no other file."""
    from recsys_core.explain.report import report

    return report(explanation, workspace.case(who), workspace.reader.manifest)


def what_if(
    workspace: "Workspace",
    who: Who,
    edit: Edit,
    models: Sequence[str] | None = None,
    k: int | None = None,
) -> WhatIf:
    """How the models named, or all that score live, rank once the case is edited."""
    reader, k = workspace.reader, workspace.cutoff(k)
    timeline = edited_case(reader, who, edit)[1]
    names = [models] if isinstance(models, str) else models or explainable_models(workspace)
    if not names:
        raise InputError("No model that can score an edited case is ready. Fit one with `train()`.")
    lists, errors = ask_each(names, lambda m: workspace.worker.call([m], _rerank, who, m, edit, k))
    return WhatIf(timeline, lists, errors)


def live_list(
    workspace: "Workspace", who: Who, model: str, edit: Edit | None, k: int
) -> pd.DataFrame:
    """A model's top `k` for a case as any edit leaves it: `item`, `name`, `label` and `rank`."""
    return workspace.worker.call([model], _live_list, who, model, edit, k)


def drivers(
    workspace: "Workspace",
    model: str,
    *,
    by: View = "behaviour",
    item: str | None = None,
    cohort: str | None = None,
    numbers: Sequence[int] | Array | None = None,
    cases: int | None = None,
) -> Drivers:
    """What drives a model in a sample of the test cases, of a cohort or of case `numbers`.

    With `item`, it is that item's score, in the test cases whose list holds it.
    """
    if by not in VIEWS:
        raise InputError(f"Events are grouped by one of {', '.join(VIEWS)}, not '{by}'.")
    reader, among = workspace.reader, _among(workspace, model, cohort, numbers)
    code = explainer.item_code(load_vocabulary(reader), item)
    if code is not None:
        query = f"SELECT case_no FROM {reader.model_table(model, 'lists')} "
        query += "WHERE item = ? AND rank <= ?"
        listed = reader.arrays(query, [code, workspace.cutoff(None)])["case_no"]
        among = np.intersect1d(among, listed)
    chosen = _sample(workspace, model, among, cases, DRIVER_CASES)
    table = workspace.worker.call([model], _drivers, model, chosen, by, code)
    return Drivers(table, len(chosen), len(among))


def faithfulness(
    workspace: "Workspace",
    model: str,
    *,
    cohort: str | None = None,
    numbers: Sequence[int] | Array | None = None,
    cases: int | None = None,
) -> Faithfulness:
    """Each method's checks, averaged over a sample of the cases, chosen as for `drivers`."""
    chosen = _sample(
        workspace, model, _among(workspace, model, cohort, numbers), cases, CHECKED_CASES
    )
    # A call for each case keeps within the time-out, and lets other requests in between.
    tables = [workspace.worker.call([model], _check, model, one) for one in chosen[:, None]]
    if not (tables := [table for table in tables if len(table)]):
        raise InputError("None of these cases has both a history and a list to explain.")
    table = mean_checks(pd.concat(tables, ignore_index=True))
    return Faithfulness(table, judge(table), len(tables))


def explainable_models(workspace: "Workspace") -> list[str]:
    """The ready models that can score an edited case. Stored lists cannot."""
    return explained_model.explainable_models(workspace.reader)


def start_worker(workspace: "Workspace") -> None:
    """Ahead of a first explanation, which reports any failure."""
    with suppress(ReclensError):
        if explainable_models(workspace):
            workspace.worker.call([], _import, __name__)


def load_methods(workspace: "Workspace") -> None:
    """What only a long history needs, and would wait for."""
    workspace.worker.call([], _import, "shap")


def top_items(workspace: "Workspace", model: str, limit: int = 50) -> pd.DataFrame:
    """The items that a model lists in most test cases: `item`, `name`, `label`, `cases`."""
    reader = workspace.reader
    top = reader.arrays(
        f"""SELECT item, cases
            FROM (SELECT item, count(*) AS cases FROM {reader.model_table(model, "lists")}
                  WHERE rank <= ? GROUP BY item)
            JOIN catalogue USING (item) ORDER BY cases DESC, item_id LIMIT ?""",
        [workspace.cutoff(None), limit],
    )
    return item_table(load_vocabulary(reader), top["item"]).assign(cases=top["cases"])


def common_events(workspace: "Workspace") -> pd.DataFrame:
    """Events to add in a what-if, the commonest first: their fields and `label`."""
    return case_editing.common_events(workspace.reader)


def profile_attributes(workspace: "Workspace") -> tuple[Attribute, ...]:
    """What a what-if can set."""
    return load_vocabulary(workspace.reader).attributes


def _among(
    workspace: "Workspace", model: str, cohort: str | None, numbers: Sequence[int] | Array | None
) -> Array:
    if cohort is not None:
        return find_cohort(workspace.store, cohort).cases
    if numbers is None:
        return model_numbers(workspace.reader, model)
    among = np.unique(np.asarray(numbers, dtype=np.int64))
    condition, wanted = sql_among("case_no", among)
    stored = workspace.reader.columns(f"SELECT case_no FROM cases WHERE {condition}", wanted=wanted)
    for number in np.setdiff1d(among, stored["case_no"]):
        raise InputError(f"There is no case {number} in this workspace.")
    return among


def _sample(
    workspace: "Workspace", model: str, among: Array, count: int | None, usual: int
) -> Array:
    """The same cases every time. A slow model gets fewer, unless `count` says how many."""
    reader = workspace.reader
    reader.model(model)
    if count is not None and count < 1:
        raise InputError(f"The number of cases must be at least 1, not {count}.")
    count = count or max(8, usual * default_samples(reader, model) // SAMPLES)
    return np.sort(np.random.default_rng(0).choice(among, min(count, len(among)), False))


# These run where the model does.


def _import(cache: ModelCache, module: str) -> None:
    import_module(module)


def _explain(cache: ModelCache, who: Who, model: str, request: Request) -> Explanation:
    case, timeline = edited_case(cache.reader, who, request.edit)
    explained = ExplainedModel.load(cache, model, request.samples)
    return explainer.explain(explained, case, timeline, request)


def _why_not(cache: ModelCache, who: Who, model: str, request: Request, k: int) -> WhyNot:
    case, timeline = edited_case(cache.reader, who, request.edit)
    explained = ExplainedModel.load(cache, model, request.samples, k)
    return explain_absence(
        explained, case, timeline, case.vocabulary.lookup.find(str(request.item))
    )


def _live_list(cache: ModelCache, who: Who, model: str, edit: Edit | None, k: int) -> pd.DataFrame:
    case = edited_case(cache.reader, who, edit)[0]
    items = next(rankings(cache.model(model), case))[1].top(k)[0]
    return item_table(case.vocabulary, items).assign(rank=np.arange(len(items)) + 1)


def _rerank(cache: ModelCache, who: Who, model: str, edit: Edit, k: int) -> pd.DataFrame:
    """The items in the top `k` before or after an edit, with both ranks and scores."""
    cases = [edited_case(cache.reader, who, each)[0] for each in (edit, None)]
    after, before = (next(rankings(cache.model(model), case))[1] for case in cases)
    items = pd.unique(np.concatenate([after.top(k)[0], before.top(k)[0]]))
    table = item_table(cases[0].vocabulary, items)
    for suffix, ranking in (("", after), ("_before", before)):
        ranks = ranking.ranks(0 * items, items)
        table[f"rank{suffix}"] = pd.arrays.IntegerArray(ranks, ranks == 0)
        table[f"score{suffix}"] = pd.Series(ranking.scores_at(0 * items, items), dtype=float).where(
            ranks > 0
        )
    return table


def _drivers(
    cache: ModelCache, model: str, numbers: Array, by: View, item: int | None
) -> pd.DataFrame:
    return drivers_table(cache.model(model), load_cases(cache.reader, numbers), by=by, item=item)


def _check(cache: ModelCache, model: str, numbers: Array) -> pd.DataFrame:
    cases = load_cases(cache.reader, numbers)
    return case_checks(ExplainedModel.load(cache, model), cases, DEFAULT_METHODS)
