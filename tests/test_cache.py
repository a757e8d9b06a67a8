from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys_core import Workspace
from recsys_core.cache import Cache, size_of
from tests import planted

MB = 10**6


def test_the_least_recently_used_values_go_once_their_bytes_pass_the_limit():
    cache, computed = Cache(10 * MB), []

    def ask(key, size):
        return cache.get(key, lambda: computed.append(key) or np.zeros(size * MB, np.uint8))

    for key, size in [("a", 4), ("b", 4), ("a", 4), ("c", 4), ("a", 4), ("b", 4)]:
        ask(key, size)
    assert computed == ["a", "b", "c", "b"]
    assert len(ask("huge", 11)) == len(ask("huge", 11)) == 11 * MB
    ask("a", 4)
    assert computed[4:] == ["huge", "huge"], "it is not kept, and pushes nothing out"


def test_long_arrays_count_once_and_push_out_no_small_value():
    cache, shared = Cache(10 * MB), np.zeros(4 * MB, np.uint8)
    cache.get("finding", lambda: "kept")
    for key in "abc":
        cache.get(key, lambda key=key: (key, shared))
    assert [cache.get(key, lambda: "again")[0] for key in "abc"] == list("abc")
    for key in "def":
        cache.get(key, shared.copy)
    assert [cache.get(key, lambda: "again") for key in ("finding", "a")] == ["kept", "again"]


def test_threads_that_ask_at_once_share_one_value():
    cache, ready = Cache(), Barrier(4)

    def ask(_):
        ready.wait()
        return cache.get("key", lambda: np.sort(np.random.default_rng(0).random(MB)))

    with ThreadPoolExecutor(4) as threads:
        values = list(threads.map(ask, range(4)))
    assert all(value is values[0] for value in values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: SimpleNamespace(a=(one := np.zeros(MB // 2)), again=one, b={1: np.ones(MB // 2)}),
        lambda: pd.DataFrame({"x": np.zeros(MB)}),
        lambda: sparse.eye_array(MB // 2, format="csr"),
        lambda: np.array([f"{n:08000}" for n in range(1000)], dtype=object),
        lambda: [bytes(8000) for _ in range(1000)],
    ],
)
def test_a_size_counts_what_a_value_holds(make):
    assert size_of(make()) == pytest.approx(8 * MB, rel=0.02)


def test_a_result_is_worked_out_again_after_each_kind_of_change(tmp_path):
    workspace, log = Workspace(tmp_path), planted.chain_events(sessions=60)
    users = pd.DataFrame({"user_id": log["user_id"].unique()}).assign(age=lambda u: 20 + u.index)
    workspace.import_data(events=log, users=users)
    case = int(workspace.reader.rows("SELECT max(case_no) FROM cases")[0][0])
    changes = [
        lambda: planted.fit(workspace, "popular"),
        lambda: workspace.save_bands("age", [30]),
        lambda: workspace.save_bands("age", [35]),
        lambda: workspace.save_cohort("some", [case]),
        lambda: workspace.forget(users["user_id"][0]),
    ]
    for at, change in enumerate(changes):
        change()
        assert workspace.remember("result", lambda at=at: at) == at
        assert workspace.remember("result", lambda: "again") == at
