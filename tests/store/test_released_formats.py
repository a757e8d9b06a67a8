"""A workspace stored by each released format opens whole. Never regenerate these files."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from recsys_core import Who, Workspace
from recsys_core.errors import InputError
from recsys_core.store.manifest import FORMAT_VERSION
from tests.store.figures import figures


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


@pytest.fixture
def whole(tmp_path):
    """Simulated workspaces with every kind of stored thing, and what format 1's code read there."""
    shutil.unpack_archive(Path(__file__).with_name("format-1-whole.zip"), tmp_path)

    def with_figures(name):
        stored = json.loads((tmp_path / f"{name}.json").read_text())
        # Its audit left a few people out, so only the groups' names are to be the same.
        stored = {k: v for k, v in stored.items() if not re.match("groups (users|value)", k)}
        near = {k: pytest.approx(v, rel=1e-4) for k, v in stored.items() if isinstance(v, float)}
        return tmp_path / name, stored | near

    return with_figures


def stored_format(folder):
    return json.loads((folder / "manifest.json").read_text())["format"]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["insurer", "logged"])
def test_format_1_reads_the_same_before_and_after_it_is_migrated(whole, name):
    folder, expected = whole(name)
    before = contents(folder)
    assert figures(Workspace(folder)) == expected
    assert contents(folder) == before  # so a read-only one opens

    with Workspace(folder).store.update():
        pass
    assert stored_format(folder) == FORMAT_VERSION
    assert not (folder / "parts").stat().st_mode & 0o077
    assert figures(Workspace(folder)) == expected


# Dies with no clean-up just before its nth change to a file.
DIE_AT_CHANGE = """
import itertools, os, sys
from recsys_core.store.folder import Store
store, changes = Store(sys.argv[1]), itertools.count()
def watch(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_write or event in ("os.rename", "os.remove", "os.chmod", "os.utime"):
        if str(arguments[0]).startswith(sys.argv[1]) and next(changes) == int(sys.argv[2]):
            os._exit(9)
sys.addaudithook(watch)
with store.update():
    pass
"""


def test_a_kill_at_any_point_of_the_migration_loses_nothing(whole):
    folder, expected = whole("logged")
    migrated, kills = Workspace(folder).reader.manifest, 0
    while subprocess.call([sys.executable, "-c", DIE_AT_CHANGE, folder, str(kills)]) == 9:
        assert Workspace(folder).reader.manifest == migrated
        kills += 1
    assert kills > 3 and stored_format(folder) == FORMAT_VERSION
    assert figures(Workspace(folder)) == expected


def test_format_1_says_how_to_get_the_sources_that_it_lacks(whole):
    with pytest.raises(InputError, match="Import the same files into it again"):
        Workspace(whole("insurer")[0]).import_data(append=True, events="new.csv")


def test_a_migrated_workspace_can_be_trained_and_erased_from(whole):
    workspace = Workspace(whole("insurer")[0])
    tuned = workspace.model_card("item-knn").entry.config
    lists = workspace.case_metrics("theirs")
    user = lists["user_id"].iloc[0]
    assert "item-knn" in workspace.forget(user)
    assert len(workspace.case_metrics("theirs")) == (lists["user_id"] != user).sum()
    workspace.train(["item-knn"])
    assert workspace.model_card("item-knn").entry.config == tuned


def test_format_2_opens_and_takes_an_append_and_an_erasure(tmp_path):
    """Simulated arms: two of three nights' files are imported, the second as an update."""
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    old, new = Workspace(tmp_path / "arms"), Workspace(tmp_path / "new")
    assert figures(old) == pytest.approx(json.loads((tmp_path / "arms.json").read_text()))
    old.import_data(impressions=tmp_path / "2.parquet", append=True)
    new.import_data(impressions=tmp_path / "*.parquet")
    for workspace in (old, new):
        workspace.forget("3")
    assert old.reader.manifest.data.updates
    assert_frame_equal(old.evaluate(3), new.evaluate(3))
    shown = "SELECT * EXCLUDE (row) FROM recommendations ORDER BY ALL"
    assert old.reader.rows(shown) == new.reader.rows(shown)
