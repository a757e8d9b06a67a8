import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recsys_core.cases.ordering import order_by


@pytest.mark.parametrize("count", [0, 1, 2, 300, 5000])
def test_the_order_equals_lexsort(count, monkeypatch):
    for module in ("columns", "ordering"):
        monkeypatch.setattr(f"recsys_core.cases.{module}.BLOCK_ROWS", 2048)
    rng = np.random.default_rng(count)
    kinds = [
        rng.integers(-1, 5, count).astype(np.int32),
        rng.choice(rng.integers(-(2**62), 2**62, 7), count),
        rng.choice([-np.inf, -0.5, 0.0, 2.5], count),
        rng.random(count) < 0.5,
        np.sort(rng.integers(9, size=count)),
        np.zeros(count, np.int8),
        rng.integers(2**40, size=count) * 1000 + (np.arange(count) == 4000),
        np.broadcast_to(3, count),
    ]
    for _ in range(40):
        keys = [kinds[at] for at in rng.permutation(len(kinds))[: rng.integers(1, 7)]]
        assert_array_equal(order_by(*keys), np.lexsort(keys[::-1]))
