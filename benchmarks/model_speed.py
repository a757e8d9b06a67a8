"""Each model's fit and its scoring of every test case, on one core.

python benchmarks/model_speed.py WORKSPACE... [--models all] [--most-seconds 120]

A network trains for one epoch, and a genetic search for one generation, so that sizes compare.
In brackets is the forecast of the two times together, and the last line says how near they were.
"""

import argparse
import math
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from measuring import Cells, by_workspace, one_per_core, reclens

from recsys_core import Workspace
from recsys_core.models.registry import all_specs
from recsys_core.models.spec import ModelSpec
from recsys_core.training.durations import forecast_seconds, refit_seconds, scoring_seconds
from recsys_core.training.planning import chosen_models


def one_round(spec: ModelSpec) -> list[str]:
    settings = resolve_name(spec.model).Config.model_fields
    rounds = ["generations"] if spec.config.get("search") else {"epochs"} & settings.keys()
    return [f"--set={spec.name}.{each}=1" for each in rounds]


def fits(models: list[str], limit: float, ratios: dict[str, float], folder: Path) -> Cells:
    """It adds each forecast's ratio to the time to `ratios`."""
    workspace, cells = Workspace(folder), {}
    for name in chosen_models(workspace.reader.manifest, models):
        flags = one_round(all_specs()[name])
        done = reclens("train", folder, f"--models={name}", "--again", *flags, limit=limit)
        states = workspace.models().set_index("model")["state"]
        label = f"`{name}`{'¹' if flags else ''}"
        if done.problem or states[name] != "ready":
            cells[label] = done.problem or "refused"
            continue
        manifest = workspace.reader.manifest
        fitting, scoring = refit_seconds(manifest, name), scoring_seconds(manifest, name, None)
        forecast = forecast_seconds(workspace.reader, name, {"epochs": 1})
        ratios[f"`{name}` on {folder.name}"] = forecast / (fitting + scoring)
        cells[label] = f"{fitting:.1f} + {scoring:.1f} s ({forecast:.1f}), {done.peak_gb:.1f} GB"
    return cells


def verdict(ratios: dict[str, float]) -> str:
    near = sum(0.5 <= ratio <= 2 for ratio in ratios.values())
    worst = max(ratios, key=lambda fit: abs(math.log(ratios[fit])))
    return (
        f"{near} of {len(ratios)} forecasts are within a factor of two. "
        f"The worst is {ratios[worst]:.2f} times the time, for {worst}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="+")
    parser.add_argument("--models", default="all", help="Those that they use are timed too.")
    parser.add_argument("--most-seconds", type=float, default=120)
    given = parser.parse_args()
    ratios: dict[str, float] = {}
    measure = partial(fits, given.models.split(","), given.most_seconds, ratios)
    columns = one_per_core(measure, given.workspaces)
    print(by_workspace("model", given.workspaces, columns), verdict(ratios), sep="\n\n")
