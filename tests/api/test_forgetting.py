import shutil

import duckdb
import pandas as pd
import pytest

from recsys_core import Who, Workspace
from recsys_core.errors import InputError
from tests import planted


def everything_stored(workspace):
    """All text in the folder, with the databases' tables written out."""
    texts = []
    for file in (each for each in workspace.folder.rglob("*") if each.is_file()):
        texts.append(file.read_bytes().decode("latin-1"))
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
    assert workspace.cohorts()["both"].cases.tolist() == [after.number]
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
