import pytest

from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.models.registry import build_model
from tests.social import import_network


@pytest.fixture(scope="session")
def social(built_once):
    return built_once("social", import_network)


@pytest.fixture(scope="session")
def fit():
    """`fit(workspace, name, **config)`: a fitted model that is not stored, and the test cases."""

    def run(workspace, name, seed=0, **config):
        data = TrainingData.load(workspace.reader)
        model = build_model(name, data.vocabulary, seed=seed, config=config)
        model.fit(data)
        return model, load_test_cases(workspace.reader)

    return run
