"""How long work on a model should take, and how to say so."""

from collections.abc import Mapping
from statistics import median
from typing import Any

from recsys_core.store.manifest import Manifest
from recsys_core.store.reader import Reader
from recsys_core.training.fitting import Fit
from recsys_core.training.forecasts import Overlap, expected_seconds


def train_seconds(reader: Reader, fit: Fit) -> float:
    """What the same fit took last time, and otherwise a forecast. A trial counts as another."""
    manifest = reader.manifest
    if fit.only_scores:
        return scoring_seconds(manifest, fit.name, None)
    entry = manifest.models[fit.name] if manifest.is_ready(fit.name) else None
    if entry and not fit.trials and fit.config == entry.settings:
        return entry.seconds
    return forecast_seconds(reader, fit.name, fit.config) * (1 + fit.trials)


def forecast_seconds(reader: Reader, model: str, config: Mapping[str, Any]) -> float:
    """The rates are one machine's, so other models' times here say how much slower this one is."""
    manifest = reader.manifest
    ratios = [
        entry.seconds / _seconds_by_rates(reader, name, entry.config)
        for name, entry in manifest.models.items()
        if manifest.is_ready(name) and entry.origin == "built-in" and entry.spec == name != model
    ]
    return _seconds_by_rates(reader, model, config) * median([1, *ratios])


def _seconds_by_rates(reader: Reader, model: str, config: Mapping[str, Any]) -> float:
    rounds = config.get("epochs") or config.get("generations")
    rounds = rounds if isinstance(rounds, int) else None  # the settings are not checked yet
    overlap = reader.remember("overlap of runs", lambda: Overlap.of(reader))
    return expected_seconds(model, reader.summary, rounds, overlap)


def refit_seconds(manifest: Manifest, model: str) -> float:
    """From its last fit if it has one, and otherwise a guess from the size of the data."""
    if not manifest.is_ready(model):
        return expected_seconds(model, manifest.data.summary)
    entry = manifest.models[model]
    return entry.seconds - entry.scoring_seconds


def scoring_seconds(manifest: Manifest, model: str, cases: int | None) -> float:
    """For so many test cases, or all. It is 0 for a model that has not been timed."""
    share = min(cases / manifest.data.summary.test_cases, 1) if cases else 1
    return manifest.models[model].scoring_seconds * share if manifest.is_ready(model) else 0


def roughly(seconds: float) -> str:
    if seconds < 90:
        return "a minute or less"
    count, unit = (seconds / 60, "minutes") if seconds < 7200 else (seconds / 3600, "hours")
    return f"roughly {count:,.0f} {unit}"
