"""Wrapping a Keras model. It keeps its files beside this one.

reclens cases WS --out cases.csv --train-out train.csv
python keras_model.py train.csv
reclens add-model WS network --python keras_model.py:score --training-data-only
"""

import json
import sys
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pandas as pd

MODEL = Path(__file__).with_name("network.keras")
ITEMS = Path(__file__).with_name("network-items.json")
LENGTH = 3


def encode(histories: list[list[str]], known: list[str]) -> np.ndarray:
    """The latest known items as numbers from 1, after zeros for padding."""
    number = {item: at for at, item in enumerate(known, 1)}
    rows = [[number[item] for item in history if item in number] for history in histories]
    return keras.utils.pad_sequences(rows, maxlen=LENGTH)


def train(file: str) -> None:
    events = pd.read_csv(file, dtype=str, keep_default_na=False).query("item_id != ''")
    known = pd.Index(events["item_id"].unique())
    sessions = events.groupby("session_id")["item_id"].agg(list)
    pairs = [(items[:at], items[at]) for items in sessions for at in range(1, len(items))]
    histories, targets = zip(*pairs, strict=True)

    keras.utils.set_random_seed(0)
    layers = [keras.layers.Embedding(len(known) + 1, 16), keras.layers.Flatten()]
    model = keras.Sequential([keras.Input((LENGTH,)), *layers, keras.layers.Dense(len(known))])
    model.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(True))
    inputs = encode(list(histories), list(known))
    model.fit(inputs, known.get_indexer(targets), batch_size=256, epochs=10, verbose=0)
    model.save(MODEL)
    ITEMS.write_text(json.dumps(list(known)))


@cache
def load() -> tuple[keras.Model, list[str]]:
    return keras.saving.load_model(MODEL, compile=False), json.loads(ITEMS.read_text())


def score(histories: list[list[str]], items: list[str]) -> pd.DataFrame:
    """Logits, which explain better than probabilities. `predict` would add 50 ms to each call."""
    model, known = load()
    return pd.DataFrame(model.predict_on_batch(encode(histories, known)), columns=known)


if __name__ == "__main__":
    train(sys.argv[1])
