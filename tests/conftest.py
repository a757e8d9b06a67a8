"""Fixtures for all tests. Workspaces are real ones, built once per run."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from recsys_core import Workspace
from recsys_core.api.demo import import_demo
from tests import planted

pytest_plugins = ["tests.browser"]
SLOWEST = ("tests/walk", "tests/test_install", "tests/models/test_contract", "tests/app")


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """A folder that all workers of one run share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_settings(run_folder):
    """Keep the record of which Python models were added out of the real user's settings."""
    os.environ["XDG_CONFIG_HOME"] = str(run_folder / "settings")


@pytest.fixture(scope="module", autouse=True)
def own_main_module():
    """Streamlit leaves its script as `__main__`, which a process spawned later would run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main


@pytest.fixture(scope="session")
def built_once(run_folder):
    """`built_once(name, build)`: a workspace that `build(workspace)` fills, once per run."""

    def get(name, build):
        workspace = Workspace(run_folder / name)
        with FileLock(run_folder / f"{name}.lock"):
            if not workspace.exists():
                build(workspace)
        return workspace

    return get


def own_copy(workspace, tmp_path_factory):
    """So that what one module trains or saves does not reach the next."""
    folder = tmp_path_factory.mktemp("copy") / workspace.folder.name
    return Workspace(shutil.copytree(workspace.folder, folder))


@pytest.fixture(scope="module")
def insurer(built_once, tmp_path_factory):
    """The demo insurer with 600 customers (next-purchase, calls, profiles) and the quick models."""

    def build(workspace):
        import_demo(workspace, users=600)
        planted.fit(workspace, "popular", "random", "item-knn", "sknn")

    with own_copy(built_once("insurer", build), tmp_path_factory) as workspace:
        yield workspace


@pytest.fixture(scope="module")
def shop(built_once, tmp_path_factory):
    """A next-item log of 40 items, in which item n tends to follow n - 1, and the quick models."""

    def build(workspace):
        workspace.import_data(events=planted.chain_events(), repeats="allow")
        planted.fit(workspace, "popular", "random", "item-knn", "sknn")

    with own_copy(built_once("shop", build), tmp_path_factory) as workspace:
        yield workspace


@pytest.fixture
def reclens():
    """Runs the command. `.json` on the result is its parsed output, given `--json`."""

    def run(*arguments, code=0):
        command = [sys.executable, "-m", "recsys_core.cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=240)
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        result.json = json.loads(result.stdout) if "--json" in arguments and not code else None
        return result

    return run
