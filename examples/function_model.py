"""The smallest model: recommend what the person looked at, the latest first.

reclens add-model WS latest --python examples/function_model.py:score --training-data-only
"""

import numpy as np


def score(histories: list[list[str]], items: list[str]) -> np.ndarray:
    column = {item: at for at, item in enumerate(items)}
    scores = np.zeros((len(histories), len(items)))
    for row, history in enumerate(histories):
        for age, item in enumerate(reversed(history)):
            scores[row, column[item]] += 0.8**age
    return scores
