"""Wrapping a model of the `implicit` library. It keeps its files beside this one.

reclens cases WS --out cases.csv --train-out train.csv
python implicit_model.py train.csv
reclens add-model WS als --python implicit_model.py:score --training-data-only
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

MODEL = Path(__file__).with_name("als.npz")
ITEMS = Path(__file__).with_name("als-items.json")


def train(file: str) -> None:
    events = pd.read_csv(file, dtype=str, keep_default_na=False).query("item_id != ''")
    rows, _ = pd.factorize(events["session_id"])
    columns, items = pd.factorize(events["item_id"])
    model = AlternatingLeastSquares(factors=16, regularization=1.0, alpha=5.0, random_state=0)
    model.fit(sparse.csr_matrix((np.ones(len(events)), (rows, columns))), show_progress=False)
    model.save(MODEL)
    ITEMS.write_text(json.dumps(list(items)))


@cache
def load() -> tuple[AlternatingLeastSquares, pd.Index]:
    return AlternatingLeastSquares.load(MODEL), pd.Index(json.loads(ITEMS.read_text()))


def score(histories: list[list[str]], items: list[str]) -> pd.DataFrame:
    """A DataFrame's columns are matched to the items by id; an item with none gets no score."""
    model, known = load()
    seen = sparse.lil_matrix((len(histories), len(known)), dtype=np.float32)
    for row, history in enumerate(histories):
        for column in known.get_indexer(history):
            if column >= 0:
                seen[row, column] += 1
    # Factors come from the history given, not from a stored user, so that explanations can edit it.
    people = model.recalculate_user(np.arange(len(histories)), seen.tocsr())
    return pd.DataFrame(people @ model.item_factors.T, columns=known)


if __name__ == "__main__":
    train(sys.argv[1])
