"""Each feature as a command, from start to exit, and as a Python call, on one core.

python benchmarks/feature_speed.py DIGINETICA_FOLDER JOURNEY_FOLDER WORKSPACE...

It builds the workspaces, whose names logs.py explains, and leaves them for the other benchmarks.
Each call opens the workspace anew, so no cache holds its answer. page_speed.py times the pages.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from features import BASE, FEATURES, MODEL, subject_of
from logs import as_flags, import_options
from measuring import Cells, Run, by_workspace, one_per_core, reclens, run, seconds_of

from recsys_core import Workspace

MAX_SECONDS = 120


def commands(options: dict[str, object], kept: Path, scratch: Path) -> dict[str, Run]:
    timed = partial(reclens, limit=MAX_SECONDS)
    runs = {"import": timed("import", kept, *as_flags(options))}
    runs |= {f"train, {name}": timed("train", kept, "--models", name) for name in (BASE, MODEL)}
    folder = shutil.copytree(kept, scratch / "commands")
    subject = subject_of(Workspace(folder), scratch)
    for feature in FEATURES:
        if feature.applies(subject):
            flags = (word.format(**vars(subject)) for word in feature.flags.split())
            runs[feature.name] = timed(feature.name.partition(",")[0], folder, *flags)
    return runs


def calls(options: dict[str, object], names: list[str], scratch: Path) -> dict[str, float]:
    def timed(call: Callable[[Workspace], object]) -> float:
        with Workspace(scratch / "calls") as workspace:
            return seconds_of(lambda: call(workspace))

    found = {"import": timed(lambda opened: opened.import_data(**options))}
    for name in (BASE, MODEL):
        found[f"train, {name}"] = timed(partial(Workspace.train, models=[name]))
    subject = subject_of(Workspace(scratch / "calls"), scratch)
    asked = (feature for feature in FEATURES if feature.name in names)
    return found | {each.name: timed(partial(each.call, s=subject)) for each in asked}


def measure(diginetica: Path, journey: Path, folder: Path) -> Cells:
    shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        options = import_options(folder.name, Path(scratch), diginetica, journey)
        runs = commands(options, folder, Path(scratch))
        finished = [name for name, done in runs.items() if not done.problem]
        asked = json.dumps([options, finished, scratch], default=str)
        called = json.loads(run(__file__, "--calls", asked).output)
    return {
        "`{}`{}{}".format(*name.partition(",")): done.problem
        or f"{done.seconds:.1f} / {called[name]:.2f} s, {done.peak_gb:.1f} GB"
        for name, done in runs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diginetica", type=Path)
    parser.add_argument("journey", type=Path)
    parser.add_argument("workspaces", type=Path, nargs="+")
    given = parser.parse_args()
    columns = one_per_core(partial(measure, given.diginetica, given.journey), given.workspaces)
    print(by_workspace("command / Python, peak", given.workspaces, columns))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--calls"]:
        options, names, scratch = json.loads(sys.argv[2])
        json.dump(calls(options, names, Path(scratch)), sys.stdout)
    else:
        main()
