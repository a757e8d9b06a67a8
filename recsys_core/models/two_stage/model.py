"""The two-stage model: base models propose candidates, and LambdaMART ranks their union."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.describing import item_labels
from recsys_core.cases.ragged import count_matrix
from recsys_core.cases.training_data import TrainingData
from recsys_core.exhibits import Exhibit
from recsys_core.models.base import Model
from recsys_core.models.registry import build_model
from recsys_core.models.sparse_model import SparseModel
from recsys_core.models.two_stage.boosters import BoosterConfig, make_booster
from recsys_core.models.two_stage.candidates import Pairs, blend_of
from recsys_core.models.two_stage.exhibits import (
    importance_exhibits,
    recall_exhibit,
    sources_exhibit,
    too_few_exhibit,
    tree_shap_exhibit,
)
from recsys_core.models.two_stage.first_stage import FirstStage, Table, batches
from recsys_core.models.two_stage.linear import Linear
from recsys_core.models.two_stage.ranker import Ranker, sample
from recsys_core.models.two_stage.sieve import CONTENDERS, lowest_of, sifted
from recsys_core.models.two_stage.statistics import Statistics
from recsys_core.models.two_stage.training_set import TrainingSetConfig, training_set_for

MIN_LISTS = 30  # to learn a ranker from
FLOOR = -100  # of the prior: below any candidate's score
GRID = 2**-16  # scores that are multiples of it can be added to the floor without rounding


class TwoStageConfig(TrainingSetConfig, BoosterConfig):
    pass


class TwoStage(SparseModel[TwoStageConfig]):
    """Items that no source proposed come after all candidates, the most popular first."""

    Config = TwoStageConfig
    reads = "events"
    stored = ("popularity", "trust")
    streams = False
    ranker: Ranker | None = None
    sieve: Linear | None = None
    trust: Array  # by source: its weight in the blend that stands in where there is no ranker
    ranker_seconds = 0.0  # of processor time, in the fit that has just ended

    def fit(self, data: TrainingData) -> None:
        booster = make_booster(self.config, self.seed)
        training_set = training_set_for(data, self.bases, self.config, self.seed)
        # The encoders stay as they are: a refit would give each dimension another meaning.
        self.stage = replace(
            training_set.stage,
            sources={name: self.bases[name] for name in training_set.stage.sources},
            statistics=Statistics.of(data),
        )
        self.popularity = (data.popularity / data.popularity.max(initial=1)).astype(np.float32)
        self.prior = FLOOR + _on_grid(self.popularity)
        rows, found = training_set.rows, training_set.target_ranks[list(self.stage.sources)]
        self.trust = (found <= self.config.depth).sum().to_numpy() + 1 / found.shape[1]
        self._exhibits = [recall_exhibit(training_set, self.vocabulary.n_items)]
        if (lists := len(rows.list_starts)) < MIN_LISTS:
            self._exhibits.append(too_few_exhibit(lists, MIN_LISTS))
            return
        data.report(0.8, "growing trees")
        started = time.process_time()
        self.ranker, self.sieve = Ranker.fit(training_set, booster), training_set.sieve
        self.ranker_seconds = time.process_time() - started
        some = sample(rows)
        effects, _ = self.ranker.contributions(some.values)
        self._exhibits += importance_exhibits(training_set.columns, effects, some.lists)

    def factors(self, cases: Cases) -> tuple[sparse.csr_array, sparse.csr_array]:
        added = [
            count_matrix(pairs.owners, pairs.items, pairs.shape, scores - self.prior[pairs.items])
            for pairs, scores in map(self._candidates, batches(cases))
        ]
        itself = sparse.eye_array(len(cases), dtype=np.float32, format="csr")
        return itself, sparse.vstack(added, format="csr")

    @property
    def is_sparse(self) -> bool:
        return self.config.depth >= CONTENDERS  # or else a list would show the floor

    def score(self, cases: Cases) -> Array:
        """In the order of `factors`, but with the other items just below the candidates."""
        scores, done = np.empty((len(cases), len(self.prior)), dtype=np.float32), 0
        for pairs, ranked in map(self._candidates, batches(cases)):
            block = scores[done : (done := done + pairs.shape[0])]
            lowest = lowest_of(pairs.owners, ranked, len(block)).clip(max=0)
            np.add(lowest[:, None] - 2 - FLOOR, self.prior, out=block)
            block[pairs.owners, pairs.items] = ranked
        return scores

    def score_items(self, cases: Cases, items: Array) -> Array:
        """The ranker's scores, also where an edit has taken an item out of the contenders."""
        tables = (self.stage.table(batch, items) for batch in batches(cases))
        return np.concatenate([*map(self._rank, tables)]).reshape(len(cases), len(items))

    def falls_back(self, cases: Cases) -> Array:
        readers = [source for source in self.stage.sources.values() if source.reads != "nothing"]
        return np.asarray(np.all([source.falls_back(cases) for source in readers], axis=0))

    def exhibits(self) -> list[Exhibit]:
        return self._exhibits

    def own_explanation(self, case: Cases, item: int) -> list[Exhibit]:
        table, vocabulary = self.stage.table(case, np.array([item])), self.vocabulary
        (name,) = item_labels(vocabulary, np.array([item]))
        pool = self.stage.pool(case)
        is_contender = item in pool.pairs.items[sifted(pool, self.sieve)[0]]
        shown = [sources_exhibit(table, name, self.config.depth, is_contender)]
        if self.ranker:
            effects, average = self.ranker.contributions(table.values)
            shown.append(tree_shap_exhibit(table, effects[0], average))
        return shown

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.stage.statistics.save(folder)
        if self.ranker:
            self.ranker.save(folder)
        if self.sieve:
            np.savez(folder / "sieve.npz", allow_pickle=False, **vars(self.sieve))
        parts = {
            "has_ranker": self.ranker is not None,
            "sources": _save_models(self.stage.sources, folder / "sources"),
            "encoders": _save_models(self.stage.encoders, folder / "encoders"),
        }
        (folder / "parts.json").write_text(json.dumps(parts))

    def load(self, folder: Path) -> None:
        super().load(folder)
        parts = json.loads((folder / "parts.json").read_bytes())
        sources, encoders = (
            {
                name: self._load_model(name, folder / role, **how)
                for name, how in parts[role].items()
            }
            for role in ("sources", "encoders")
        )
        self.stage = FirstStage(sources, encoders, Statistics.load(folder), self.config.depth)
        if parts["has_ranker"]:
            self.ranker = Ranker.load(folder, make_booster(self.config, self.seed))
        if (file := folder / "sieve.npz").exists():
            with np.load(file) as stored:
                self.sieve = Linear(**stored)
        self.prior = FLOOR + _on_grid(self.popularity)

    def _candidates(self, cases: Cases) -> tuple[Pairs, Array]:
        """With their scores. Those that the sieve drops follow the contenders, in its order."""
        pool = self.stage.pool(cases)
        (rows, scores), owners = sifted(pool, self.sieve), pool.pairs.owners
        ranked = self._rank(self.stage.completed(pool.take(rows)))
        scores += lowest_of(owners[rows], ranked, len(cases))[owners] - 2 * GRID
        scores[rows] = ranked
        return pool.pairs, _on_grid(scores.clip(min=FLOOR + 2))

    def _rank(self, table: Table) -> Array:
        if self.ranker and table.pairs:
            return self.ranker.predict(table.values).astype(np.float32)
        ranks = [table.ranks[name] for name in self.stage.sources]
        return blend_of(ranks, self.trust).astype(np.float32)

    def _load_model(self, name: str, folder: Path, seed: int, config: dict[str, Any]) -> Model[Any]:
        model = build_model(name, self.vocabulary, seed=seed, config=config)
        model.load(folder / name)
        return model


def _on_grid(scores: Array) -> Array:
    return np.asarray(np.rint(scores / GRID) * GRID, dtype=np.float32)


def _save_models(models: Mapping[str, Model[Any]], folder: Path) -> dict[str, Any]:
    """Returns what it takes to build each of them again."""
    for name, model in models.items():
        (folder / name).mkdir(parents=True)
        model.save(folder / name)
    return {
        name: {"seed": model.seed, "config": model.config.model_dump(mode="json")}
        for name, model in models.items()
    }
