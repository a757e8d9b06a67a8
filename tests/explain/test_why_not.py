from dataclasses import replace

import numpy as np
import pytest

from recsys_core import Who
from recsys_core.cases.describing import event_table
from recsys_core.cases.loading import load_vocabulary
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.explain import companions
from recsys_core.explain.ladder import ladder
from recsys_core.explain.speech import deed_of, either, joined
from recsys_core.explain.why_not import explain_absence
from recsys_core.store.tables import TEST
from recsys_core.tasks import Task
from tests.explain.planted_models import (
    ITEMS,
    VOCABULARY,
    Rule,
    case_of,
    explained,
    explained_model_of,
    weighted,
)

X = ITEMS.index("X")


def why_not(model, history, companions="", reads_profile=False, unseen=False):
    case = case_of(history) if isinstance(history, str) else history
    subject = replace(
        explained_model_of(model),
        k=1,
        is_unseen=lambda item: unseen,
        reads_profile=reads_profile,
        companions=lambda item: [{"item": each} for each in companions],
    )
    subject.model.vocabulary = case.vocabulary
    timeline = event_table(case.events, case.history[0]).assign(origin=case.history[0])
    return explain_absence(subject, case, timeline, X)


@pytest.mark.parametrize(
    ("case", "reason", "words"),
    [
        (case_of("aX", exclude_repeats=True), "repeat", "they already chose it"),
        (case_of("a", requires=np.where(np.arange(22) == X, 1, -1)), "needs-base", "add-on to b,"),
        (case_of("a", candidate=np.arange(22) != X), "not-on-offer", "imported candidates"),
        (replace(case_of("a"), allowed=Ragged.from_lists([[0, 1]])), "not-offered-here", "offered"),
    ],
)
def test_the_rule_that_bars_an_item_is_named(case, reason, words):
    found = why_not(lambda history: 9, case)
    assert (found.reason, found.rank, found.changes) == (reason, None, [])
    assert words in found.sentences[0] and found.sentences[1].endswith("would put it first.")
    assert words in explained(lambda history: 9, case).sentences[0]


def test_an_item_that_is_listed_or_newer_than_the_model():
    assert why_not(lambda history: 9, "a").sentences == ["Rule does list X: it is first."]

    class Older(Rule):
        def score(self, cases):
            return super().score(cases)[:, :X]

    assert why_not(Older(len), "a").reason == "unseen"
    cold = why_not(lambda history: -1, "a", unseen=True)
    assert cold.reason == "unseen" and cold.sentences[0].endswith("never seen in training.")


def test_it_says_how_far_what_holds_it_down_and_each_way_in():
    model = Rule(weighted(a=2, b=-3, c=0.1, d=2, e=5), rival=lambda history: 0.5)
    found = why_not(model, "abf", companions="cde")
    assert found.sentences == [
        "Rule puts X in place 22 of 22, outside its top 1. What holds it down most is “b”: "
        "without that it would be first.",
        "The list is ordered by the model’s own score. It has -1, and needs 0.5 to pass Y.",
        "After “d”, it would be first.",  # commoner than e, which would do more
        "Without “b”, it would be first.",
    ]
    assert "After “d”" in ladder(found)


def test_additions_are_combined_and_the_item_itself_comes_last():
    model = Rule(weighted(a=1, b=1, X=9), rival=lambda history: 1.5)
    assert why_not(model, "f", "Xab").changes[0].add == [{"item": "a"}, {"item": "b"}]
    assert why_not(model, "f", "Xa").changes[0].add == [{"item": "X"}]
    assert not why_not(model, "f", "a").changes


def test_an_item_with_no_score_can_be_brought_in():
    found = why_not(lambda history: 2 if "c" in history else np.nan, "ab", companions="dc")
    assert (found.reason, found.changes[0].add) == ("no-score", [{"item": "c"}])


def test_the_profile_is_changed_as_little_as_will_do():
    age = VOCABULARY.attributes[0].model_copy(update={"mean": 45, "spread": 16})
    case = case_of("a", age=30, attributes=(age, VOCABULARY.attributes[1]))
    model = Rule(lambda history: 0, rival=lambda history: 3.5, per_year=0.1)
    assert why_not(model, case, reads_profile=True).sentences[-1] == (
        "With age 38 instead of 30, it would be first."
    )
    older = explained(model, replace(case, profile=np.array([[37, np.nan]])))
    assert older.counterfactual_text == "With age 33 instead of 37, the top item would be Y."


