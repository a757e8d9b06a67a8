"""LambdaMART in LightGBM or XGBoost, behind one interface. Scores leave out the rows' starts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from recsys_core.arrays import Array
from recsys_core.cases.ragged import run_starts
from recsys_core.errors import ModelError
from recsys_core.models.base import ModelConfig

PATIENCE = 20
BINS = 31
LEAST_LEAVES, MOST_LEAVES, ROWS_PER_LEAF = 7, 31, 16_000
TOP = 20  # the ranks that the loss attends to


class BoosterConfig(ModelConfig):
    booster: Literal["lightgbm", "xgboost"] = "lightgbm"
    rounds: PositiveInt = 100  # at most
    learning_rate: PositiveFloat = 0.1
    leaves: int | None = Field(None, ge=2)  # by default, more where there are more rows
    least_rows_per_leaf: PositiveInt = 300
    feature_share: float = Field(0.3, gt=0, le=1)  # of the features, for each tree
    penalty: NonNegativeFloat = 50.0  # L2, on the leaves' values


@dataclass(frozen=True)
class Rows:
    """A table to learn from. The rows of one list are adjacent."""

    values: Array
    labels: Array
    lists: Array
    starts: Array  # the scores that the trees add to
    weights: Array

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, which: Array | slice) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @property
    def list_starts(self) -> Array:
        return np.flatnonzero(run_starts(self.lists))

    @property
    def list_sizes(self) -> Array:
        return np.diff(self.list_starts, append=len(self.lists))


class Booster(ABC):
    file: ClassVar[str]
    trees: Any

    def __init__(self, config: BoosterConfig, seed: int) -> None:
        self.config = config
        self.seed = seed

    @abstractmethod
    def fit(self, rows: Rows, rounds: int, check: Rows | None = None) -> int:
        """Grow at most `rounds` trees. Returns how many did best on `check`."""

    @abstractmethod
    def predict(self, values: Array) -> Array: ...

    @abstractmethod
    def contributions(self, values: Array) -> Array:
        """TreeSHAP: [row, feature], then a column for the mean prediction."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def leaves(self, rows: Rows) -> int:
        by_size = min(max(len(rows.lists) // ROWS_PER_LEAF, LEAST_LEAVES), MOST_LEAVES)
        return self.config.leaves or by_size

    def save(self, folder: Path) -> None:
        self.trees.save_model(str(folder / self.file))


class LightGbm(Booster):
    file = "ranker.txt"

    def fit(self, rows: Rows, rounds: int, check: Rows | None = None) -> int:
        import lightgbm

        def dataset(of: Rows, like: Any = None) -> Any:
            extras = {"weight": of.weights, "group": of.list_sizes, "init_score": of.starts}
            return lightgbm.Dataset(of.values, of.labels, reference=like, **extras)

        config = self.config
        settings = {
            "objective": "lambdarank",
            "lambdarank_truncation_level": TOP,
            "metric": "ndcg",
            "eval_at": [TOP],
            "learning_rate": config.learning_rate,
            "num_leaves": self.leaves(rows),
            "min_data_in_leaf": config.least_rows_per_leaf,
            "feature_fraction": config.feature_share,
            "lambda_l2": config.penalty,
            "max_bin": BINS,
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        learned = dataset(rows)
        stopping = {}
        if check:
            stop = lightgbm.early_stopping(PATIENCE, verbose=False)
            stopping = {"valid_sets": [dataset(check, learned)], "callbacks": [stop]}
        self.trees = lightgbm.train(settings, learned, rounds, **stopping)
        return int(self.trees.best_iteration or rounds)

    def predict(self, values: Array) -> Array:
        return np.asarray(self.trees.predict(values))

    def contributions(self, values: Array) -> Array:
        return np.asarray(self.trees.predict(values, pred_contrib=True))

    def load(self, folder: Path) -> None:
        import lightgbm

        self.trees = lightgbm.Booster(model_str=(folder / self.file).read_text())


class XgBoost(Booster):
    file = "ranker.json"

    def fit(self, rows: Rows, rounds: int, check: Rows | None = None) -> int:
        import xgboost

        def dataset(of: Rows, like: Any = None) -> Any:
            extras = {"group": of.list_sizes, "weight": of.weights[of.list_starts], "ref": like}
            return xgboost.QuantileDMatrix(
                of.values, of.labels, base_margin=of.starts, max_bin=BINS, **extras
            )

        config = self.config
        settings = {
            "objective": "rank:ndcg",
            "lambdarank_pair_method": "topk",
            "lambdarank_num_pair_per_sample": TOP,
            "eval_metric": f"ndcg@{TOP}",
            "learning_rate": config.learning_rate,
            "grow_policy": "lossguide",
            "max_depth": 0,
            "max_leaves": self.leaves(rows),
            "colsample_bytree": config.feature_share,
            "reg_lambda": config.penalty,
            "base_score": 0.0,
            "max_bin": BINS,
            "seed": self.seed,
        }
        learned = dataset(rows)
        stopping = {}
        if check:
            checked = [(dataset(check, learned), "check")]
            stopping = {"evals": checked, "early_stopping_rounds": PATIENCE}
        self.trees = xgboost.train(settings, learned, rounds, verbose_eval=False, **stopping)
        return int(self.trees.best_iteration + 1 if check else rounds)

    def predict(self, values: Array) -> Array:
        return np.asarray(self.trees.inplace_predict(values, predict_type="margin"))

    def contributions(self, values: Array) -> Array:
        import xgboost

        return np.asarray(self.trees.predict(xgboost.DMatrix(values), pred_contribs=True))

    def load(self, folder: Path) -> None:
        import xgboost

        self.trees = xgboost.Booster(model_file=str(folder / self.file))


def make_booster(config: BoosterConfig, seed: int) -> Booster:
    if config.booster == "lightgbm":
        return LightGbm(config, seed)
    if find_spec("xgboost") is None:
        raise ModelError("XGBoost is not installed: pip install 'reclens[xgboost]'")
    return XgBoost(config, seed)
