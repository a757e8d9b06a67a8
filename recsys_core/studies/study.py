"""The one mechanism behind every study: variants, a run for each, a stored table, charts."""

from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from recsys_core.cases.batch import Cases
from recsys_core.cases.loading import load_test_cases
from recsys_core.cases.training_data import TrainingData
from recsys_core.errors import InputError
from recsys_core.metrics.intervals import estimate
from recsys_core.models.base import Model
from recsys_core.store.activity import Activities
from recsys_core.store.exhibit import Exhibit, save_exhibits
from recsys_core.store.manifest import ResultEntry
from recsys_core.store.reader import Reader
from recsys_core.training.cluster import Cluster
from recsys_core.training.fitting import fit_model, training_data
from recsys_core.training.host import Host, host_of
from recsys_core.training.outcomes import measure

Variant = Mapping[str, str | int | float]


@dataclass(frozen=True)
class StudyOptions:
    """What the user asked for. None leaves it to the study."""

    models: tuple[str, ...] | None = None
    k: int | None = None
    metric: str = "hr"
    seed: int = 0
    cases: int | None = None  # a sample of the test cases
    scheduler: str | None = None  # a Dask scheduler, whose workers share out the variants


class Lab:
    """What a study works with."""

    def __init__(self, host: Host, options: StudyOptions) -> None:
        self.host = host
        self.reader = host.reader
        self.options = options
        self.k = options.k or self.reader.summary.default_k

    @cached_property
    def test_cases(self) -> Cases:
        return load_test_cases(self.reader, sample=self.options.cases)

    @property
    def data(self) -> TrainingData:
        return training_data(self.reader)

    def fit(
        self,
        spec: str,
        data: TrainingData | None = None,
        *,
        seed: int | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> Model[Any]:
        """A model for this study alone. Stored ones come from `host.model`."""
        seed = self.options.seed if seed is None else seed
        return fit_model(self.host, spec, data or self.data, seed=seed, config=config)

    def result(self, model: Model[Any], cases: Cases | None = None) -> pd.DataFrame:
        """One row: the chosen metric's `value`, `low` and `high`, and the number of `cases`."""
        metrics = measure(model, self.test_cases if cases is None else cases, self.k)
        found = estimate(metrics[self.options.metric], metrics["person"])
        row = {"value": found.value, "low": found.low, "high": found.high, "cases": found.cases}
        return pd.DataFrame([row])


@dataclass(frozen=True, kw_only=True)
class Study:
    """Listed in the `STUDIES` of a module of this package, which must be quick to import."""

    name: str
    title: str
    question: str  # what it finds out, in a plain sentence
    source: str  # the table or figure that it repeats
    variants: Callable[[Lab], Sequence[Variant]]
    run: Callable[[Lab, Variant], pd.DataFrame]  # the variant's keys are added as columns
    present: Callable[[Lab, pd.DataFrame], list[Exhibit]]
    obstacle: Callable[[Reader], str | None] = lambda reader: None  # why it cannot run here


@cache
def all_studies() -> dict[str, Study]:
    modules = [
        import_module(f"{__package__}.{module.name}")
        for module in iter_modules([str(Path(__file__).parent)])
    ]
    return {study.name: study for module in modules for study in getattr(module, "STUDIES", [])}


def find_study(reader: Reader, name: str) -> Study:
    if name not in all_studies():
        raise InputError(f"There is no study '{name}'. Studies: {', '.join(all_studies())}.")
    if obstacle := all_studies()[name].obstacle(reader):
        raise InputError(f"The study '{name}' cannot run here: {obstacle}.")
    return all_studies()[name]


def result_key(name: str) -> str:
    return f"study:{name}"


def run_study(host: Host, name: str, options: StudyOptions) -> None:
    """Run every variant, and store the exhibits in place of the study's last result."""
    lab = Lab(host, options)
    study, manifest = find_study(lab.reader, name), lab.reader.manifest
    variants = study.variants(lab)
    if not variants:
        raise InputError(f"The study '{name}' has nothing to run on these models.")
    tables = []
    results = _results(lab, study, variants)
    for done, variant in enumerate(variants):
        doing = ", ".join(map(str, variant.values()))
        Activities(host.store).set(result_key(name), "running", done / len(variants), doing)
        table = next(results)
        tables.append(table.assign(**variant)[list(dict.fromkeys([*variant, *table.columns]))])
    results.close()
    table = pd.concat(tables, ignore_index=True)
    named = set(table["model"]) if "model" in table else set()
    parts = [lab.reader.model_part(model) for model in named & set(manifest.ready_models())]
    with host.store.new_part("study") as part:
        save_exhibits(part.folder, study.present(lab, table))
        entry = ResultEntry(
            part=part.name,
            made_from=[manifest.data.part, *parts],
            details={"k": lab.k, "metric": options.metric, "seed": options.seed},
        )
        host.store.publish_result(result_key(name), entry)


def _results(
    lab: Lab, study: Study, variants: Sequence[Variant]
) -> Generator[pd.DataFrame, None, None]:
    if lab.options.scheduler is None:
        yield from (study.run(lab, variant) for variant in variants)
        return
    with closing(Cluster(lab.options.scheduler)) as cluster:
        run = partial(cluster.call, _run_variant, lab.host.store.folder, study.name, lab.options)
        with ThreadPoolExecutor(cluster.workers) as lanes:
            yield from lanes.map(run, variants)


def _run_variant(folder: Path, name: str, options: StudyOptions, variant: Variant) -> pd.DataFrame:
    return all_studies()[name].run(Lab(host_of(folder), options), variant)
