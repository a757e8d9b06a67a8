"""Which words of a call's sentences mattered."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.cases.ragged import Ragged
from recsys_core.explain.target import Target

MAX_WORDS = 60  # of one sentence


def word_effects(target: Target, positions: Sequence[int]) -> pd.DataFrame:
    """The fall in score when one word is left out: `position`, `index`, `word` and `value`."""
    events = target.case.events
    sentences = {position: events.text[position].split() for position in positions}
    rows = [
        (position, index, word, " ".join(words[:index] + words[index + 1 :]))
        for position, words in sentences.items()
        if len(words) > 1
        for index, word in enumerate(words[:MAX_WORDS])
    ]
    if not rows:
        return pd.DataFrame({name: np.empty(0) for name in ("position", "index", "word", "value")})
    table = pd.DataFrame(rows, columns=["position", "index", "word", "text"])
    at = table["position"].to_numpy(int)
    shortened = replace(events.take(at), text=table.pop("text").to_numpy(object))
    histories = np.tile(np.arange(len(events)), (len(at), 1))
    histories[np.arange(len(at)), at] = len(events) + np.arange(len(at))
    edited = target.case.with_history(Ragged.from_lists(list(histories)))
    scores = target(replace(edited, events=events.followed_by(shortened)))
    table["value"] = target.without_noise(target.value - scores)
    # A model with stored vectors cannot read a shortened sentence, and then all words look alike.
    by_sentence = table.groupby("position")["value"]
    differ = by_sentence.transform("max") - by_sentence.transform("min") > target.noise
    return table[differ].reset_index(drop=True)
