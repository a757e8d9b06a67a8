"""Small logs with known truths, and shortcuts for building on them."""

import numpy as np
import pandas as pd
from filelock import FileLock

from recsys_core.training.fitting import Fit, run_fit

START = pd.Timestamp("2024-01-01")


def chain_events(sessions=600, items=40, seed=0, noise=0.2):
    """Sessions of 3 to 7 views, an hour apart, in which item n follows n - 1 but for `noise`."""
    rng = np.random.default_rng(seed)
    rows = []
    for session in range(sessions):
        item = rng.integers(items)
        for step in range(rng.integers(3, 8)):
            time = START + pd.Timedelta(hours=session, minutes=step)
            rows.append((f"u{session % 150}", f"s{session}", f"i{item}", time))
            item = rng.integers(items) if rng.random() < noise else (item + 1) % items
    return pd.DataFrame(rows, columns=["user_id", "session_id", "item_id", "time"])


def fit(workspace, *models, **config):
    """Fit in this process, which spares a test the start of another. Ready models are kept."""
    with FileLock(workspace.folder / "tests.lock"):
        for name in models:
            if name not in workspace.ready_models():
                run_fit(workspace.folder, Fit(name, config=config))
