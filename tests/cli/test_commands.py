"""The main job through the command line."""

import shutil
import subprocess
import sys

import pytest

from recsys_core import Workspace
from tests import planted

SUCCESSOR = """
def score(histories, items):
    print("a model may print")
    wanted = [f"i{(int(history[-1][1:]) + 1) % 40}" if history else None for history in histories]
    return [[float(item == next_one) for item in items] for next_one in wanted]
"""


def test_from_a_file_to_a_leaderboard_and_a_list(reclens, tmp_path):
    log, folder = planted.chain_events(sessions=200, noise=0), tmp_path / "ws"
    log.to_csv(tmp_path / "events.csv.gz", index=False)
    (tmp_path / "mine.py").write_text(SUCCESSOR)
    summary = reclens("import", folder, "--events", tmp_path / "events.csv.gz", "--json").json
    counts = {"events": len(log), "users": 150, "sessions": 200, "items": 40, "test_cases": 20}
    assert summary.items() >= (counts | {"task": "next-item"}).items()
    assert summary["first_time"].startswith("2024-01-01T00:00:00")

    reclens("train", folder, "--models", "popular")
    reclens("add-model", folder, "mine", "--python", f"{tmp_path / 'mine.py'}:score")
    states = {m["model"]: m["state"] for m in reclens("models", folder, "--json").json["models"]}
    assert (states["mine"], states["popular"], states["sknn"]) == ("ready", "ready", "untrained")

    evaluation = reclens("evaluate", folder, "--k", "5", "--json")
    best = evaluation.json["models"][0]
    assert (evaluation.json["k"], evaluation.json["cases"], best["model"]) == (5, 20, "mine")
    assert (best["mrr"], best["precision"]) == pytest.approx((1, 0.2))
    assert "may have seen the test period" in evaluation.stderr

    lists = reclens("recommend", folder, "--history", "i3,i7", "--model", "mine", "--json").json
    assert lists["models"][0]["items"][0]["item"] == "i8"


def test_bad_input_exits_2_and_names_the_cause(reclens, shop, tmp_path):
    assert "not a workspace" in reclens("evaluate", tmp_path, code=2).stderr
    assert "not a workspace" in reclens("serve", tmp_path / "typo", "--no-browser", code=2).stderr
    assert "'nobody'" in reclens("recommend", shop.folder, "--user", "nobody", code=2).stderr
    assert "real data" in reclens("demo", shop.folder, "--no-serve", code=2).stderr


def test_help_imports_nothing_slow():
    code = "import sys, recsys_core.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "numpy", "duckdb"} & set(loaded)


def test_the_api_imports_a_job_at_its_first_use_and_no_model_library():
    code = """
import inspect, sys, recsys_core.studies.study as s, recsys_core.models.registry as r
from recsys_core import Workspace
print(*sys.modules)
methods = dict(inspect.getmembers(Workspace, inspect.isfunction))
assert list(inspect.signature(methods["audit"]).parameters)[:2] == ["workspace", "models"]
r.all_specs(), s.all_studies()
print(*sys.modules)"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    first, loaded = (set(line.split()) for line in output.splitlines())
    assert {"recsys_core.api.auditing", "recsys_core.api.importing"} <= loaded - first
    assert not {"tensorflow", "sklearn", "shap", "lightgbm", "streamlit"} & loaded


def test_a_study_gives_the_hit_rates_of_the_stored_ranks(reclens, shop, tmp_path):
    workspace = Workspace(shutil.copytree(shop.folder, tmp_path / "ws"))
    arguments = "cutoff", "--models", "item-knn,popular", "--k", 3, "--json"
    table, *_ = reclens("study", workspace.folder, *arguments).json["tables"]
    found = {(row["model"], row["k"]): row["hr"] for row in table["rows"]}
    expected = {}
    for model in ("item-knn", "popular"):
        ranks = workspace.reader.frame(f"FROM {workspace.reader.model_table(model, 'ranks')}")
        expected |= {(model, k): (ranks["rank"] <= k).mean() for k in range(1, 6)}
    assert found == pytest.approx(expected)
    assert found["item-knn", 3] > found["popular", 3]
    assert "Run 1 of 5" in reclens("log", workspace.folder, "study:cutoff").stdout
    assert "study:cutoff" in reclens("log", workspace.folder, "--json").json["jobs"]
    assert "study:cutoff" in reclens("log", workspace.folder, "typo", code=2).stderr
