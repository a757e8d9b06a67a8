"""Run the speed benchmarks one after another, and write their tables into docs/performance.md.

python benchmarks/run.py DIGINETICA_FOLDER [--only import,audit] [--scratch FOLDER]

All of them take about 25 minutes on two cores. Leave the machine alone meanwhile.
"""

import argparse
import re
from pathlib import Path

from measuring import hardware, reclens, run

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"

# By the name of its place in the page: the script, and its arguments.
BENCHMARKS = {
    "explain": "explain_speed.py {scratch}/diginetica --peer-sessions 40 --background-sessions 40",
    "audit": "audit_speed.py",
    "training": "training_speed.py {diginetica} --peers {scratch}/peers --most-seconds 200",
    "import": "import_speed.py",
    "commands": "scaling.py {scratch}",
    "pages": "page_speed.py {scratch}/shop-100000-3500 {scratch}/shop-10000000-3500 --rounds 6",
    "visitors": "page_speed.py {scratch}/shop-100000-3500 --visitors 10 --rounds 2 --train sasrec",
    "cross-session": "cross_session_speed.py",
    "demo": "demo_speed.py {scratch}/demo",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diginetica", type=Path)
    parser.add_argument("--only", default=",".join(BENCHMARKS), help="pages needs commands first")
    parser.add_argument("--scratch", type=Path, default=Path("workspaces/benchmarks"))
    given = parser.parse_args()
    for name in given.only.split(","):
        if name == "explain":
            train, test = (given.diginetica / f"thesis_{part}.csv.gz" for part in ("train", "test"))
            reclens("import", given.scratch / "diginetica", "--events", train, "--test", test)
            reclens("train", given.scratch / "diginetica", "--models", "gru4rec,sasrec")
        script, *arguments = (word.format_map(vars(given)) for word in BENCHMARKS[name].split())
        done = run(HERE / script, *arguments)
        command = BENCHMARKS[name].format(scratch="SCRATCH", diginetica="DIGINETICA")
        method = f"`{command}`, on {hardware()}. Peak memory of the run: {done.peak_gb:.1f} GB."
        section = f"<!-- {name} -->\n{done.output.strip()}\n\n{method}\n<!-- end -->"
        before, after = re.split(f"<!-- {name} -->.*?<!-- end -->", PAGE.read_text(), flags=re.S)
        PAGE.write_text(before + section + after)
        print(section, flush=True)


if __name__ == "__main__":
    main()
