"""The one class that commands, pages and notebooks call.

Each module beside this one owns a job, as functions of a workspace. Those named here are the
documented methods; the rest serve the command line and the pages, and may change.
"""

import gc
import os
from collections.abc import Callable, Hashable
from hashlib import sha256
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

from recsys_core.api.deferring import DeferredModule, deferred_modules
from recsys_core.errors import InputError
from recsys_core.messages import listed
from recsys_core.store.activity import Activities, Activity
from recsys_core.store.folder import Store
from recsys_core.store.manifest import DataSummary
from recsys_core.store.reader import Reader
from recsys_core.worker.worker import TIMEOUT_SECONDS, Worker

if TYPE_CHECKING:
    from recsys_core.api import (
        auditing,
        backtesting,
        calls,
        cohorts,
        comparing,
        demo,
        evaluating,
        explaining,
        exporting,
        forgetting,
        importing,
        item_profile,
        items,
        mapping,
        own_models,
        positions,
        recommending,
        removing,
        reordering,
        reranking,
        saved_audits,
        studying,
        training,
        trends,
    )
    from recsys_core.api.notebook.attaching import shown
else:
    globals().update(deferred_modules("recsys_core.api"))
    shown = DeferredModule("recsys_core.api.notebook.attaching").shown

T = TypeVar("T")


class Workspace:
    """A folder with one imported data set, its models and their results."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        isolated: bool = False,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        """`isolated` keeps every model out of this process; `timeout` limits each call there."""
        self.store = Store(folder)
        self.worker = Worker(self.store, isolated=isolated, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        """End the process that holds its models. A later call starts another."""
        self.worker.close()

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def reader(self) -> Reader:
        """The workspace as it stands now. Take it once per call, for a consistent view."""
        return self.store.reader()

    def exists(self) -> bool:
        return self.store.exists()

    def summary(self) -> DataSummary:
        return self.reader.summary

    def version(self) -> str:
        """Changes whenever the data, a model, a stored result, the bands or a cohort does."""
        saved = [self.store.setting(name) for name in ("bands", "cohorts")]
        manifest = self.reader.manifest
        changes = manifest.change_notes(manifest.models)
        return sha256(f"{sorted(manifest.parts())}{saved}{changes}".encode()).hexdigest()

    def data_version(self) -> str:
        """Changes whenever the data does: by an import, or by erasing a person."""
        return " ".join(self.reader.manifest.data.parts) if self.exists() else ""

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept until the `version` changes or the cache needs the room."""
        return self.reader.remember((key, self.version()), compute)

    def release_old_data(self) -> None:
        """Close the files of data that has been replaced, and drop all that was made from it."""
        self.worker.close_if_outdated()
        gc.collect()  # cached values refer to the reader that holds them

    def ready_models(self) -> list[str]:
        return self.reader.manifest.ready_models()

    def activities(self) -> dict[str, Activity]:
        """By key, the jobs that are queued or running in any process, or failed unwatched."""
        return Activities(self.store).current()

    def cancel(self) -> None:
        """Stop all of those. What has finished stays."""
        for key, activity in self.activities().items():
            if activity.state != "failed":
                Activities(self.store).cancel(key)

    def logged_jobs(self) -> list[str]:
        """The jobs that have a log, by the keys that `activities` gives them."""
        self.summary()  # refuses a folder that is no workspace
        return Activities(self.store).logged_keys()

    def job_log(self, job: str) -> str:
        """What a job's last run logged. A fit goes by its model's name."""
        if job not in (logged := self.logged_jobs()):
            raise InputError(f"No job '{job}' has a log. These do: {listed(logged) or 'none'}.")
        return Activities(self.store).log(job)

    def cutoff(self, k: int | None) -> int:
        """`k`, or the workspace's default length of a list."""
        if k is not None and k < 1:
            raise InputError(f"`k=` must be at least 1, not {k}.")
        return k or self.summary().default_k

    audit = shown(auditing.audit)
    default_attributes = auditing.default_attributes
    intersections = auditing.intersections
    adjusted_gaps = auditing.adjusted_gaps
    gap_items = auditing.gap_items
    place_rates = auditing.place_rates
    group_cases = auditing.group_cases
    worst_cases = auditing.worst_cases
    proxy_check = auditing.proxy_check
    flip_test = auditing.flip_test
    exposure = auditing.exposure
    mitigate = auditing.mitigate
    start_mitigation = auditing.start_mitigation
    mitigation = auditing.mitigation
    audit_report = auditing.audit_report
    audit_attributes = auditing.audit_attributes
    save_bands = auditing.save_bands

    delete_audit = saved_audits.delete_audit
    saved_audits = saved_audits.saved_audits

    backtest = backtesting.backtest
    start_backtest = backtesting.start_backtest
    backtest_periods = backtesting.backtest_periods

    call_settings = calls.call_settings
    call_sentences = calls.call_sentences
    use_sentence_model = calls.use_sentence_model
    use_sentence_vectors = calls.use_sentence_vectors
    use_keywords = calls.use_keywords
    keywords = calls.keywords
    reset_call_settings = calls.reset_call_settings

    cohort_size = cohorts.cohort_size
    rename_cohort = cohorts.rename_cohort
    delete_cohort = cohorts.delete_cohort

    compare_models = shown(comparing.compare_models)
    comparison_report = comparing.comparison_report
    weak_spots = comparing.weak_spots

    import_demo = demo.import_demo

    evaluate = evaluating.evaluate
    compare = evaluating.compare
    breakdown = evaluating.breakdown
    case_metrics = evaluating.case_metrics
    split_warnings = evaluating.split_warnings

    off_policy = positions.off_policy
    positions = positions.positions

    explain = shown(explaining.explain)
    why_not = shown(explaining.why_not)
    explanation_page = explaining.explanation_page
    what_if = explaining.what_if
    drivers = explaining.drivers
    faithfulness = explaining.faithfulness
    top_items = explaining.top_items

    export_submission = exporting.export_submission

    forget = forgetting.forget

    import_data = importing.import_data
    data_check = importing.data_check

    item = item_profile.item
    find_items = item_profile.find_items
    item_neighbours = item_profile.item_neighbours

    item_exposure = shown(items.item_exposure)
    extreme_items = items.extreme_items

    map = mapping.map
    start_map = mapping.start_map
    stored_map = mapping.stored_map
    map_colours = mapping.map_colours
    map_neighbours = mapping.map_neighbours
    map_clusters = mapping.map_clusters
    describe_cases = mapping.describe_cases

    add_model = own_models.add_model
    check_model = own_models.check_model
    export_cases = own_models.export_cases
    export_training_events = own_models.export_training_events

    case = recommending.case
    recommend = shown(recommending.recommend)
    browse = recommending.browse
    cases_of = recommending.cases_of
    search = recommending.search
    cohorts = recommending.cohorts
    save_cohort = recommending.save_cohort

    remove_model = removing.remove_model

    reorder = reordering.reorder

    rerank = reranking.rerank
    reranking = reranking.reranking

    studies = studying.studies
    study = studying.study
    study_result = studying.study_result

    models = training.models
    model_card = training.model_card
    model_exhibits = training.model_exhibits
    start_training = training.start_training
    train = training.train

    trend = shown(trends.trend)
