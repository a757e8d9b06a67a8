"""The ranker on a catalogue too large for every item to be a candidate."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

from recsys_core import Workspace
from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.errors import ModelError
from recsys_core.metrics.ranking import Ranking
from recsys_core.models.matrix.ease import Ease
from recsys_core.models.registry import build_model
from recsys_core.models.scoring import ranking_of
from recsys_core.models.two_stage.seasons import season_shares, seasonal_tendency
from recsys_core.models.two_stage.shortening import cut_short, step_back
from recsys_core.models.two_stage.sieve import CONTENDERS
from recsys_core.models.two_stage.training_set import training_set_for
from recsys_core.models.two_stage.walks import moves_in, regions_of, step_in, walks_in
from recsys_core.training.outcomes import measure
from tests import planted

SOURCES = ("item-knn", "rp3beta", "ease", "popular")
DEPTH = 10
EVENTS = planted.chain_events(sessions=900, items=80)


def imported(folder, events=EVENTS, **options):
    workspace = Workspace(folder / "workspace")
    workspace.import_data(events=events, repeats="allow", **options)
    return TrainingData.load(workspace.reader), load_test_cases(workspace.reader)


def fitted(data, **config):
    settings = {"depth": DEPTH, "rounds": 20, "steps_back": 3} | config
    model = build_model("two-stage", data.vocabulary, config=settings)
    model.bases = {name: build_model(name, data.vocabulary) for name in SOURCES}
    for base in model.bases.values():
        base.fit(data)
    model.fit(data)
    return model


def shown(exhibits, title):
    return next(each for each in exhibits if each.title == title)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("ranker"))


@pytest.fixture(scope="module")
def data(split):
    return split[0]


@pytest.fixture(scope="module")
def cases(split):
    return split[1]


@pytest.fixture(scope="module", params=["lightgbm", "xgboost"])
def model(request, data):
    return fitted(data, booster=request.param)


def test_it_finds_the_order_that_its_sources_cannot_see(model, cases):
    best_source = max(measure(base, cases, 10)["mrr"].mean() for base in model.bases.values())
    assert measure(model, cases, 10)["mrr"].mean() > max(0.7, best_source + 0.2)
    assert shown(model.exhibits(), "Feature importance").table["share"].sum() == pytest.approx(1)


def test_candidates_are_the_union_of_the_sources_and_come_first(model, cases):
    proposed = cases.item_counts().toarray() > 0
    for base in model.bases.values():
        scores = base.score(cases)
        proposed |= scores > np.sort(scores)[:, -DEPTH - 1, None]
    pairs = model.stage.table(cases).pairs
    is_candidate = np.zeros_like(proposed)
    is_candidate[pairs.owners, pairs.items] = True
    assert is_candidate[proposed].all() and is_candidate.mean() < 0.5
    scores = model.score(cases)
    lowest = np.where(is_candidate, scores, np.inf).min(axis=1)
    assert (lowest > np.where(is_candidate, -np.inf, scores).max(axis=1)).all()

    everything = model.score_items(cases, np.arange(scores.shape[1]))
    assert_allclose(everything[is_candidate], scores[is_candidate], atol=1e-4)
    assert np.ptp(everything[~is_candidate] - scores[~is_candidate]) > 0.1


def test_the_sieves_contenders_come_first_and_lists_need_no_dense_scores(data, cases):
    model, everything = fitted(data, depth=CONTENDERS, rounds=2, steps_back=0), np.arange(80)
    scores = model.score(cases)
    order = np.argsort(-scores)
    ranked = np.take_along_axis(scores, order, axis=1)
    is_exact = np.isclose(
        np.take_along_axis(model.score_items(cases, everything), order, axis=1), ranked, atol=1e-4
    )
    assert is_exact[:, :CONTENDERS].all() and is_exact[:, CONTENDERS:].mean() < 0.05
    (dropped, *_) = model.own_explanation(cases.take([0]), order[0, CONTENDERS])
    assert f"not among the {CONTENDERS}" in dropped.text

    direct, plain = ranking_of(model, cases), Ranking.of(cases, scores)
    assert_array_equal(direct.best(CONTENDERS)[1], ranked[:, :CONTENDERS].ravel())
    assert_array_equal(direct.top(80).values, plain.top(80).values)


def test_the_cases_that_it_learns_from_are_bounded(data, monkeypatch):
    monkeypatch.setattr("recsys_core.models.two_stage.first_stage.MAX_CASES_AT_ONCE", 20)
    monkeypatch.setattr("recsys_core.models.two_stage.training_set.SIEVE_VALUES", 1)
    model = fitted(data, most_values=1)
    learned = training_set_for(data, model.bases, model.config, model.seed)
    assert set(learned.case_numbers) <= set(data.validation.number[-20:])


def test_tree_shap_adds_up_to_the_score_of_any_item(model, cases):
    case = cases.take([0])
    order = np.argsort(model.score(case)[0])
    averages = []
    for item, says in ((order[-1], "sources proposed"), (order[0], "No source proposed")):
        exhibits = model.own_explanation(case, item)
        assert says in shown(exhibits, "Where it came from").text
        effects = shown(exhibits, "What the ranker weighed")
        averages.append(model.score_items(case, np.array([item])) - effects.table["effect"].sum())
        assert f"{averages[-1].item():.2f}" in effects.text
    assert_allclose(*averages, atol=1e-3)


def test_it_is_stored_as_text_and_arrays(model, cases, tmp_path):
    model.save(tmp_path)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} <= {".txt", ".json", ".npy", ".npz"}
    loaded = build_model("two-stage", cases.vocabulary, config=model.config.model_dump())
    loaded.load(tmp_path)
    assert_allclose(loaded.score(cases), model.score(cases), atol=1e-5)


def test_recall_is_that_of_a_source_fitted_before_validation(data):
    source = build_model("rp3beta", data.vocabulary)
    source.fit(data.earlier())
    recall = shown(fitted(data).exhibits(), "Candidate recall").table.set_index("source")["recall"]
    assert recall["rp3beta"] == pytest.approx(measure(source, data.validation, DEPTH)["hr"].mean())
    assert recall["all together"] == recall.max()


def relabelled(sessions):
    """The log with another last item in each of these sessions."""
    is_last = ~EVENTS["session_id"].duplicated(keep="last")
    chosen = is_last & EVENTS["session_id"].str[1:].astype(int).isin(sessions)
    return EVENTS.assign(item_id=EVENTS["item_id"].mask(chosen, "i7"))


def features(data, test_cases):
    """Of the validation cases, as the ranker learns from them; and of the test cases."""
    model = fitted(data, rounds=2, steps_back=0)
    earlier = training_set_for(data, model.bases, model.config, model.seed).stage
    return earlier.table(data.validation).values, model.stage.table(test_cases).values


def test_no_feature_sees_its_labels_period(data, cases, tmp_path):
    """No user has two sessions in one period here, so no label is part of another's past."""
    learned, served = features(data, cases)
    first_test = len(data.cases)
    other_test = imported(tmp_path / "test", relabelled(range(first_test, 900)))
    assert set(other_test[1].targets.values) == {*other_test[1].vocabulary.items.codes(["i7"])}
    for found, expected in zip(features(*other_test), (learned, served), strict=True):
        assert_array_equal(found, expected)

    other_validation = relabelled(range(len(data.train), first_test))
    learned_again, served_again = features(*imported(tmp_path / "validation", other_validation))
    assert_array_equal(learned_again, learned)
    assert not np.array_equal(served_again, served, equal_nan=True), "the refit does see them"


