import pytest

from tests.models.multimodal.needs import import_needs


@pytest.fixture(scope="session")
def needs(built_once):
    return built_once("needs", import_needs)
