"""Fits and their tuning as jobs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from recsys_core.cases.training_log import BYTES_PER_EVENT
from recsys_core.errors import ModelError, ReclensError, RunError, explaining_shortages
from recsys_core.jobs.job import Job, JobQueue, Steps
from recsys_core.jobs.process import Cancelled
from recsys_core.models.registry import find_spec, spec_of
from recsys_core.store.folder import Store
from recsys_core.store.manifest import ModelEntry
from recsys_core.training.durations import train_seconds
from recsys_core.training.fitting import Fit, run_fit
from recsys_core.training.planning import last_settings
from recsys_core.training.split_scoring import run_split_fit, share_count
from recsys_core.training.trials import run_trial

T = TypeVar("T")
PROCESS_BYTES = 1_200_000_000  # of a fit with TensorFlow, before any data


class TrainingRun(JobQueue):
    """A queue of fits, each of which goes by its model's name, and of any `later` jobs."""

    def __init__(
        self,
        store: Store,
        fits: Sequence[Fit],
        scheduler: str | None = None,
        later: Sequence[Job[None]] = (),
    ) -> None:
        manifest, data = store.reader().manifest, store.reader().summary
        jobs = [*(_job(store, fit) for fit in fits), *later]
        super().__init__(jobs, scheduler, bytes_each=PROCESS_BYTES + BYTES_PER_EVENT * data.events)
        self.models = [fit.name for fit in fits]
        self.quick_models = [name for name in self.models if spec_of(manifest, name).cost == 0]
        each = [train_seconds(store.reader(), fit) for fit in fits]
        self.expected_seconds = max([sum(each) / self.workers, *each])

    @property
    def errors(self) -> dict[str, str]:
        return {name: str(e) for name, e in self._endings() if not isinstance(e, Cancelled)}

    @property
    def cut_short(self) -> list[str]:
        """The fits that a cancel, a crash, or a lack of memory or disk ended."""
        return [name for name, error in self._endings() if isinstance(error, RunError)]

    def _endings(self) -> list[tuple[str, BaseException]]:
        ended = ((name, each.exception()) for name, each in self.outcomes.items() if each.done())
        return [(name, error) for name, error in ended if error]


def _job(store: Store, fit: Fit) -> Job[None]:
    work, bases = partial(_train, store, fit), spec_of(store.reader().manifest, fit.name).uses
    return Job(store, fit.name, "tuning" if fit.trials else "fit", fit.name, work, after=bases)


def _train(store: Store, fit: Fit, steps: Steps) -> None:
    """A failure is kept with the model, unless it has a good fit from before."""

    def call(function: Callable[..., Any], *arguments: object) -> Any:
        return steps.call(explained, function, store.folder, *arguments)

    fingerprint = store.reader().manifest.data.fingerprint
    try:
        tuned = explained(_tuned, store, fit, call, steps.at_once) if fit.trials else fit
        if (shares := share_count(store.reader(), fit, steps.at_once)) > 1:
            run_split_fit(store, tuned, shares, call)
        else:
            call(run_fit, tuned)
    except Cancelled:
        raise
    except ReclensError as error:
        with suppress(OSError), store.update() as manifest:  # a full disk may be the failure
            if not manifest.is_ready(fit.name):
                manifest.models[fit.name] = ModelEntry(
                    spec=fit.name,
                    error=str(error),
                    data_fingerprint=fingerprint,
                    config=last_settings(manifest, fit.name),
                )
        raise


def _tuned(store: Store, fit: Fit, call: Callable[..., Any], at_once: int) -> Fit:
    from recsys_core.training.tuning import tune  # Optuna is slow to import

    stores_defaults = not spec_of(store.reader().manifest, fit.name).runs_user_code
    fit = call(_without_defaults, fit) if fit.config and stores_defaults else fit
    trials = ThreadPoolExecutor(at_once)
    try:
        return tune(store, fit, partial(trials.submit, call, run_trial))
    finally:
        trials.shutdown(cancel_futures=True)


def _without_defaults(folder: Path, fit: Fit) -> Fit:
    """A search resumes by the settings that it holds fixed, so kept defaults must not count."""
    spec = find_spec(fit.name)
    usual = resolve_name(spec.model).Config(**spec.config).model_dump(mode="json")
    fixed = {k: v for k, v in fit.config.items() if k in spec.tuning or v != usual.get(k)}
    return replace(fit, config=fixed)


def explained(function: Callable[..., T], *arguments: object) -> T:
    """Whatever goes wrong in a fit is its model's failure, and no other's."""
    try:
        with explaining_shortages():
            return function(*arguments)
    except ReclensError:
        raise
    except Exception as error:
        raise ModelError(f"{type(error).__name__}: {error}") from error
