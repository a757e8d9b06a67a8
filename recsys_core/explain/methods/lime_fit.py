"""LIME (Ribeiro et al., 2016), from the `lime` library, on keep-or-delete bits."""

import numpy as np
from lime.lime_base import LimeBase
from sklearn import config_context

from recsys_core.cases.ragged import Array
from recsys_core.explain.attribution import Attribution
from recsys_core.explain.masks import spread_masks
from recsys_core.explain.probe import Probe

# The library's settings for text, where it deletes words as we delete events.
KERNEL_WIDTH, NEIGHBOURS = 0.25, 5000


def lime_weights(probe: Probe) -> Attribution:
    score = probe.score
    if score.size == 0:
        return Attribution(np.empty(0), score.full, is_exact=True)
    masks, shares = spread_masks(score)

    def kernel(distances: Array) -> Array:
        return np.asarray(NEIGHBOURS * shares * np.exp(-((distances / KERNEL_WIDTH) ** 2) / 2))

    cosine_distances = 1 - np.sqrt(masks.mean(axis=1))
    with config_context(assume_finite=True, skip_parameter_validation=True):  # for speed
        intercept, weights, _, _ = LimeBase(kernel, random_state=0).explain_instance_with_data(
            masks.astype(float), score(masks)[:, None], cosine_distances, 0, score.size, "none"
        )
    values = np.array([weight for _, weight in sorted(weights)])
    return Attribution(values, float(intercept), score.is_exhaustive)
