"""Backtests."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, TypedDict, Unpack

import pandas as pd

from recsys_core.cases.rewinding import whole_cases
from recsys_core.errors import InputError
from recsys_core.fairness.privacy import round_count
from recsys_core.models.registry import spec_of
from recsys_core.store.reader import Reader
from recsys_core.store.scope import Scope, periods_from, time_text
from recsys_core.training.backtesting import (
    backtest_job,
    backtest_key,
    finished_periods,
    period_cases,
    period_starts,
    unavailable_reason,
)
from recsys_core.training.durations import refit_seconds, roughly
from recsys_core.training.planning import chosen_models, plan_fits
from recsys_core.training.runner import TrainingRun

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = ["backtest_key"]
MIN_GAIN = 1.2  # times the cases; less is not worth the fits


class BacktestOptions(TypedDict, total=False):
    periods: int | None
    share: float | None
    scheduler: str | None


class BacktestRun(TrainingRun):
    """The backtests that are left to do, after the fits of any models that were not ready."""

    def __init__(
        self,
        workspace: "Workspace",
        models: list[str],
        starts: list[datetime],
        scheduler: str | None,
    ) -> None:
        store, reader = workspace.store, workspace.reader
        manifest, self.starts, self.asked = reader.manifest, starts, models
        unready = [name for name in models if not manifest.is_ready(name)]
        fits = (
            plan_fits(manifest, unready, seed=0, trials=0, configs={}, again=False, defaults=False)
            if unready
            else []
        )
        # A base model that is ready stays as it is, whatever its seed.
        fits = [fit for fit in fits if not manifest.is_ready(fit.name)]
        self.backtested = [name for name in models if _periods_left(reader, name, starts)]
        self.displaced = [
            name
            for name, entry in manifest.models.items()
            if entry.backtest and entry.backtest_starts != starts and name not in models
        ]
        seconds = [_expected_seconds(reader, name, starts) for name in models]
        jobs = [backtest_job(store, name, starts) for name in self.backtested]
        super().__init__(store, fits, scheduler, jobs)
        self.expected_seconds += max(sum(seconds) / self.workers, *seconds)

    def error_of(self, model: str) -> str | None:
        return self.errors.get(model) or self.errors.get(backtest_key(model))


def start_backtest(
    workspace: "Workspace",
    models: str | Sequence[str] | None = None,
    *,
    periods: int | None = None,
    share: float | None = None,
    scheduler: str | None = None,
) -> BacktestRun:
    """Refit before each of `periods` periods of the latest `share` of the cases, in the background.

    The default is every ready model that can be, and the periods of the last backtest or else 4 of
    the latest 0.8. What is done already is skipped. Other periods replace every model's backtest.
    """
    reader = workspace.reader
    names = _models(reader, [models] if isinstance(models, str) else models)
    return BacktestRun(workspace, names, period_starts(reader, periods, share), scheduler)


def backtest(
    workspace: "Workspace",
    models: str | Sequence[str] | None = None,
    **options: Unpack[BacktestOptions],
) -> pd.DataFrame:
    """`start_backtest`, waited for. A row per `model`, with its `error` or None."""
    run = workspace.start_backtest(models, **options)
    try:
        run.wait()
    finally:
        run.stop()
    return pd.DataFrame({"model": run.asked, "error": map(run.error_of, run.asked)}, dtype=object)


def backtest_periods(workspace: "Workspace") -> pd.DataFrame:
    """A row per period of the stored backtest: `from`, `until` (but for the last) and `cases`."""
    reader = workspace.reader
    rows = [
        (
            *(
                end and time_text(reader.summary.local_time(end))
                for end in (each.since, each.until)
            ),
            reader.rows(f"SELECT count(*) FROM ({period_cases(reader, each)})")[0][0],
        )
        for each in periods_from(reader.manifest.backtest_starts())
    ]
    return pd.DataFrame(rows, columns=["from", "until", "cases"])


def start_in_background(workspace: "Workspace", model: str) -> None:
    """For a page: a failure stays among the activities."""
    reader = workspace.reader
    _models(reader, [model])
    backtest_job(workspace.store, model, period_starts(reader, None, None)).start()


def is_backtested(workspace: "Workspace", model: str) -> bool:
    """Whether the model's backtest has every case, those of appends included."""
    reader = workspace.reader
    starts = reader.manifest.backtest_starts()
    return bool(starts) and not _periods_left(reader, model, starts)


def can_backtest(workspace: "Workspace", model: str) -> bool:
    return not unavailable_reason(workspace.reader, model)


def backtest_gain(
    workspace: "Workspace", model: str, scope: Scope, beside: Sequence[str] = ()
) -> str | None:
    """What a backtest would add to the model's cases in `scope`, if it can have one that does.

    The time is that of the models `beside` it too.
    """
    reader = workspace.reader
    if scope.backtest or unavailable_reason(reader, model):
        return None
    starts = period_starts(reader, None, None)
    served = reader.within(scope).model_table(model, "served")
    users, cases = _counts(reader, f"cases SEMI JOIN {served} USING (case_no)")
    later = f"{Scope(starts[0]).condition} AND {scope.condition}"
    all_users, all_cases = _counts(reader, f"{whole_cases(reader)} WHERE {later}")
    if all_cases < MIN_GAIN * cases:
        return None
    gain = (
        f"A backtest judges about {round_count(all_cases):,.0f} cases of "
        f"{round_count(all_users):,.0f} people, in place of {round_count(cases):,.0f} cases "
        f"of {round_count(users):,.0f}."
    )
    if all_users >= MIN_GAIN * users:
        gain += f" It should find gaps about {round((users / all_users) ** 0.5, 1):.0%} as wide."
    else:
        gain += " They are mostly the same people, so it may find few more gaps."
    if seconds := sum(_expected_seconds(reader, each, starts) for each in (model, *beside)):
        gain += f" It takes {roughly(seconds)}."
    return gain


def _periods_left(reader: Reader, model: str, starts: list[datetime]) -> int:
    return len(starts) - len(finished_periods(reader, model, starts))


def _counts(reader: Reader, cases: str) -> tuple[int, int]:
    query = f"SELECT count(DISTINCT person), count(*) FROM {cases}"
    return reader.remember(query, lambda: reader.rows(query)[0])


def _expected_seconds(reader: Reader, model: str, starts: list[datetime]) -> float:
    """Of the periods that are left, from the last fits of the model and its base models."""
    manifest, summary = reader.manifest, reader.summary
    left = _periods_left(reader, model, starts)
    if not manifest.is_ready(model):
        return left * refit_seconds(manifest, model)
    names = [model, *filter(manifest.is_ready, spec_of(manifest, model).uses)]
    fits = sum(refit_seconds(manifest, name) for name in names)
    _, cases = _counts(reader, f"{whole_cases(reader)} WHERE {Scope(starts[0]).condition}")
    scoring = reader.model(model).scoring_seconds * cases / max(summary.test_cases, 1)
    return left * (fits + scoring / len(starts))


def _models(reader: Reader, names: Sequence[str] | None) -> list[str]:
    manifest = reader.manifest
    if reason := unavailable_reason(reader):
        raise InputError(reason)
    if names is None:
        able = [n for n in manifest.ready_models() if not unavailable_reason(reader, n)]
        return able or chosen_models(manifest, None)
    if list(names) == ["all"]:
        return chosen_models(manifest, names)
    for reason in filter(None, (unavailable_reason(reader, name) for name in names)):
        raise InputError(reason)
    chosen_models(manifest, names)  # refuses what does not apply to this data
    return list(dict.fromkeys(names))
