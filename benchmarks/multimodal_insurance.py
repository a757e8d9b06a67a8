"""The authors' multimodal insurance data: its counts, Popular, and the memory that vectors take.

python benchmarks/multimodal_insurance.py FOLDER [--simulated-gb 2]

FOLDER is what `--format insurance-multimodal` reads. `--simulated-gb` adds an embedding file of
about that size, with random vectors for FOLDER's conversations, and measures the import.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from recsys_core import Workspace

WIDTH = 768


def popular(folder: Path, scratch: Path) -> None:
    workspace = Workspace(scratch / "workspace")
    summary = workspace.import_data(format="insurance-multimodal", path=folder)
    print(f"{summary.users:,} users, {summary.sessions:,} sessions and conversations. Cases:")
    print(workspace.reader.frame("SELECT modality, count(*) AS cases FROM cases GROUP BY 1"))
    workspace.train(["popular"])
    rows = pd.concat(
        [workspace.evaluate(3).assign(group="all"), workspace.breakdown("modality", 3)]
    )
    print(rows[["group", "cases", "hr", "map"]].round(4).to_string(index=False))


def streaming(folder: Path, scratch: Path, gigabytes: float) -> None:
    copy = scratch / "files"
    copy.mkdir()
    for file in [*folder.glob("data_users*"), *folder.glob("data_purchase_events*")]:
        shutil.copyfile(file, copy / file.name)
    calls = pd.read_csv(next(copy.glob("data_users*")))["conversation_id"].dropna().unique()
    rng, part = np.random.default_rng(0), copy / "data_conversations_embedding_1.csv"
    vectors = [",".join(f"{value:.8f}" for value in rng.normal(size=WIDTH)) for _ in range(100)]
    sentences = max(1, round(gigabytes * 1e9 / len(vectors[0]) / len(calls)))
    with part.open("w") as out:
        names = ",".join(f"embedding_{at + 1}" for at in range(WIDTH))
        out.write(f"conversation_id,sentence_number,sentence_speaker,{names}\n")
        for call in calls:
            for sentence in range(sentences):
                out.write(f"{call:.0f},{sentence},user,{vectors[rng.integers(100)]}\n")
    command = ["import", str(scratch / "big"), "--format", "insurance-multimodal", str(copy)]
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "recsys_core.cli", *command], check=True, stdout=subprocess.DEVNULL
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024  # in KiB on Linux
    print(
        f"Simulated vectors, {part.stat().st_size / 1e9:.1f} GB in one file: "
        f"{time.perf_counter() - started:.0f} s, and {peak / 1e9:.2f} GB of memory at most."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--simulated-gb", type=float)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.simulated_gb:
            streaming(arguments.folder, Path(scratch), arguments.simulated_gb)
        popular(arguments.folder, Path(scratch))
