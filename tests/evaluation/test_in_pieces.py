"""Work that is cut into batches, or into pieces for a cluster, gives the figures of the whole."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys_core import Workspace
from recsys_core.api import scope
from recsys_core.comparison import comparing
from recsys_core.errors import MEMORY_VARIABLE, InputError, RunError
from recsys_core.evaluation import totals
from recsys_core.metrics import listed, lists, per_case
from recsys_core.training import logged


def untidy_log(rows=6000):
    """Shuffled lists with gaps, ties, repeated items and anonymous requests."""
    rng = np.random.default_rng(0)
    request = rng.integers(0, 1200, rows)
    user = request % 300
    return pd.DataFrame(
        {
            "case_id": request,
            "user_id": pd.Series(user, dtype="Int64").mask(request % 11 == 0),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(request, "h"),
            "model": np.where(user % 2, "new", "old"),
            "device": np.where(request % 7 < 3, "phone", "desk"),
            "item_id": rng.integers(0, 30, rows),
            "rank": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(0, 20, rows)),
            "clicked": rng.random(rows) < 0.05 + 0.2 * (request % 7 < 3),
        }
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("untidy") / "workspace")
    workspace.import_data(impressions=untidy_log())
    return workspace


def stored(workspace, table):
    rows = workspace.reader.model_table("new", table)
    return workspace.reader.frame(f"FROM {rows} ORDER BY ALL")


def test_batches_and_the_type_of_ids_change_nothing(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(logged, "ROWS_AT_ONCE", 700)
    as_text = untidy_log().astype(dict.fromkeys(["case_id", "user_id", "item_id"], "string"))
    batched = Workspace(tmp_path / "batched")
    batched.import_data(impressions=as_text)
    assert batched.reader.manifest.data.fingerprint == whole.reader.manifest.data.fingerprint
    assert batched.reader.model("new").notes == whole.reader.model("new").notes != []
    for table in ("ranks", "lists", "served"):
        assert_frame_equal(stored(batched, table), stored(whole, table))


def test_ids_that_differ_only_as_text_stay_apart(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.import_data(
        recommendations=pd.DataFrame({"user_id": [7, 8], "item_id": [1, 1], "rank": 1}),
        outcomes=pd.DataFrame({"user_id": ["7", "007", "8"], "item_id": ["1", "1", "01"]}),
    )
    hits = workspace.case_metrics("logged").set_index("user_id")["hr"]
    assert hits.to_dict() == {"7": 1, "007": 0, "8": 0}
    workspace.forget("007")
    assert workspace.reader.rows("SELECT user_id FROM recommendations") == [("7",), ("8",)]


def test_pieces_give_the_audit_and_the_trend_of_one_machine(whole, monkeypatch):
    answered = []

    def elsewhere(function, pieces, scheduler):
        for piece in pieces:
            answered.append(scheduler)
            yield function(pickle.loads(pickle.dumps(piece)))

    monkeypatch.setattr(scope, "spread", elsewhere)
    for ask in (
        lambda w, **on: w.audit("new", since="2024-01-05", **on).groups,
        lambda w, **on: w.place_rates("new", "device", **on),
        lambda w, **on: w.exposure("new", "device", **on).items,
        lambda w, **on: w.trend("new", by="device", gaps=True, **on).points,
    ):
        answered.clear()
        assert_frame_equal(ask(Workspace(whole.folder), scheduler="there"), ask(whole))
        assert len(answered) >= 4


def test_sums_over_lists_are_the_same_where_they_take_several_passes(whole, monkeypatch):
    def figures(workspace):
        exposure = workspace.item_exposure("item", across="device")
        changes = workspace.compare_models("old", "new").details
        tables = workspace.evaluate(), workspace.positions(by="device")
        return *tables, exposure.groups, exposure.models, exposure.crossed, changes.lists

    in_one = figures(whole)
    monkeypatch.setattr(lists, "EVENTS_AT_ONCE", 400)
    monkeypatch.setattr(totals, "CASES_PER_PIECE", 250)
    monkeypatch.setattr(listed, "batch_bytes", lambda: 20_000)
    monkeypatch.setattr(listed, "ROWS_PER_BLOCK", 300)
    monkeypatch.setattr(listed, "ROWS_PER_READ", 1000)
    for found, expected in zip(figures(Workspace(whole.folder)), in_one, strict=True):
        assert_frame_equal(found, expected)


def test_a_scheduler_that_is_no_address_is_refused(whole):
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        Workspace(whole.folder).audit(scheduler="nonsense://")


def test_too_many_cases_for_the_memory_are_refused_and_fewer_are_judged(whole, monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, "1GB")
    monkeypatch.setattr(per_case, "BYTES_PER_CASE", 10**6)
    with pytest.raises(RunError, match=r"cases of new needs 1\.3 GB.*shorter stretch"):
        Workspace(whole.folder).audit("new")
    assert len(Workspace(whole.folder).audit("new", since="2024-02-01").groups)


def test_a_report_after_its_comparison_weighs_nothing_again(whole, monkeypatch):
    whole.compare_models("old", "new")
    monkeypatch.delattr(comparing, "weigh")
    assert "old" in whole.comparison_report("old", "new")


def test_no_item_is_blamed_for_a_gap_that_may_be_chance(whole):
    asked = {"by": "week", "k": 20, "min_users": 3}
    groups = whole.audit("new", **asked).groups.query("gap_low < 0 < gap_high")
    found = [whole.gap_items("new", "week", week, **asked) for week in groups["group"]]
    assert any(each.without for each in found)
    assert not any(each.one_item_makes_it for each in found)
