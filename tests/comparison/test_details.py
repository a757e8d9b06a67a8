import json

import numpy as np
import pytest

from benchmarks.audit_opponent import embedded_figures
from recsys_core.cases.loading import load_test_cases
from recsys_core.comparison import repeats


@pytest.fixture(scope="module")
def details(logged):
    return logged.compare_models("old", "good").details


def test_money_and_gaps(logged, truth):
    details = logged.compare_models("old", "new").details
    gain = truth["value"] * (truth["new"] * 1 - truth["old"])
    assert details.money["total"] == pytest.approx(gain.sum())
    means = truth.groupby(truth["age"] == 70)[["old", "new"]].mean()
    gaps = details.gaps.set_index(["attribute", "group"])
    row = gaps.loc["age", "60+"]
    assert [row["base"], row["candidate"]] == pytest.approx(
        list(means.loc[True] - means.loc[False])
    )
    assert (
        row["verdict"] == "widened"
        and "aged 60+ and the others widened" in details.sentences["gaps"]
    )
    assert set(gaps.loc["gender", "verdict"]) == {"inconclusive"}
    turned = logged.compare_models("new", "old").details.gaps.set_index("group")
    assert turned.loc["60+", "verdict"] == "narrowed"


def test_what_changes_in_the_lists(details, lists, items):
    rows = lists.merge(items).assign(weight=lambda rows: 1 / np.log2(1 + rows["rank"]))
    old, good = (rows[rows["model"] == model] for model in ("old", "good"))
    assert details.overlap == pytest.approx(
        len(old.merge(good, on=["case_id", "item_id"])) / len(old)
    )
    changes = details.lists.set_index("measure")["change"]
    assert changes["price"] == pytest.approx(good["price"].mean() - old["price"].mean())
    assert changes["coverage"] == pytest.approx((13 - 30) / 30)
    for table, key, column in (
        (details.item_groups, "group", "seller"),
        (details.items, "item", "item_id"),
    ):
        before, after = (
            side.groupby(column)["weight"].sum() / side["weight"].sum() for side in (old, good)
        )
        moved = after.sub(before, fill_value=0)
        assert list(table["change"]) == pytest.approx(list(moved[table[key]]))
        assert (table[key].iloc[0], table[key].iloc[-1]) == (moved.idxmax(), moved.idxmin())


def test_repeats_are_the_listed_items_of_the_history(shop, monkeypatch):
    monkeypatch.setattr(repeats, "EVENTS_AT_ONCE", 2000)
    reader, cases = shop.reader, load_test_cases(shop.reader)
    rows = reader.frame(f"FROM {reader.model_table('item-knn', 'lists')} WHERE rank <= 7")
    items = cases.events.any_item
    histories = {number: set(items[cases.history[at]]) for at, number in enumerate(cases.number)}
    rows["repeat"] = [row.item in histories[row.case_no] for row in rows.itertuples()]
    found = shop.compare_models("popular", "item-knn", k=7).details.lists.set_index("measure")
    expected = rows.groupby("case_no")["repeat"].mean().mean()
    assert found.loc["repeats", "candidate"] == pytest.approx(expected) and expected > 0


def test_the_cases_that_moved_most(logged, truth):
    moved = logged.compare_models("old", "good", metric="value").details.moved
    gain = truth["value"] * (truth["good"] * 1 - truth["old"])
    expected = [*gain.nsmallest(10), *gain.nlargest(10)]
    assert list(moved["candidate"] - moved["base"]) == pytest.approx(expected)
    assert moved.loc[moved["won"], "base_rank"].isna().all()


def test_groups_of_targets_and_weak_spots_agree_with_the_leaderboard(shop):
    found = shop.weak_spots("item-knn", metric="ndcg")
    groups = found.groups.set_index(["attribute", "group"])
    for by in ("repeat", "target_popularity", "history_length"):
        board = shop.breakdown(by, metric="ndcg").query("users >= 11")
        board = board.pivot(index="group", columns="model", values="ndcg")
        assert groups.loc[by]["value"].to_dict() == pytest.approx(board["item-knn"].to_dict())
        assert groups.loc[by]["popular"].to_dict() == pytest.approx(board["popular"].to_dict())


def test_weak_spots_without_popular(logged):
    found = logged.weak_spots("new")
    assert found.groups.iloc[0]["group"] == "60+" and "popular" not in found.groups
    assert found.sentences[0].startswith("new does worst for people aged 60+")


def test_the_command_its_gate_and_its_report(logged, reclens, tmp_path):
    report = tmp_path / "report.html"
    compare = "compare", logged.folder, "old"
    held = reclens(*compare, "new", "--json", "--fail-unless-ship", "--report", report, code=1)
    exact, shown = json.loads(held.stdout), embedded_figures(report.read_text())
    assert {"paired", "change", "low", "high", "won", "lost"} < exact.keys() & shown.keys()
    assert exact["verdict"] == shown["verdict"] == "hold" and not shown["moved"]
    for own, rounded in zip(exact["segments"], shown["segments"], strict=True):
        assert own["verdict"] == rounded["verdict"]
        if own["verdict"] != "suppressed":
            step = rounded["base_step"]
            assert rounded["users"] % 5 == 0 and step >= 10 / own["users"]
            assert rounded["base"] == pytest.approx(round(own["base"] / step) * step)
            assert rounded["change"] == pytest.approx(rounded["candidate"] - rounded["base"])
            assert rounded["low"] < own["change"] < rounded["high"]
    shipped = reclens(*compare, "good", "--guard", "value,age", "--fail-unless-ship")
    assert shipped.stdout.startswith("Ship: good is better than old")
    assert "No model named" in reclens(*compare, "nobody", "--fail-unless-ship", code=2).stderr


def test_the_leaderboard_has_the_list_metrics(logged, reclens):
    models = reclens("evaluate", logged.folder, "--metric", "coverage", "--json").json["models"]
    assert (models[-1]["model"], models[-1]["coverage"]) == ("good", pytest.approx(13 / 30))
    assert {"novelty", "diversity", "popularity", "hr"} < set(logged.evaluate())
