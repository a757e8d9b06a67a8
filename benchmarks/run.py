"""Run the speed benchmarks one after another, and put their tables in docs/performance.md.

python benchmarks/run.py DIGINETICA_FOLDER JOURNEY_FOLDER [--only import,audit] [--scratch FOLDER]

All of them take a few hours on two cores, under Linux. Leave the machine alone meanwhile. A table
that has no place in the page is only printed.
"""

import argparse
import re
from pathlib import Path

from measuring import hardware, reclens, run

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"

SCALES = "events-10000000 events-100000000 impressions-10000000 impressions-100000000"
LOGS = "shop-100000-3500 shop-1000000-100000 diginetica journey"
ARMS = "arms-10000 arms-100000"
INSURERS = "insurer-250 insurer-25000"
OTHERS = f"shop-10000-16 shop-10000000-3500 shop-10000000-100000 {INSURERS}"
FOLDERS = f"{SCALES} events-100000 {ARMS} {LOGS} {OTHERS} thesis peers list-peers demo".split()

# By the name of its place in the page: the script, and its arguments, whose folders are in the
# scratch folder. Some need the workspaces that those before them leave.
BENCHMARKS = {
    "explain": "explain_speed.py thesis --peer-sessions 100 --background-sessions 10",
    "long history": "long_history.py",
    "audit": "audit_speed.py",
    "reranking": "reranking_speed.py",
    "training": "training_speed.py DIGINETICA --peers peers --most-seconds 200",
    "standard split": "standard_split.py DIGINETICA",
    "cross-session": "cross_session_speed.py",
    "lists": "lists_speed.py --peers list-peers",
    "import": "import_speed.py",
    "layouts": "layout_speed.py",
    "append": "append_speed.py --nights 12",
    "scale": f"bounded_memory.py {SCALES}",
    "small scale": "bounded_memory.py events-100000",
    "pages": "page_speed.py events-100000 events-100000000 --rounds 3",
    "cluster": "cluster_speed.py",
    "demo": "demo_speed.py demo",
    "map": "map_speed.py demo",
    "features": f"feature_speed.py DIGINETICA JOURNEY {ARMS} {LOGS}",
    "top items": "top_items_speed.py shop-1000000-100000 diginetica journey --cases 5000",
    "visitors": "page_speed.py shop-100000-3500 --visitors 10 --rounds 2 --pages Explanation",
    "more features": f"feature_speed.py DIGINETICA JOURNEY {OTHERS}",
    "ranker": f"model_speed.py {LOGS} {OTHERS} --models two-stage --most-seconds 900",
    "models": f"model_speed.py {LOGS} {OTHERS} --most-seconds 900",
    "studies": f"study_speed.py shop-10000-16 {INSURERS} shop-1000000-100000 shop-10000000-3500",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diginetica", type=Path)
    parser.add_argument("journey", type=Path, help="The Complete Journey's parquet files")
    parser.add_argument("--only", default=",".join(BENCHMARKS))
    parser.add_argument("--scratch", type=Path, default=Path("workspaces/benchmarks"))
    given = parser.parse_args()
    paths = {name: given.scratch / name for name in FOLDERS}
    paths |= {"DIGINETICA": given.diginetica, "JOURNEY": given.journey}
    print(hardware())
    for name in given.only.split(","):
        if name == "explain":
            train, test = (given.diginetica / f"thesis_{part}.csv.gz" for part in ("train", "test"))
            reclens("import", paths["thesis"], "--events", train, "--test", test)
            reclens("train", paths["thesis"], "--models", "gru4rec,sasrec")
        script, *arguments = BENCHMARKS[name].split()
        done = run(HERE / script, *(paths.get(word, word) for word in arguments))
        section = f"<!-- {name} -->\n{done.output.strip()}\n<!-- end -->"
        parts = re.split(f"<!-- {name} -->.*?<!-- end -->", PAGE.read_text(), flags=re.S)
        PAGE.write_text(section.join(parts))
        print(section, f"{done.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