def test_the_counterfactual_is_about_the_explained_item_whatever_else_is_chosen():
    class Crowded(Rule):
        def score(self, cases):
            scores = super().score(cases)
            scores[:, :12] = 1 + np.arange(12) / 100
            return scores

    model = Crowded(weighted(a=1, b=0.4), rival=weighted(c=9))
    history = ["a", "b", "c", "b", *ITEMS[12:20] * 6]
    choices = [{}, {"versus": "Y"}, {"level": "item"}, {"methods": ["lime"]}]
    first, *others = (explained(model, history, **each).counterfactual for each in choices)
    assert first.text == "Without “a”, it would leave the top 10, for place 14."
    assert all(other == first for other in others)


@pytest.mark.parametrize("model", ["item-knn", "sknn"])
def test_what_if_confirms_every_change(insurer, model):
    changes = 0
    for case in insurer.browse("latest")["case"][:4]:
        who = Who(case=int(case))
        item = insurer.recommend(who, [model], 5).lists["item"].iloc[-1]
        found = insurer.why_not(who, model, item)
        for change in found.changes:
            lists = insurer.what_if(who, change.edit, [model]).lists.set_index("item")
            assert lists.loc[item, "rank"] == change.rank <= found.k < found.rank
            changes += 1
    assert changes


def test_what_the_log_says_of_an_item_is_what_pandas_finds(insurer, monkeypatch):
    monkeypatch.setattr(companions, "FIRST_SEARCHED", 20)
    reader = insurer.reader
    log = reader.frame("FROM log").set_index("event")
    cases = reader.frame(f"FROM cases JOIN targets USING (case_no) WHERE period < {TEST}")
    items = range(len(load_vocabulary(reader).items) + 1)
    seen = set(log.loc[log["period"] < TEST, "item"])
    assert {item for item in items if not companions.is_unseen(reader, item)} == seen - {-1}
    assert companions.companion_events(reader, items[-1]) == []

    item = int(cases["item"].mode()[0])
    spans = cases.loc[cases["item"] == item, ["start", "stop"]].to_numpy()
    before = log.loc[[e for start, stop in spans for e in range(start, stop)[-50:]]]
    people = before[~before["is_call"]].groupby(list(FIELDS))["person"].nunique()
    terms = load_vocabulary(reader).terms
    codes = zip(FIELDS, people.drop((-1,) * len(FIELDS), errors="ignore").idxmax(), strict=True)
    commonest = {field: terms[field].names[code] for field, code in codes if code >= 0}
    assert companions.companion_events(reader, item)[0] == commonest


def test_the_command(shop, reclens):
    arguments = ("why-not", shop.folder, "--history", "i3", "--model", "item-knn", "--k", 3)
    found = reclens(*arguments, "--item", "i25", "--json").json
    ranks = shop.recommend(Who(history=("i3",)), ["item-knn"], 40).lists.set_index("item")["rank"]
    assert (found["reason"], found["rank"]) == ("score", ranks["i25"])
    history = ("i3", *(event["item"] for event in found["changes"][0]["add"]))
    assert "i25" in shop.recommend(Who(history=history), ["item-knn"], 3).lists["item"].tolist()
    assert "no item" in reclens(*arguments, "--item", "nothing", code=2).stderr


@pytest.mark.parametrize(
    ("action", "spoken"),
    [
        ("view price", "opened the price of Tea"),
        ("add_to_cart", "added Tea to the cart"),
        ("Product Viewed", "opened Tea"),
        ("startQuote", "started a quote for Tea"),
        ("4", None),
        ("add payment info", None),
    ],
)
def test_actions_are_spoken_only_where_they_are_understood(action, spoken):
    deed = deed_of(action, "Tea")
    assert (deed and deed.past) == spoken


def test_purchases_read_as_speech():
    found = explained(weighted(a=2, b=3), case_of("aba", task=Task.NEXT_BASKET))
    assert found.sentences[0] == "Rule puts X first mainly because they bought a twice and b."
    mixed = either([deed_of("buy", "Tea"), deed_of("return", "Tea")]).past
    assert joined([mixed, "bought Jam"]) == "bought or returned Tea and bought Jam"
