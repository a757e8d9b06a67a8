"""Each command on simulated shops of several sizes.

python benchmarks/scaling.py FOLDER [--sizes 10000:16,1000000:3500] [--models a,b]

A size is EVENTS:ITEMS. The workspaces stay in FOLDER, for page_speed.py.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Run, markdown, reclens
from shop_log import write_shop

SIZES = "10000:16,100000:3500,1000000:3500,10000000:3500,1000000:100000"
MODELS = "popular,item-knn,rp3beta"


def commands(workspace: Path, events: int, items: int, models: list[str]) -> dict[str, Run]:
    shutil.rmtree(workspace, ignore_errors=True)
    with TemporaryDirectory() as folder:
        log, users = write_shop(Path(folder), events, items)
        runs = {"import": reclens("import", workspace, "--events", log, "--users", users)}
    for model in models:
        runs[f"train {model}"] = reclens("train", workspace, "--models", model)
    return runs | {
        "evaluate": reclens("evaluate", workspace),
        "recommend": reclens("recommend", workspace, "--user", "u7"),
        "explain": reclens("explain", workspace, "--user", "u7", "--model", models[-1]),
        "audit": reclens("audit", workspace),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", default=SIZES)
    parser.add_argument("--models", default=MODELS)
    given = parser.parse_args()
    columns = {}
    for size in given.sizes.split(","):
        events, items = map(int, size.split(":"))
        workspace = given.folder / f"shop-{events}-{items}"
        runs = commands(workspace, events, items, given.models.split(","))
        columns[f"{events:,} events, {items:,} items"] = runs
    rows = [
        [
            f"`{name}`",
            *(f"{c[name].seconds:.1f} s, {c[name].peak_gb:.1f} GB" for c in columns.values()),
        ]
        for name in runs
    ]
    print(markdown(["command", *columns], rows))


if __name__ == "__main__":
    main()
