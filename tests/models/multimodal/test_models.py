"""The nine models, on a log where only calls tell the need."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from recsys_core import Workspace
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.multimodal.joint import modality_weights
from recsys_core.models.multimodal.relative import choose_anchors
from recsys_core.models.multimodal.specs import SPECS
from recsys_core.models.multimodal.words import keywords_of
from recsys_core.models.registry import build_model, find_spec
from recsys_core.training.outcomes import measure
from tests.models.multimodal.needs import import_needs, need_events

NAMES = [spec.name for spec in SPECS]


def fitter(data, **config):
    @cache
    def fitted(name):
        settings = {} if name == "late-fusion" else config
        model = build_model(name, data.vocabulary, config=settings)
        model.bases = {base: fitted(base) for base in find_spec(name).uses}
        model.fit(data)
        return model

    return fitted


@pytest.fixture(scope="module")
def data(needs):
    return TrainingData.load(needs.reader)


@pytest.fixture(scope="module")
def fitted(data):
    return fitter(data, epochs=8)


@pytest.fixture(scope="module")
def cases(needs):
    return load_test_cases(needs.reader)


def of_modality(cases, calls, web):
    on_phone = cases.where(cases.events.is_call).history.lengths
    return cases.take(((on_phone > 0) == calls) & ((on_phone < cases.history.lengths) == web))


def test_the_test_period_puts_needs_in_words_that_training_never_had(data, cases):
    def words(events):
        return {word for text in set(events.text) - {None} for word in keywords_of(text)}

    assert words(data.events) & words(cases.events) == {"good", "morning"}


@pytest.mark.parametrize("name", NAMES)
def test_every_model_but_web_session_finds_the_need_in_new_words(name, fitted, cases):
    for web in (False, True):
        hits = measure(fitted(name), of_modality(cases, True, web), 1)["hr"].mean()
        assert hits < 0.5 if name == "web-session" else hits > 0.8  # chance is 0.25
    assert measure(fitted(name), of_modality(cases, False, True), 1)["hr"].mean() < 0.5


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_modality_gives_a_defined_result(name, fitted, data):
    typed = [{"action": "view", "object": "Invoices"}, {"text": "Our labrador, a dog, is ill."}]
    events = Events.typed(data.vocabulary, typed)
    cases = Cases.of(events, Ragged.from_lists([[], [0], [1], [0, 1]]))
    model = fitted(name)
    scores = model.score(cases)
    assert np.isfinite(scores).all() and (np.ptp(scores, axis=1) > 0).all()
    assert_array_equal(
        model.falls_back(cases), [True, name == "conversation", name == "web-session", False]
    )
    if name != "web-session":
        assert data.vocabulary.items.names[scores[2].argmax()] == "pet"
    nothing = Cases.of(Events.typed(data.vocabulary, []), Ragged.empty(1))
    assert_allclose(model.score(nothing)[0], scores[0], atol=1e-4)


def test_fusion_averages_probabilities_and_leaves_one_modality_to_its_model(fitted, cases):
    both = of_modality(cases, True, True)
    mean = sum(expit(fitted(name).score(both)) for name in ("conversation", "web-session")) / 2
    assert_allclose(expit(fitted("late-fusion").score(both)), mean, atol=1e-5)
    for name in ("late-fusion", "knowledge-distillation"):
        for own, calls in (("conversation", True), ("web-session", False)):
            single = of_modality(cases, calls, not calls)
            assert_allclose(fitted(name).score(single), fitted(own).score(single), atol=1e-5)


def test_neutral_imputation_fills_in_the_tags_of_most_sessions(fitted, cases):
    model = fitted("neutral-imputation")
    visits = model.visits(of_modality(cases, True, False))
    _, grid, tags, _ = model.inputs(visits)(np.array([0]))
    # Every session has the action `view`, but any one page is in 7 of 16.
    view = cases.vocabulary.n_items + cases.vocabulary.terms["action"].codes(["view"])[0]
    assert grid.tolist() == [[0]] and tags.tolist() == [view]


def test_generative_imputation_makes_up_one_session_as_callers_have(fitted, cases):
    model = fitted("generative-imputation")
    visits = model.visits(of_modality(cases, True, False))
    made = model.impute(model.branches(visits), visits.calls.lengths > 0)
    assert (made.sessions.lengths == 1).all()


def test_a_visit_is_its_cosine_to_the_anchors_of_its_own_modality(fitted, data):
    model = fitted("relative-representation")
    visits = model.visits(data.cases)
    anchors = choose_anchors(data, visits, 125, model.seed)
    assert abs(len(anchors) - 125) <= 2 and not data.is_validation[anchors].any()
    cosines = model.represent(visits)
    paired = np.flatnonzero(visits.has_both[anchors])
    assert len(paired) > 100
    for own in (visits.calls, visits.sessions):
        assert_allclose(cosines[own.take(anchors[paired]).flat()[1], paired], 1, atol=1e-4)


def test_modality_weights_follow_the_shares(fitted, data):
    visits = fitted("latent-feature").visits(data.cases)
    weights = modality_weights(visits, np.ones(len(data.cases), dtype=bool))
    assert_allclose(weights[:3], [1, 2, 1.5])


def test_a_log_with_only_calls_still_trains_the_models_that_learn_from_both(tmp_path):
    events = need_events().query("not action == 'view'")
    reader = import_needs(Workspace(tmp_path), events).reader
    fitted, cases = fitter(TrainingData.load(reader), epochs=4), load_test_cases(reader)
    for name in ("knowledge-distillation", "generative-imputation", "relative-representation"):
        assert measure(fitted(name), cases, 1)["hr"].mean() > 0.7
