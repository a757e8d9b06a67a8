import shutil

import pytest

from recsys_core import Workspace
from recsys_core.cases.splits import TEST, VALIDATION
from recsys_core.training import tuning
from recsys_core.training.fitting import Fit, run_fit, training_data
from recsys_core.training.host import Host
from recsys_core.training.refitting import Refitter


@pytest.fixture
def copy(shop, tmp_path):
    def make(name):
        shutil.copytree(shop.folder, tmp_path / name)
        return Workspace(tmp_path / name)

    return make


@pytest.fixture
def tried(monkeypatch):
    """The settings of every fit that tuning makes."""
    settings, fit = [], Refitter.fit

    def recording(self, spec, config):
        settings.append(config)
        return fit(self, spec, config)

    monkeypatch.setattr(Refitter, "fit", recording)
    return settings


def tune(workspace, trials, model="sknn", **options):
    data = training_data(workspace.reader)
    return tuning.tune(Host(workspace.store), model, data, trials=trials, seed=0, **options)


def test_a_resumed_search_repeats_no_trial_and_ends_like_an_unbroken_one(copy, tried):
    unbroken, resumed = copy("a"), copy("b")
    best = tune(unbroken, 7)
    tune(resumed, 3)
    assert tune(resumed, 7) == best
    assert tried[7:] == tried[:7]
    assert tried[0] == {} and len({str(each) for each in tried}) == 7


def test_the_stored_model_has_the_best_trials_settings(copy):
    workspace = copy("a")
    run_fit(workspace.folder, Fit("sknn", trials=6))
    (exhibit,) = workspace.tuning_trials("sknn")
    scores = exhibit.table["validation NDCG@10"]
    assert scores.idxmax() > 0, "a search beats the defaults here"
    best = exhibit.table.loc[scores.idxmax()]
    config = workspace.model_card("sknn").entry.config
    assert (config["neighbours"], config["decay"]) == pytest.approx((best.neighbours, best.decay))


def test_trials_learn_before_the_validation_period_and_are_judged_in_it(copy, monkeypatch):
    workspace, seen, measure = copy("a"), [], tuning.measure

    def recording(model, cases, k):
        seen.append((model.votes.shape[0], set(cases.number)))
        return measure(model, cases, k)

    monkeypatch.setattr(tuning, "measure", recording)
    tune(workspace, 1)
    periods = workspace.reader.frame("SELECT case_no, period FROM cases").groupby("period").case_no
    assert seen == [(workspace.summary().train_cases, set(periods.get_group(VALIDATION)))]
    assert len(periods.get_group(TEST))


def test_fixed_settings_hold_and_a_model_without_settings_needs_no_trial(copy, tried):
    workspace = copy("a")
    assert "decay" not in tune(workspace, 3, fixed={"decay": 0.5})
    assert tune(workspace, 3, "popular") == {}
    assert [each["decay"] for each in tried] == [0.5] * 3
