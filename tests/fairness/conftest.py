import shutil

import numpy as np
import pandas as pd
import pytest

from recsys_core import Workspace


@pytest.fixture
def logged(tmp_path):
    """`logged(cases)`: a workspace from a row per case: `hit`, attributes, maybe user_id."""

    def build(cases):
        cases = cases.reset_index(drop=True)
        cases = cases.assign(user_id=cases.get("user_id", cases.index).astype(str))
        keys = cases[["user_id"]].assign(case_id=cases.index.astype(str))
        workspace = Workspace(tmp_path / "logged")
        workspace.import_data(
            recommendations=keys.assign(item_id=cases.get("shown", "a"), rank=1),
            outcomes=keys.assign(
                item_id=np.where(cases["hit"], cases.get("shown", "a"), cases.get("missed", "b"))
            ),
            users=cases.drop(columns=["hit", "shown", "missed"], errors="ignore").drop_duplicates(),
            replace=True,
        )
        return workspace

    return build


@pytest.fixture
def crowd():
    """`crowd(names, (label, ..., users, hits), ...)`: one case for each user."""

    def build(names, *blocks):
        rows = [(*labels, at < hits) for *labels, users, hits in blocks for at in range(users)]
        return pd.DataFrame(rows, columns=[*names.split(), "hit"])

    return build


@pytest.fixture
def own_insurer(insurer, tmp_path):
    """A copy to change."""
    return Workspace(shutil.copytree(insurer.folder, tmp_path / "insurer"))
