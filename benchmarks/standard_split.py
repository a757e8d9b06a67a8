"""HR@20 and MRR@20 on Diginetica's standard split, in which every step of a test session is a case.

python benchmarks/standard_split.py DIGINETICA_FOLDER [--models gru4rec,two-stage] [--keep WS]

Each model is trained by a command of its own, whose time and memory include scoring the 60,858
test cases. The ranker's also include fitting those of its sources that come later in the list.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import hardware, markdown, reclens

from recsys_core import Workspace

SETTINGS = {
    "gru4rec": "temperature=0.07",
    "sasrec": "temperature=0.07",
    "two-stage": "most_values=300000000 rounds=200",
}


def row_of(workspace: Path, name: str) -> list[object]:
    setting = [f"--set={name}.{each}" for each in SETTINGS.get(name, "").split()]
    done = reclens("train", workspace, "--models", name, *setting)
    means = Workspace(workspace).case_metrics(name, 20)[["hr", "mrr"]].mean()
    figures = [f"{each:.4f}" for each in means]
    times = round(done.seconds), round(done.cpu_seconds)
    return [name, SETTINGS.get(name, ""), *figures, *times, done.peak_gb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diginetica", type=Path)
    parser.add_argument("--models", default="popular,item-knn,gru4rec,two-stage")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the workspace in.")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        workspace = given.keep or Path(scratch, "workspace")
        events = given.diginetica / "diginetica_sessions.csv.gz"
        reclens("import", workspace, "--events", events, "--every-step")
        rows = [row_of(workspace, name) for name in given.models.split(",")]
    header = ["model", "setting", "HR@20", "MRR@20", "seconds", "CPU seconds", "peak GB"]
    print(hardware(), markdown(header, rows), sep="\n\n")


if __name__ == "__main__":
    main()
