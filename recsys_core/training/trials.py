"""Where a workspace keeps its tuning trials. Reading them needs no Optuna."""

from pathlib import Path

from recsys_core.store.folder import Store


def trials_folder(store: Store, model: str) -> Path:
    """Trials hold for one model on one import of the data."""
    return store.folder / "tuning" / f"{model}-{store.reader().manifest.data.fingerprint}"
