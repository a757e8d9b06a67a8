import os
import pty
import shutil
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

from recsys_core import Who, Workspace
from recsys_core.errors import InputError
from recsys_core.store.activity import Activities
from recsys_core.store.manifest import ResultEntry
from tests import planted


def everything_stored(workspace):
    """All text in the folder, with the databases' tables written out."""
    texts = []
    for file in (each for each in workspace.folder.rglob("*") if each.is_file()):
        texts.append(file.read_bytes().decode("latin-1"))
        if file.suffix == ".parquet":
            texts.append(pd.read_parquet(file).to_csv())
        if file.suffix == ".duckdb":
            with duckdb.connect(shutil.copy(file, workspace.folder.parent), read_only=True) as db:
                for (table,) in db.execute("SHOW TABLES").fetchall():
                    texts.append(db.execute(f"FROM {table}").df().to_csv())
    return "\n".join(texts)


def test_a_forgotten_user_is_nowhere_and_others_are_as_they_were(reclens, tmp_path):
    log = planted.chain_events(sessions=300).replace({"u140": "erase-me", "s290": "their-visit"})
    call = {"user_id": "erase-me", "session_id": "call", "action": "say", "channel": "call"}
    log = pd.concat([log, pd.DataFrame([call | {"text": "my secret", "time": planted.START}])])
    users = pd.DataFrame({"user_id": ["erase-me", "u149"], "town": ["Theirtown", "Elsewhere"]})
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=log, users=users)
    planted.fit(workspace, "sknn")
    theirs, other = (workspace.case(Who(user=user)) for user in ("erase-me", "u149"))
    workspace.save_cohort("both", [theirs.number, other.number])
    secrets = ["erase-me", "their-visit", "my secret", "Theirtown"]
    assert all(secret in everything_stored(workspace) for secret in secrets)

    result = reclens("forget", workspace.folder, "--user", "erase-me", "--json").json
    assert result["retrain"] == ["sknn"] and workspace.ready_models() == []
    assert not [secret for secret in secrets if secret in everything_stored(workspace)]
    summary, after = workspace.summary(), workspace.case(Who(user="u149"))
    assert (summary.events, summary.test_cases) == ((log["user_id"] != "erase-me").sum(), 29)
    assert after.timeline.equals(other.timeline) and after.profile == {"town": "Elsewhere"}
    assert workspace.cohorts()["both"].cases.tolist() == [after.number] == [other.number]
    planted.fit(workspace, "sknn")
    assert workspace.evaluate()["cases"].tolist() == [29]
    with pytest.raises(InputError, match="no user"):
        workspace.forget("erase-me")


def test_logged_lists_only_lose_that_users_cases(tmp_path):
    lists = pd.DataFrame({"user_id": ["ann", "gone-now", "cy"], "item_id": "a", "rank": 1})
    chosen = pd.DataFrame({"user_id": ["ann", "gone-now", "cy"], "item_id": ["b", "a", "a"]})
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(recommendations=lists, outcomes=chosen)
    assert workspace.forget("gone-now") == []
    hits = workspace.case_metrics("logged").set_index("user_id")["hr"]
    assert hits.to_dict() == {"ann": 0, "cy": 1}
    assert "gone-now" not in everything_stored(workspace)


@pytest.mark.parametrize("nameless", ["recommendations", "outcomes"])
def test_rows_that_name_only_their_request_go_too(tmp_path, nameless):
    rows = pd.DataFrame({"user_id": ["ann", "bo"], "case_id": ["kept", "their-request"]})
    files = dict.fromkeys(["recommendations", "outcomes"], rows.assign(item_id="a", rank=1))
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(**files | {nameless: files[nameless].drop(columns="user_id")})
    workspace.forget("bo")
    assert "their-request" not in everything_stored(workspace)
    assert workspace.reader.rows(f"SELECT case_id FROM {nameless}") == [("kept",)]


def test_nothing_made_from_the_data_outlives_the_user(tmp_path):
    log = planted.chain_events(sessions=120).replace({"u50": "erase-me"})
    log["object"] = log["user_id"].map({"erase-me": "my search"}).fillna("any search")
    workspace = Workspace(tmp_path / "ws")
    for _ in range(2):  # the second import leaves a replaced part behind
        workspace.import_data(events=log, replace=True)
    planted.fit(workspace, "sknn")
    Activities(workspace.store).set("mine", "failed", text="KeyError: erase-me")
    (workspace.folder / "tuning" / "sknn-0123").mkdir()
    (workspace.folder / "tuning" / "sknn-0123" / "of other data").write_text("erase-me")
    with workspace.store.new_part("map") as part:
        (part.folder / "points").write_text("erase-me")
        made_from = [workspace.reader.manifest.data.part]
        workspace.store.publish_result("map", ResultEntry(part=part.name, made_from=made_from))

    workspace.forget("erase-me")
    stored = everything_stored(workspace)
    assert "erase-me" not in stored and "my search" not in stored and "any search" in stored


