"""Kernel SHAP (Lundberg and Lee, 2017). An absent unit is deleted."""

from functools import lru_cache
from threading import Lock

import numpy as np
from scipy.special import comb

from recsys_core.arrays import Array
from recsys_core.explain.attribution import Attribution
from recsys_core.explain.masks import all_masks, spread_masks
from recsys_core.explain.probe import Probe

_GLOBAL_RANDOMNESS = Lock()


def shapley_values(probe: Probe) -> Attribution:
    return _from_baseline(probe, probe.score.empty)


def _from_baseline(probe: Probe, baseline: float) -> Attribution:
    """By weighted least squares. The last unit gets what the others leave of the whole rise."""
    score, matters = probe.score, probe.matters
    rise = score.full - baseline
    values = rise * matters
    if matters.sum() < 2:
        return Attribution(values, baseline, score.is_exhaustive)
    size = score.size
    masks, weights = _every(size) if score.is_exhaustive else _sampled(size, score.samples)
    kept = masks[:, matters].astype(float)
    others, last = kept[:, :-1] - kept[:, -1:], kept[:, -1]
    weighted = others.T * weights * score.allows(masks)
    fit = np.linalg.lstsq(weighted @ others, weighted @ (score(masks) - baseline - rise * last))[0]
    values[matters] = [*fit, rise - fit.sum()]
    return Attribution(values, baseline, score.is_exhaustive)


def rebased_shapley_values(probe: Probe) -> Attribution:
    """The Shapley values once the empty history has the score from which they predict best.

    For many a model any one event gives most of the score, and SHAP shares that jump out as if
    deleting an event took a share of it back. An additive model has no jump, and keeps its values.
    """
    score, matters, plain = probe.score, probe.matters, probe.attribute("shap")
    if matters.sum() < 2:
        return plain
    masks, weights = spread_masks(score)
    gone = 1 - masks[:, matters].mean(axis=1)
    weights = weights * gone * (gone < 1)
    scores = score(masks)
    jump = weights @ (scores - plain.predict(masks, score.full)) / (weights @ gone)
    baseline = float(np.clip(plain.baseline + jump, scores.min(), scores.max()))
    if not score.is_complete:  # the jump is then also most of the values' noise
        return _from_baseline(probe, baseline)
    shares = matters * (baseline - plain.baseline) / matters.sum()
    return Attribution(plain.values - shares, baseline, is_exact=True)


def _every(size: int) -> tuple[Array, Array]:
    """All masks but the full and the empty one, with the Shapley kernel's weights."""
    masks = all_masks(size)[1:-1]
    kept = masks.sum(axis=1)
    return masks, 1 / (comb(size, kept) * kept * (size - kept))


@lru_cache(maxsize=64)
def _sampled(size: int, samples: int) -> tuple[Array, Array]:
    """The masks that the `shap` library draws, and their weights. That needs no model."""
    from shap import KernelExplainer  # over a second, which a short history is spared

    class Sampler(KernelExplainer):  # type: ignore[misc]
        def addsample(self, instance: Array, mask: Array, weight: float) -> None:
            """The mask is all that we need, not a row of data made from it."""
            at = self.nsamplesAdded
            self.maskMatrix[at], self.kernelWeights[at] = mask, weight
            self.nsamplesAdded += 1

    sampler = Sampler(lambda rows: np.zeros(len(rows)), np.zeros((1, size)))
    with _GLOBAL_RANDOMNESS:  # the library draws from NumPy's global generator, the caller's too
        state = np.random.get_state()
        np.random.seed(0)
        try:
            sampler.shap_values(np.ones(size), nsamples=samples, l1_reg=False)
        finally:
            np.random.set_state(state)
    return sampler.maskMatrix > 0, sampler.kernelWeights