def test_a_source_that_cannot_be_refitted_is_left_out_and_named(data, monkeypatch):
    fit = Ease.fit

    def only_on_all(self, given):
        if len(given.cases) < len(data.cases):
            raise ModelError("It needs too much memory.")
        fit(self, given)

    monkeypatch.setattr(Ease, "fit", only_on_all)
    model = fitted(data, depth=DEPTH + 1)
    assert "ease" not in model.stage.sources
    assert "ease was left out: It needs" in shown(model.exhibits(), "Candidate recall").text


def test_with_too_few_cases_the_sources_that_found_targets_decide(data, cases, monkeypatch):
    monkeypatch.setattr("recsys_core.models.two_stage.model.MIN_LISTS", 10**6)
    model = fitted(data)
    assert shown(model.exhibits(), "No ranker was learned")
    trust = dict(zip(model.stage.sources, model.trust, strict=True))
    assert trust["rp3beta"] > 3 * trust["popular"]
    assert measure(model, cases, 10)["hr"].mean() > 0.7


def test_baskets(tmp_path):
    """Each shopper keeps buying from six items of their own."""
    rng = np.random.default_rng(0)
    usual = [rng.choice(80, 6, replace=False) for _ in range(60)]
    rows = [
        (f"u{user}", f"i{item}", planted.START + pd.Timedelta(days=7 * week, minutes=user))
        for week in range(12)
        for user in range(60)
        for item in rng.choice(usual[user], 3, replace=False)
    ]
    data, cases = imported(tmp_path, pd.DataFrame(rows, columns=["user_id", "item_id", "time"]))
    assert data.vocabulary.task == "next-basket"
    assert measure(fitted(data), cases, 6)["recall"].mean() > 0.95