@pytest.mark.parametrize("user", ["erase-me", "only-followed"])
def test_a_user_leaves_a_social_graph(tmp_path, user):
    people = ["ann", "bo", "cy", "erase-me"]
    rows = [("user", who, "takes", "item", item) for who in people for item in "abcd"]
    rows += [("user", "ann", "follows", "user", whom) for whom in ("erase-me", "only-followed")]
    columns = ["source_type", "source_id", "relation", "target_type", "target_id"]
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(edges=pd.DataFrame(rows, columns=columns), goal="takes")
    assert user in everything_stored(workspace)
    workspace.forget(user)
    assert user not in everything_stored(workspace)
    planted.fit(workspace, "popular")
    assert workspace.evaluate()["cases"].tolist() == [len(set(people) - {user})]


def test_the_vectors_of_a_users_calls_go_with_them(tmp_path):
    log = planted.chain_events(sessions=60).assign(channel="call")
    log["text"] = "said by " + log["user_id"] + "."
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=log)
    workspace = Workspace(shutil.copytree(workspace.folder, tmp_path / "copy"))
    (file,) = workspace.folder.glob("parts/data-*/tables.duckdb")
    with duckdb.connect(file) as db:  # as a format with vectors for its calls leaves it
        db.execute(
            "CREATE TABLE sentence_vectors AS SELECT DISTINCT text sentence, [0.5] vector FROM log"
        )
    workspace.forget("u3")
    stored = everything_stored(workspace)
    assert "said by u3." not in stored and "said by u4.,[0.5" in stored


@pytest.fixture
def small(tmp_path):
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=planted.chain_events(sessions=120).replace({"u110": "erase-me"}))
    return workspace


def test_settings_and_own_vectors_outlive_an_erasure(tmp_path):
    log = planted.chain_events(sessions=60).assign(channel="call")
    log["text"] = "said by " + log["user_id"] + "."
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=log)
    sentences = workspace.call_sentences().sort_values("text", ignore_index=True)
    workspace.use_sentence_vectors(sentences.assign(**{"0": sentences.index + 1.0, "1": 1.0}))
    planted.fit(workspace, "sknn", neighbours=7)
    (file,) = workspace.folder.glob("sentences/*.npy")
    before = np.load(file)

    workspace.forget("u3")
    assert np.array_equal(np.load(file), before[sentences["text"] != "said by u3."])
    workspace.train(["sknn"])
    assert workspace.model_card("sknn").entry.config["neighbours"] == 7


def test_a_person_who_is_only_in_replaced_data_is_swept_out(small):
    planted.fit(small, "popular")
    small.import_data(events=planted.chain_events(sessions=100), replace=True)
    assert "erase-me" in everything_stored(small)
    assert small.forget("erase-me") == []
    assert "erase-me" not in everything_stored(small)


def test_an_interrupted_erasure_is_finished_by_the_next(small, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("recsys_core.api.forgetting._remove_leftovers", sys.exit)
        small.forget("erase-me")
    assert "erase-me" in everything_stored(small)
    small.forget("erase-me")
    assert "erase-me" not in everything_stored(small)


def test_a_sessions_anonymous_rows_go_with_its_user(tmp_path):
    log = planted.chain_events(sessions=60).replace({"s7": "their-visit"})
    log.loc[log.index[log["session_id"] == "their-visit"][0], "user_id"] = None
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=log)
    workspace.forget("u7")
    assert "their-visit" not in everything_stored(workspace)


def test_others_keep_their_case_numbers_and_figures(small):
    scores = small.reader.frame("SELECT case_no FROM cases WHERE period = 3").merge(
        pd.DataFrame({"item_id": [f"i{n}" for n in range(20)], "score": range(20)}), how="cross"
    )
    prefix = f"c{small.reader.manifest.data.fingerprint[:6]}-"
    small.add_model("theirs", scores=scores.assign(case_id=prefix + scores["case_no"].astype(str)))
    before = small.case_metrics("theirs")
    small.forget("erase-me")
    expected = before[before["user_id"] != "erase-me"].reset_index(drop=True)
    assert len(expected) == len(before) - 1 and small.case_metrics("theirs").equals(expected)
    planted.fit(small, "sknn")
    assert small.case_metrics("sknn")["case"].equals(expected["case"])
    assert small.evaluate()["cases"].tolist() == [len(expected)] * 2


@pytest.mark.parametrize(("answer", "code"), [("n", 2), ("y", 0)])
def test_on_a_terminal_it_says_what_goes_and_asks(small, answer, code):
    planted.fit(small, "sknn")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [sys.executable, "-m", "recsys_core.cli", "forget", small.folder, "--user=erase-me"]
    result = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    assert result.returncode == code and "deletes these fits" in result.stderr
    assert ("erase-me" in everything_stored(small)) == (answer == "n")
