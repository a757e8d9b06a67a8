"""How long work on a model should take, and how to say so."""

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
    rounds = fit.config.get("epochs") or fit.config.get("generations")
    rounds = rounds if isinstance(rounds, int) else None  # the settings are not checked yet
    overlap = reader.remember("overlap of runs", lambda: Overlap.of(reader))
    return expected_seconds(fit.name, reader.summary, rounds, overlap) * (1 + fit.trials)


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
