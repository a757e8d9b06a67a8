"""A workspace stored by each released format opens whole. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from recsys_core import Who, Workspace


def test_format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    workspace = Workspace(tmp_path)
    board = workspace.evaluate(3).set_index("model")["hr"].to_dict()
    assert board == pytest.approx({"gru4rec": 50 / 60, "sknn": 14 / 60, "popular": 11 / 60})

    live = workspace.recommend(Who(history=("i3", "i4")), k=1).lists
    assert live["item"].tolist() == ["i8", "i4", "i5"]
    assert live["score"].tolist() == pytest.approx([68, 30.5757, 1.6198], abs=1e-3)
    assert workspace.case(Who(user="u7")).profile == {"age": 27}
    assert workspace.cohorts()["late"].cases.tolist() == [198, 199]
    assert len(workspace.study_result("cutoff")[0].table)
    assert workspace.audit("gru4rec").groups["attribute"].unique().tolist() == ["age"]
    assert len(workspace.data_check())
