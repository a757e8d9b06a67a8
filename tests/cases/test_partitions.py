"""However the log is divided, it gives the same cases; and the imported rows are kept."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from recsys_core import Who, Workspace
from recsys_core.cases.loading import load_cases, load_test_cases, load_vocabulary
from recsys_core.errors import RunError
from recsys_core.models.scoring import rankings
from recsys_core.store.manifest import Inputs, ProfileInput
from recsys_core.training.model_cache import load_model
from tests import planted
from tests.cases.test_no_leak import tangled_log


def messy_log(seed):
    """With anonymous rows, sessions to be cut, shared session ids, calls and a rare item."""
    log, rng = tangled_log(seed), np.random.default_rng(seed)
    chance = rng.random((4, len(log)))
    log["session_id"] = log["session_id"].mask(chance[0] < 0.02, "shared")
    log["user_id"] = log["user_id"].mask(chance[1] < 0.1)
    log["session_id"] = log["session_id"].mask((chance[2] < 0.1) & log["user_id"].notna())
    log["text"] = np.where(chance[3] < 0.1, "about " + log["item_id"], None)
    return log.assign(channel=np.where(log["text"].notna(), "call", "web"))


def in_words(workspace):
    """Every case and event, without the numbers that depend on the order of storage."""
    reader = workspace.reader
    cases = load_cases(reader, reader.arrays("SELECT case_no FROM cases")["case_no"])
    events = cases.events
    described = [
        (
            str(cases.user_id[at]),
            cases.time[at],
            bool(cases.is_training[at]),
            events.codes[cases.history[at]].tolist(),
            str(events.text[cases.history[at]]),
            cases.targets[at].tolist(),
            cases.earlier[at].tolist(),
            cases.profile[at].astype(str).tolist(),
        )
        for at in range(len(cases))
    ]
    rows = reader.rows("SELECT * EXCLUDE (event, person, session) FROM events ORDER BY ALL")
    summary = workspace.summary()
    return sorted(described), rows, summary.model_dump(exclude={"notes"}), set(summary.notes)


@pytest.mark.parametrize("size", [300, 40])
@pytest.mark.parametrize(
    "options",
    [
        {"task": "next-item"},
        {"task": "next-basket", "cleaning": {"min_action_share": 0.03, "drop_repeats": True}},
        {"task": "next-purchase", "task_gap_days": 1, "cleaning": {"min_purchase_share": 0.02}},
        {"task": "held-out"},
    ],
)
def test_partitions_change_no_case(tmp_path, monkeypatch, options, size):
    log = messy_log(size)
    users = pd.DataFrame({"user_id": [f"u{n}" for n in range(20)], "age": range(20, 40)})
    whole, divided = Workspace(tmp_path / "whole"), Workspace(tmp_path / "divided")
    whole.import_data(events=log, users=users, **options)
    monkeypatch.setattr("recsys_core.cases.partitions.EVENTS_PER_PARTITION", size)
    monkeypatch.setattr("recsys_core.cases.timeline.BATCH_ROWS", 100)
    monkeypatch.setattr("recsys_core.cases.holdings.BLOCK_ROWS", 16)
    divided.import_data(events=log, users=users, **options)
    assert len(divided.reader.manifest.data.partitions) >= 3
    assert in_words(divided) == in_words(whole)

    for workspace in (whole, divided):
        workspace.forget("u3")
        planted.fit(workspace, "item-knn")
    assert in_words(divided)[:2] == in_words(whole)[:2]
    lists = [each.recommend(Who(history=("i1", "i2")), k=3).lists for each in (whole, divided)]
    assert lists[0]["score"].tolist() == pytest.approx(lists[1]["score"].tolist())


def test_the_imported_rows_are_kept_with_their_checksum(tmp_path):
    log = planted.chain_events(sessions=60)
    workspace = Workspace(tmp_path)
    workspace.import_data(events=log, cleaning={"min_session_events": 5})
    reader = workspace.reader
    (source,) = reader.manifest.data.sources
    (file,) = reader.part_folder(source.part).iterdir()
    assert pd.read_parquet(file)[log.columns].to_numpy().tolist() == log.to_numpy().tolist()
    assert source.sha256 == {"source_events": hashlib.sha256(file.read_bytes()).hexdigest()}


def test_rows_that_the_import_changes_are_kept_as_changed_and_in_order(tmp_path):
    log = planted.chain_events(sessions=60).assign(action="view")
    log["event_id"] = [f"e{n}" for n in range(len(log))]
    messy = pd.concat([log, log.iloc[[3]]], ignore_index=True)
    messy.loc[::7, "action"] = "VIEW"
    messy.loc[len(messy)] = log.iloc[0].to_dict() | {"time": pd.NaT}
    workspace = Workspace(tmp_path)
    workspace.import_data(events=messy)
    (source,) = workspace.reader.manifest.data.sources
    (file,) = workspace.reader.part_folder(source.part).iterdir()
    assert pd.read_parquet(file)[log.columns].to_numpy().tolist() == log.to_numpy().tolist()


def test_too_little_memory_is_refused_before_a_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("RECLENS_MEMORY", "800MB")
    with pytest.raises(RunError, match=r"An import needs 1\.0 GB .* allows 0\.8 GB"):
        Workspace(tmp_path / "new").import_data(events=tmp_path / "absent.csv")
    assert not (tmp_path / "new").exists()


def test_importing_the_same_files_again_keeps_models_and_results(tmp_path):
    workspace, log = Workspace(tmp_path), planted.chain_events(sessions=60)
    workspace.import_data(events=log)
    planted.fit(workspace, "popular")
    workspace.study("cutoff")
    workspace.import_data(events=log)
    assert workspace.ready_models() == ["popular"] and workspace.study_result("cutoff")


def test_a_model_keeps_its_vocabulary_when_the_datas_grows(tmp_path):
    log = planted.chain_events(sessions=200, items=10)
    log.loc[log.index[-2], "item_id"] = "new"
    users = pd.DataFrame({"user_id": [f"u{n}" for n in range(150)], "town": ["b", "c"] * 75})
    workspace = Workspace(tmp_path)
    workspace.import_data(events=log, users=users)
    planted.fit(workspace, "item-knn")

    def scored():
        reader = workspace.reader
        ((cases, ranking),) = rankings(load_model(reader, "item-knn"), load_test_cases(reader))
        return ranking.best(999)[1].tolist(), cases.profile_features().tolist()

    before = scored()
    grown = Inputs(known={"item": 11}, profile=[ProfileInput(name="town", levels=("a", "b", "c"))])
    with workspace.store.update() as manifest:
        manifest.data = manifest.data.model_copy(update={"inputs": grown})
    workspace = Workspace(tmp_path)
    assert load_vocabulary(workspace.reader).n_items == 11 and scored() == before
