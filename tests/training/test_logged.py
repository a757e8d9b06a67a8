"""The logged task, and lists from elsewhere as a model."""

import shutil

import numpy as np
import pandas as pd
import pytest

from recsys_core import Who, Workspace
from recsys_core.cases.loading import load_test_cases
from recsys_core.errors import InputError
from recsys_core.store.manifest import ModelEntry
from recsys_core.training.logged import evaluate_lists
from recsys_core.training.model_cache import ModelCache


def logged(folder, lists, outcomes, users=None):
    """Each table is its header and its rows, as words."""

    def frame(text):
        header, *rows = (line.split() for line in text.split(";"))
        return pd.DataFrame(rows, columns=header).replace("_", None)

    workspace = Workspace(folder)
    workspace.import_data(
        recommendations=frame(lists), outcomes=frame(outcomes), users=users and frame(users)
    )
    return workspace


def reciprocal_ranks(workspace, model="logged"):
    return list(workspace.case_metrics(model, k=10)["mrr"].dropna())


def test_every_oddity_is_counted_and_stated(tmp_path):
    workspace = logged(
        tmp_path,
        """user_id item_id score; ann a 3; ann a 2; ann b 1; bob c 1; bob d 1; bob e 0.5;
           cat a _; cat b 2; eve a 1""",
        "user_id item_id; ann b; ann b; bob e; cat a; dan a",
        "user_id gender; ann f; bob m; dan m; eve f; fay f",
    )
    assert reciprocal_ranks(workspace) == pytest.approx([1 / 2, 1 / 3, 1 / 2, 0])
    notes = "\n".join(note.text for note in workspace.summary().notes)
    for stated in (
        "Duplicate outcomes, each counted once: 1.",
        "click rate but no ranking metric: 1.",
        "neither a list nor an outcome: 1.",
        "not in the users table, and whose groups are unknown: 1.",
        "missing rank or score, put last in their lists: 1.",
        "Duplicate items in a list, kept in their first place only: 1.",
        "tied rank or score, put in a fixed random order: 2.",
        "no list, each a miss: 1.",
    ):
        assert stated in notes
    assert workspace.evaluate()["unserved"][0] == 1
    assert list(workspace.recommend(Who(user="ann")).lists["item"]) == ["a", "b"]


@pytest.mark.parametrize(
    ("ranks", "place"),
    [("1 2 3", 3), ("0 1 2", 3), ("10 20 30", 3), ("1 2 7", 7), ("1 1 2", 3), ("1 2 _", 3)],
)
def test_ranks_are_places_where_they_can_be(tmp_path, ranks, place):
    rows = "; ".join(f"ann {item} {rank}" for item, rank in zip("abc", ranks.split(), strict=True))
    workspace = logged(tmp_path, f"user_id item_id rank; {rows}", "user_id item_id; ann c")
    assert reciprocal_ranks(workspace) == pytest.approx([1 / place])


def test_a_list_of_one_item_keeps_its_place(tmp_path):
    lists = "user_id item_id rank; ann a 1; bob a 2; cy a 3"
    workspace = logged(tmp_path, lists, "user_id item_id; ann a; bob a; cy a")
    assert reciprocal_ranks(workspace) == pytest.approx([1, 1 / 2, 1 / 3])


def test_case_ids_may_start_again_for_each_user_and_each_model_has_its_own_lists(tmp_path):
    workspace = logged(
        tmp_path,
        """user_id case_id model item_id rank; ann 1 old a 1; ann 2 old b 1; bob 1 old b 1;
           ann 1 new b 1; ann 1 new a 2""",
        "user_id case_id item_id; ann 1 a; ann 2 a; bob 1 b",
    )
    assert reciprocal_ranks(workspace, "old") == [1, 0, 1]
    assert reciprocal_ranks(workspace, "new") == [0.5, 0, 0]


@pytest.mark.parametrize(
    ("lists", "outcomes"),
    [
        ("user_id item_id rank; ann a 1", "user_id case_id item_id; ann 1 a; ann 2 b"),
        ("user_id case_id item_id rank; ann 1 a 1; ann 2 b 1", "user_id item_id; ann a"),
        ("user_id case_id item_id rank; ann 1 a 1; ann 2 a 1", "case_id item_id; 1 a; 2 b"),
    ],
)
def test_one_file_may_supply_the_key_that_the_other_lacks(tmp_path, lists, outcomes):
    metrics = logged(tmp_path, lists, outcomes).case_metrics("logged")
    assert list(zip(metrics["user_id"], metrics["hr"], strict=True)) == [("ann", 1), ("ann", 0)]


