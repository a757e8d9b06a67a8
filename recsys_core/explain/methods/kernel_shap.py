"""SHAP (Lundberg and Lee, 2017), from the `shap` library. An absent unit is deleted."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import numpy as np
import shap

from recsys_core.cases.ragged import Array
from recsys_core.explain.attribution import Attribution
from recsys_core.explain.probe import Probe
from recsys_core.explain.score import EditedScore

_GLOBAL_RANDOMNESS = Lock()


class _Explainer(shap.KernelExplainer):  # type: ignore[misc]
    def __init__(self, score: EditedScore) -> None:
        super().__init__(lambda rows: score(rows > 0), np.zeros((1, score.size)))
        self._score = score

    def solve(self, fraction_evaluated: float, dim: int) -> tuple[Array, Array]:
        self.kernelWeights *= self._score.allows(self.maskMatrix > 0)
        return super().solve(fraction_evaluated, dim)  # type: ignore[no-any-return]


def shapley_values(probe: Probe) -> Attribution:
    score = probe.score
    if score.size == 0:
        return Attribution(np.empty(0), score.full, is_exact=True)
    samples = 2**score.size if score.is_exhaustive else score.samples
    with _seeded():
        # By default the library would keep ten units, and give the others zero.
        values = _Explainer(score).shap_values(np.ones(score.size), nsamples=samples, l1_reg=False)
    return Attribution(np.asarray(values), score.empty, score.is_exhaustive)


@contextmanager
def _seeded() -> Iterator[None]:
    """The library draws from NumPy's global generator, which is the caller's too."""
    with _GLOBAL_RANDOMNESS:
        state = np.random.get_state()
        np.random.seed(0)
        try:
            yield
        finally:
            np.random.set_state(state)
