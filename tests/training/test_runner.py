import pytest

from recsys_core import Workspace
from recsys_core.errors import MEMORY_VARIABLE, InputError
from recsys_core.training.durations import forecast_seconds, train_seconds
from recsys_core.training.fitting import Fit, training_data
from recsys_core.training.forecasts import Overlap, expected_seconds
from recsys_core.training.planning import chosen_models
from tests import planted


def states(workspace):
    return workspace.models().set_index("model")


def test_a_failure_is_kept_with_its_cause_and_stops_nothing(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.import_data(events=planted.chain_events(sessions=60))
    workspace.train(["sknn", "popular", "random"], configs={"sknn": {"neighbors": 5}})
    assert states(workspace).loc[["sknn", "popular"], "state"].tolist() == ["failed", "ready"]
    assert "neighbors" in states(workspace).loc["sknn", "reason"]
    assert not workspace.activities()
    log = workspace.job_log("sknn")
    assert log.count("Traceback") >= 1 and "in fit_model" in log and "neighbors" in log
    assert workspace.job_log("popular").endswith("Finished.\n")
    assert workspace.train(["sknn", "popular"])["model"].tolist() == ["sknn"], "a rerun resumes"


def test_models_of_other_data_are_not_ready(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.import_data(events=planted.chain_events(sessions=60))
    planted.fit(workspace, "popular")
    workspace.import_data(events=planted.chain_events(sessions=70), replace=True)
    assert workspace.evaluate().empty
    assert "other data" in states(workspace).loc["popular", "reason"]


def test_a_misspelt_model_is_refused_before_any_fit(shop):
    with pytest.raises(InputError, match="Did you mean 'gru4rec'"):
        shop.train(["popular", "gru4rek"])
    with pytest.raises(InputError, match="names no model"):
        shop.train([])


def test_the_default_set_leaves_networks_out_of_a_huge_log(shop):
    manifest = shop.reader.manifest
    summary = manifest.data.summary.model_copy(update={"events": 10**7, "items": 10**5})
    huge = manifest.model_copy(
        update={"data": manifest.data.model_copy(update={"summary": summary})}
    )
    assert "gru4rec" in chosen_models(manifest, None)
    assert chosen_models(huge, None) == ["popular", "random", "item-knn", "sknn"]
    assert chosen_models(huge, ["gru4rec"]) == ["gru4rec"]


def test_settings_outlast_every_refit_until_the_defaults_are_asked_for(tmp_path, reclens):
    def neighbours():
        return workspace.model_card("sknn").entry.config["neighbours"]

    def change_entry(**changes):
        with workspace.store.update() as manifest:
            manifest.models["sknn"] = manifest.models["sknn"].model_copy(update=changes)

    workspace = Workspace(tmp_path)
    workspace.import_data(events=planted.chain_events(sessions=60))
    planted.fit(workspace, "sknn")
    default = neighbours()
    workspace.train("sknn", configs={"sknn": {"neighbours": 7}})
    workspace.train("sknn", again=True)
    assert neighbours() == 7 != default
    workspace.train("sknn", seed=1, configs={"sknn": {"decay": 0.5}})
    assert neighbours() == 7

    change_entry(part=None, evaluations=[])
    assert states(workspace).loc["sknn", "state"] == "untrained"
    workspace.train("sknn", configs={"sknn": {"neighbours": "a typo"}})
    assert states(workspace).loc["sknn", "state"] == "failed"
    change_entry(data_fingerprint="other")
    workspace.train("sknn")
    assert neighbours() == 7

    reclens("train", tmp_path, "--models", "sknn", "--defaults")
    assert neighbours() == default


def test_a_forecast_follows_the_last_fit_with_the_same_settings(shop):
    reader = shop.reader
    entry, guess = reader.model("item-knn"), forecast_seconds(reader, "item-knn", {})
    assert train_seconds(reader, Fit("item-knn", config=entry.settings)) == entry.seconds
    assert train_seconds(reader, Fit("item-knn", config={"neighbours": 3}, trials=4)) == 5 * guess
    brief, usual = (train_seconds(reader, Fit("sasrec", config=c)) for c in ({"epochs": 1}, {}))
    assert guess < brief < usual


def test_a_forecast_follows_the_speed_of_this_machine(shop, monkeypatch):
    reader = shop.reader
    models, ready = reader.manifest.models, reader.model("item-knn")

    def by_rates(name):
        return expected_seconds(name, reader.summary, overlap=Overlap.of(reader))

    def took(name, times, origin="built-in"):
        changes = {"spec": name, "origin": origin, "seconds": times * by_rates(name)}
        monkeypatch.setitem(models, name, ready.model_copy(update=changes))

    for name in list(models):
        monkeypatch.delitem(models, name)
    took("mine", 1000, "python")
    assert train_seconds(reader, Fit("sasrec")) == pytest.approx(by_rates("sasrec"))

    for name, times in {"popular": 3, "item-knn": 3, "sknn": 3, "svd": 50}.items():
        took(name, times)
    assert train_seconds(reader, Fit("sasrec")) == pytest.approx(3 * by_rates("sasrec"))


def test_a_forecast_knows_how_many_items_two_sessions_share(shop):
    met = training_data(shop.reader).sessions.item_counts().sign()
    assert Overlap.of(shop.reader).items == pytest.approx((met @ met.T).mean(), rel=0.5)


@pytest.mark.parametrize(("cap", "workers"), [("2GB", 1), ("3GB", 2)])
def test_no_more_fits_run_at_once_than_memory_holds(shop, cap, workers, monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, cap)
    monkeypatch.setattr("recsys_core.jobs.job.cpu_count", lambda: 8)
    monkeypatch.setattr("recsys_core.training.runner._train", lambda *_: None)
    run = shop.start_training(["svd", "ease", "rp3beta"], again=True)
    assert run.wait(timeout=60) and run.workers == workers
    run.stop()
