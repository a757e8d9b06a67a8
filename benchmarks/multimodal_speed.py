"""Seconds for the nine multimodal fits and for the maps, on the simulated demo insurer.

python benchmarks/multimodal_speed.py [--users 8000]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from recsys_core import Who, Workspace
from recsys_core.api.demo import import_demo
from recsys_core.maps.stored import METHODS, MapChoice
from recsys_core.models.multimodal.specs import SPECS
from recsys_core.training.fitting import Fit, run_fit

MODEL = "latent-feature"


def timed(label: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"| {label} | {time.perf_counter() - started:.2f} |", flush=True)


def run(workspace: Workspace, users: int | None) -> None:
    import_demo(workspace, users=users)
    print("Simulated data. The first fit also starts TensorFlow and embeds the sentences.\n")
    print("| work | seconds |\n| --- | --- |")
    for spec in SPECS:
        timed(spec.name, partial(run_fit, workspace.folder, Fit(spec.name)))
    for method, title in METHODS.items():
        timed(f"{title} map, in a new process", partial(workspace.map, MODEL, method))
    choice = MapChoice(MODEL)
    numbers = list(workspace.map_colours(choice).index[:200])
    timed("reading a stored map", partial(workspace.stored_map, choice))
    timed("its colours", partial(workspace.map_colours, choice))
    timed("a case's neighbours", partial(workspace.map_neighbours, choice, Who(case=numbers[0])))
    for turn in ("first", "second"):
        timed(
            f"describing a lasso, {turn} time", partial(workspace.describe_cases, choice, numbers)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int)
    with TemporaryDirectory() as scratch:
        run(Workspace(Path(scratch) / "workspace"), parser.parse_args().users)
