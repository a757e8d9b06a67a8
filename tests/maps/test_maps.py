import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import cosine_similarity

from recsys_core import Who, Workspace
from recsys_core.api.mapping import default_map_model
from recsys_core.cases.loading import load_cases, load_test_cases
from recsys_core.errors import InputError
from recsys_core.maps.stored import MapChoice
from recsys_core.training.fitting import Fit, run_fit
from recsys_core.training.model_cache import model_cache_of
from recsys_core.worker.mapping import make_and_store_map
from tests.planted import chain_events, fit

CHOICE = MapChoice("latent-feature")


def test_inputs_are_visits_and_the_learned_points_are_cases(mapped):
    made = mapped.map()
    inputs, learned = (made.points[made.points["space"] == s] for s in ("inputs", "learned"))
    assert made.choice == CHOICE
    assert inputs["modality"].value_counts().to_dict() == {"web session": 80, "call": 80}
    assert set(learned["modality"].value_counts()) == {40} and learned["number"].is_unique
    calls = inputs[inputs["modality"] == "call"]
    assert calls["words"].str.startswith("“Good morning.”\n“").all()
    assert made.facts.spaces[0].mixing < 0.2


@pytest.mark.parametrize("number", [500, 1], ids=["on the map", "a training case"])
def test_neighbours_are_the_nearest_by_the_models_own_vectors(mapped, number):
    model, reader = model_cache_of(mapped.folder).model(CHOICE.model), mapped.reader
    cases = load_test_cases(reader)
    cosines = cosine_similarity(model.embed(load_cases(reader, [number])), model.embed(cases))[0]
    near = mapped.map_neighbours(CHOICE, Who(case=number))
    assert number not in set(near["number"])
    assert_allclose(
        near["similarity"], np.sort(cosines[cases.number != number])[:-11:-1], atol=1e-4
    )


def test_hit_or_miss_agrees_with_the_leaderboard(mapped):
    share = (mapped.map_colours(CHOICE, 1)["outcome"] == "hit").mean()
    assert share == pytest.approx(mapped.evaluate(1).set_index("model").loc[CHOICE.model, "hr"])


def test_a_cohort_is_described_by_what_was_planted_and_a_random_one_by_nothing(mapped):
    facts = mapped.map_colours(CHOICE)
    callers = facts.query("chosen == 'Boat insurance' and modality != 'web only'").index
    described = mapped.describe_cases(CHOICE, list(callers))
    traits = described.traits.set_index("trait")
    assert (
        traits.index[0] == "chose Boat insurance" and "(50% or more, against" in described.sentence
    )
    assert traits.loc["a call says “yacht”", "outside"] == 0
    drawn = np.random.default_rng(0).choice(facts.index, 30, replace=False)
    for numbers in (drawn, facts.index, facts.index[:1]):
        assert mapped.describe_cases(CHOICE, list(numbers)).traits.empty


def test_attributes_colour_by_the_audits_bands(insurer, tmp_path):
    workspace = Workspace(shutil.copytree(insurer.folder, tmp_path / "copy"))
    choice = MapChoice("popular")
    make_and_store_map(model_cache_of(workspace.folder), choice, False, 40)
    facts = workspace.stored_map(choice).facts
    assert (facts.shown, facts.total) == (40, workspace.summary().test_cases)
    workspace.save_bands("age", [50])
    for number, band in workspace.map_colours(choice)["age"].head(10).items():
        age = workspace.case(Who(case=number)).profile["age"]
        assert band == ("unknown" if age is None else "50+" if age >= 50 else "under 50")
    run_fit(workspace.folder, Fit("popular"))
    assert workspace.stored_map(choice) is None, "a map does not outlive its model"


def test_the_command_makes_a_umap(shop, tmp_path, reclens):
    folder = shutil.copytree(shop.folder, tmp_path / "copy")
    asked = ["--model", "popular", "--method", "umap", "--points", 30, "--out", tmp_path / "m.csv"]
    result = reclens("map", folder, *asked, "--json")
    made = result.json
    assert "Warning" not in result.stderr
    assert (made["shown"], made["total"]) == (30, 60)
    assert made["spaces"][0]["trustworthiness"] > 0.7  # points placed at random get 0.5
    assert_allclose(pd.read_csv(tmp_path / "m.csv")["x"], [each["x"] for each in made["points"]])


@pytest.mark.parametrize("sessions", [10, 30])
def test_a_map_of_one_or_three_points_gives_a_message(tmp_path, sessions):
    workspace = Workspace(tmp_path)
    workspace.import_data(events=chain_events(sessions))
    fit(workspace, "popular")
    with pytest.raises(InputError, match=f"at least 5 test cases.* has {sessions // 10}"):
        workspace.map()


def test_logged_lists_without_histories_give_a_message(tmp_path):
    rows = pd.DataFrame({"user_id": list("abcdefgh"), "item_id": "x"})
    workspace = Workspace(tmp_path)
    workspace.import_data(recommendations=rows.assign(rank=1), outcomes=rows)
    with pytest.raises(InputError, match="by their histories"):
        workspace.map()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"method": "pca"}, "`method=` is tsne or umap"),
        ({"points": 10**6}, "`points=` lies between"),
        ({"model": "popular", "items": True}, "These do: latent-feature"),
        ({"items": True}, "at least 5 items"),
        ({"model": "absent"}, "No model named"),
    ],
)
def test_a_bad_request_is_refused_at_once(mapped, asked, message):
    with pytest.raises(InputError, match=message):
        mapped.map(**asked)


def test_without_embeddings_the_default_map_is_the_best_models(tmp_path):
    workspace = Workspace(tmp_path / "ws")
    workspace.import_data(events=chain_events(sessions=200))
    fit(workspace, "random", "item-knn")
    assert default_map_model(workspace) == "item-knn"


def test_items_of_one_name_are_told_apart(tmp_path):
    log = chain_events(sessions=200, items=6)
    items = pd.DataFrame(
        {"item_id": [f"i{n}" for n in range(6)], "name": ["Boot", "Boot", *"CDEF"]}
    )
    workspace, choice = Workspace(tmp_path), MapChoice("popular")
    workspace.import_data(events=log, items=items, repeats="allow", test_share=0.5)
    fit(workspace, "popular")
    make_and_store_map(model_cache_of(workspace.folder), choice, False, 100)
    chosen = workspace.map_colours(choice)["chosen"]
    assert set(chosen) == {"Boot (i0)", "Boot (i1)", *"CDEF"}
    described = workspace.describe_cases(choice, list(chosen.index[chosen == "Boot (i1)"]))
    assert "chose Boot (i1)" in set(described.traits["trait"])
    cases = load_cases(workspace.reader, chosen.index.to_numpy())
    owners, rows = cases.history.flat()
    saw = owners[cases.vocabulary.items.decode(cases.events.item[rows]) == "i0"]
    described = workspace.describe_cases(choice, list(chosen.index[np.unique(saw)]))
    assert described.traits["trait"][0] == "history has Boot (i0)"