def test_shortened_cases(cases):
    earlier, items = step_back(cases), cases.events.item
    assert [*items[earlier.history[3]], *earlier.targets[3]] == [*items[cases.history[3]]]
    cut = cut_short(cases, 0.5, np.random.default_rng(0))
    kept = cut.history.lengths / cases.history.lengths
    assert 0.5 <= kept.min() < 0.7 and kept.max() == 1
    assert_array_equal(cut.history[3], cases.history[3][: len(cut.history[3])])


def test_seasonal_tendency_is_one_minus_the_entropy():
    days = {
        0: ["2020-12-01", "2021-01-15", "2021-02-28"],
        1: ["2021-02-28", "2021-03-01", "2021-06-01", "2021-11-30"],
        2: ["2021-05-31", "2021-09-01", "2021-10-01"],
    }
    items = np.repeat([*days], [len(each) for each in days.values()])
    seconds = np.concatenate([*days.values()]).astype("datetime64[s]").astype(float)
    shares = season_shares(items, seconds, 4)
    assert_allclose(shares[2], [0, 1 / 3, 0, 2 / 3])
    assert_allclose(seasonal_tendency(shares), [1, 0, 1 - entropy([1, 2], base=4), -1], atol=1e-6)


def test_walks_equal_the_powers_of_a_table_of_pairs(data):
    runs, (near, moves) = data.sequences, np.zeros((2, 80, 80))
    for items in (runs.events.item[runs.history[at]] for at in range(len(runs))):
        for (i, first), (j, second) in combinations(enumerate(items), 2):
            near[first, second] += (first != second and j - i <= 10) / (j - i) ** 0.7
            moves[first, second] += first != second and j - i == 1
    step = (near + near.T) / (near + near.T).sum(axis=1, keepdims=True)
    walks = {name: matrix.toarray() for name, matrix in walks_in(runs, step_in(runs)).items()}
    assert_allclose(walks["one step to the history"], step.T, atol=1e-6)
    assert_allclose(walks["two steps from the history"], step @ step, atol=1e-6)
    found = moves_in(runs)["comes right before the last item"].toarray()
    assert_allclose(found, (moves / (moves.sum(axis=0) + 1)).T, atol=1e-6)

    vectors, exact = regions_of(step_in(runs))["neighbourhood"], step @ step
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    assert np.corrcoef((vectors @ vectors.T).ravel(), (exact @ exact.T).ravel())[0, 1] > 0.8
