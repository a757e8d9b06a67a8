"""Choosing a model's settings on validation data, with Optuna. Finished trials are kept."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import optuna
import pandas as pd
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from recsys_core.cases.training_data import TrainingData
from recsys_core.errors import InputError, ModelError
from recsys_core.models.registry import find_spec
from recsys_core.models.spec import Span
from recsys_core.store.exhibit import Chart, Exhibit, save_exhibits
from recsys_core.training.host import Host
from recsys_core.training.outcomes import measure
from recsys_core.training.refitting import Refitter
from recsys_core.training.trials import trials_folder

MOST_VALIDATION_CASES = 20_000
RANDOM_TRIALS = 5  # before the sampler starts to follow the results


def tune(
    host: Host,
    name: str,
    data: TrainingData,
    *,
    trials: int,
    seed: int,
    fixed: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The settings with the best validation NDCG in `trials` tries, counting earlier runs'.

    Each try is fitted on `data.earlier()`. The first has the defaults, so they win if nothing
    beats them. The `fixed` settings hold in every try.
    """
    fixed = dict(fixed or {})
    space = {key: values for key, values in find_spec(name).tuning.items() if key not in fixed}
    if not space:
        return {}
    if not len(data.validation):
        raise InputError("--tune needs validation cases, and the training period is too short.")
    manifest, k = host.reader.manifest, host.reader.summary.default_k
    validation = data.validation.take(slice(-MOST_VALIDATION_CASES, None))
    folder = trials_folder(host.store, name)
    folder.mkdir(parents=True, exist_ok=True)
    journal = str(folder / "journal.log")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(journal, JournalFileOpenLock(journal))),
        study_name=hashlib.sha256(repr((seed, sorted(fixed.items()), space)).encode()).hexdigest(),
        direction="maximize",
        load_if_exists=True,
    )

    def finished() -> list[optuna.trial.FrozenTrial]:
        return study.get_trials(states=(TrialState.COMPLETE, TrialState.FAIL))

    def report(share: float, activity: str) -> None:
        data.report((done + share) / (trials + 1), f"trial {done + 1} of {trials}: {activity}")

    refitter = Refitter(manifest, replace(data.earlier(), report=report), seed)
    for done in range(len(finished()), trials):
        report(0, "fitting")
        # A seed for each trial makes a resumed search take the course of an unbroken one.
        study.sampler = optuna.samplers.TPESampler(
            seed=(seed * 100_003 + done) % 2**32, n_startup_trials=RANDOM_TRIALS
        )
        trial = study.ask()
        settings = {key: _suggest(trial, key, values) for key, values in space.items() if done}
        try:
            model = refitter.fit(name, fixed | settings)
            study.tell(trial, float(measure(model, validation, k)["ndcg"].mean()))
        except ModelError:
            if not done:
                raise
            study.tell(trial, state=TrialState.FAIL)
    save_exhibits(folder, [_exhibit(finished(), k, len(validation))])
    return dict(study.best_params)


def _suggest(trial: optuna.Trial, key: str, values: Span | tuple[Any, ...]) -> Any:
    if not isinstance(values, Span):
        return trial.suggest_categorical(key, values)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(key, values.low, values.high, log=values.log)
    return trial.suggest_float(key, values.low, values.high, log=values.log)


def _exhibit(trials: list[optuna.trial.FrozenTrial], k: int, cases: int) -> Exhibit:
    score = f"validation NDCG@{k}"
    rows = [{"trial": at, score: each.value, **each.params} for at, each in enumerate(trials, 1)]
    table = pd.DataFrame(rows).astype({score: float})
    best = table[score].idxmax()
    text = (
        f"Trial {best + 1} of {len(table)} was best, with {table[score][best]:.4f} on {cases:,} "
        f"validation cases. Trial 1 has the default settings, and reached {table[score][0]:.4f}."
    )
    return Exhibit("The latest tuning run", text, table, Chart(kind="dots", x="trial", y=score))
