"""The graph recommender and its baselines on the educational social network.

python benchmarks/graph_edu.py FOLDER [--searches 5] [--no-networks]

FOLDER is what `--format edu` reads. Seconds are for one fit, without starting Python.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from recsys_core import Workspace
from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.registry import build_model
from recsys_core.training.outcomes import measure

# Table 2.3 of the thesis, as along / against each edge of the files.
THESIS_WEIGHTS = (
    "follows_course=1.88/0.73, follows_user=0.95/0.86, creates_post=1.09/1.11, "
    "likes_post=0.61/1.27, creates_resource=0.55/1.27, rates_resource=0.84/0.77, "
    "creates_comment=0.91/1.03, likes_comment=0.42/0.99, comment_under_post=0.91/1.17, "
    "joins_university=0.28/1.06"
)


def compare(folder: Path, searches: int, networks: bool) -> pd.DataFrame:
    fits = [(name, name, {}, 0) for name in ("popular", "svd", "user-knn", "ppr")]
    fits.append(("ppr, table 2.3", "ppr", {"weights": THESIS_WEIGHTS}, 0))
    seeded = ["ppr-ga-undirected", "ppr-ga", *(["neumf", "ngcf"] if networks else [])]
    fits += [(name, name, {}, seed) for name in seeded for seed in range(searches)]
    rows = []
    with TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch) / "workspace")
        workspace.import_data(format="edu", path=folder)
        data, cases = TrainingData.load(workspace.reader), load_test_cases(workspace.reader)
        for label, name, config, seed in fits:
            model = build_model(name, data.vocabulary, seed=seed, config=config)
            started, cpu = time.perf_counter(), time.process_time()
            model.fit(data)
            row = {"model": label, "seed": seed, "seconds": time.perf_counter() - started}
            row["cpu_seconds"] = time.process_time() - cpu
            for k in (5, 10):
                means = measure(model, cases, k).mean()
                row |= {f"mrr@{k}": means["mrr"], f"hr@{k}": means["hr"]}
            rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--searches", type=int, default=5, help="Seeds for what has any.")
    parser.add_argument("--networks", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    fitted = compare(given.folder, given.searches, given.networks)
    by_model = fitted.drop(columns="seed").groupby("model", sort=False)
    table = by_model.mean().join(
        by_model["mrr@5"].agg(["first", "min", "max"]).add_prefix("mrr@5 ")
    )
    print(table.round(4).to_string())