def test_files_that_share_no_user_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"user '007'.*user '7'"):
        logged(tmp_path, "user_id item_id rank; 007 a 1", "user_id item_id; 7 a")


def test_tied_lists_do_no_better_than_chance_though_the_choice_is_listed_first(tmp_path):
    lists = "; ".join(f"u{user} {item} 1" for user in range(600) for item in "abcd")
    outcomes = "; ".join(f"u{user} a" for user in range(600))
    workspace = logged(tmp_path, f"user_id item_id score; {lists}", f"user_id item_id; {outcomes}")
    assert workspace.evaluate(k=1)["hr"][0] == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("order", [["case_id", "rank"], ["user_id", "item_id"], ["rank"]])
def test_lists_are_the_files_however_its_rows_are_ordered(tmp_path, monkeypatch, order):
    monkeypatch.setattr("recsys_core.cases.request_rows.ROWS_PER_BLOCK", 128)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"case_id": np.arange(900) // 9, "rank": np.arange(900) % 9 + 1})
    rows["item_id"] = np.concatenate([rng.permutation(99)[:9] for _ in range(100)])
    rows["user_id"], rows["propensity"] = rows["case_id"] % 7, rng.random(900)
    rows = rows.assign(clicked=rng.random(900) < 0.3)[rng.random(900) < 0.9]
    rows.sort_values(order).to_parquet(tmp_path / "log.parquet", index=False)
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(impressions=tmp_path / "log.parquet")
    lists, ranks = (workspace.reader.model_table("logged", t) for t in ("lists", "ranks"))
    stored = workspace.reader.frame(
        f"""SELECT case_id::INT, rank, item_id::INT, propensity, nth NOTNULL FROM {lists}
            LEFT JOIN {ranks} USING (case_no, item, rank)
            JOIN cases USING (case_no) JOIN catalogue USING (item) ORDER BY ALL"""
    )
    assert stored.values.tolist() == rows.drop(columns="user_id").values.tolist()


def test_a_models_scores_give_that_models_outcomes(insurer, tmp_path):
    workspace = Workspace(shutil.copytree(insurer.folder, tmp_path / "copy"))
    cases = load_test_cases(workspace.reader)
    scores = ModelCache(workspace.store).model("item-knn").score(cases)
    row, item = np.indices(scores.shape).reshape(2, -1)
    rows = pd.DataFrame(
        {"case_no": cases.number[row], "item": item, "rank": np.nan, "score": scores.ravel()}
    )
    entry = ModelEntry(origin="scores", data_fingerprint=workspace.reader.manifest.data.fingerprint)
    with workspace.store.new_part("evaluation") as part:
        entry = evaluate_lists(
            workspace.reader, rows.sample(frac=1, random_state=0), cases.number, entry, part
        )
        workspace.store.publish_model("mine", entry, workspace.reader)
    assert any("ineligible" in note for note in entry.notes)
    reader = workspace.reader
    for table, columns in (("ranks", "* EXCLUDE (nth)"), ("lists", "case_no, rank, item")):
        mine, theirs = (
            reader.rows(f"SELECT {columns} FROM {reader.model_table(name, table)} ORDER BY ALL")
            for name in ("mine", "item-knn")
        )
        assert mine == theirs


def test_ages_are_those_on_the_day_of_the_outcome(tmp_path):
    workspace = logged(
        tmp_path,
        "user_id item_id rank; ann a 1; bob a 1; cat a 1",
        "user_id item_id date; ann a 2017-03-01; bob a 2017-06-01; cat a _",
        "user_id birth_date; ann 1990-04-01; bob 1990-04-01; cat 2000-01-01",
    )
    assert workspace.reader.rows("SELECT age FROM profiles ORDER BY case_no") == [
        (26,),
        (27,),
        (17,),
    ]
    summary = workspace.summary()
    assert (summary.test_from[:10], summary.last_time[:10]) == ("2017-03-01", "2017-06-01")
    assert any("given the latest: 1." in note.text for note in summary.notes)
