"""Reading files into a workspace, and what can be said of the data."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

import pandas as pd
from pydantic import ValidationError

from recsys_core.cases.giveaways import check_common_items, check_giveaways
from recsys_core.cases.requests import request_period
from recsys_core.cases.settings import CaseSettings, Cleaning
from recsys_core.dimensions.lookup import data_dimensions
from recsys_core.errors import InputError
from recsys_core.ingest.addresses import is_address
from recsys_core.ingest.check import Finding, share
from recsys_core.ingest.fields import FIELDS, NEEDS
from recsys_core.ingest.formats import format_names
from recsys_core.ingest.gathering import label_of
from recsys_core.ingest.parts import FILE_NAME, KINDS
from recsys_core.ingest.preview import Preview, preview, version_of
from recsys_core.ingest.sources import Sources
from recsys_core.ingest.understanding import ROWS_READ, Understanding, understand
from recsys_core.messages import Option, counted, listed
from recsys_core.models.registry import all_specs
from recsys_core.store.folder import NewPart
from recsys_core.store.manifest import DataSummary
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST
from recsys_core.tasks import Task
from recsys_core.training.appending import append_data, reading_options
from recsys_core.training.importing import import_sources, replacing
from recsys_core.training.moving_split import SPLIT_OPTIONS, move_split

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = [
    "FIELDS",
    "FILE_NAME",
    "KINDS",
    "NEEDS",
    "ROWS_READ",
    "Preview",
    "Task",
    "first_rows",
    "format_names",
    "is_address",
    "label_of",
    "preview",
    "version_of",
]

FEW_TEST_CASES = 200
FIRST_EVENTS = 2_000_000

File = str | PathLike[str]
Source: TypeAlias = File | Sequence[File] | pd.DataFrame | None
Texts = str | Sequence[str] | None


class ImportOptions(TypedDict, total=False):
    """As docs/data.md, files.md and cases.md describe them. None is the same as leaving one out."""

    events: Source
    test: Source
    users: Source
    items: Source
    edges: Source
    impressions: Source
    recommendations: Source
    outcomes: Source
    format: str | None
    path: Source
    map: Mapping[str, str | int] | None
    missing: Texts
    categorical: Texts
    encoding: Texts
    date_format: str | None
    time_zone: str | None
    file_time_zone: str | None
    decimal: Literal[".", ","] | None
    separator: str | None
    list_separator: str | None
    unordered_lists: bool | None
    item_attribute: str | None
    task: str | None
    goal: str | None
    checkout: Texts
    targets: Texts
    exclude_items: Texts
    test_share: float | None
    test_from: datetime | str | None
    every_step: bool | None
    repeats: Literal["allow", "exclude"] | None
    task_gap_days: float | None
    cleaning: Mapping[str, object] | Cleaning | None
    simulated: bool | None


def import_data(
    workspace: "Workspace",
    *,
    replace: bool = False,
    append: bool = False,
    scheduler: str | None = None,
    **options: Unpack[ImportOptions],
) -> DataSummary:
    """Read files or DataFrames into cases.

    Other data in the workspace is replaced only with `replace`, and its models then wait to be
    trained again. With `append`, rows are added, and the stored models score the new cases.
    With `replace` and only `test_share` or `test_from`, the rows that are here are split anew.
    With `scheduler`, a Dask cluster builds the partitions of a first import.
    If the import fails, the workspace is as it was.
    """
    sources, settings = _checked(options, workspace if append else None)
    if append and replace:
        raise InputError("Give `append=True` or `replace=True`, not both.")
    if append and scheduler:
        raise InputError("An append runs on this machine. Leave out `scheduler=`.")
    if append:
        return append_data(workspace.store, sources, settings)
    with _no_trace_on_failure(workspace), ExitStack() as parts:

        def new_part(kind: str) -> NewPart:
            return parts.enter_context(workspace.store.new_part(kind))

        if not sources.options() and settings.model_fields_set & SPLIT_OPTIONS:
            if not replace:
                raise InputError(
                    "Give the files to import. To move the test period of the data that is here, "
                    "after which its models must be trained again, give `replace=True`."
                )
            return move_split(workspace.store, settings, new_part)
        imported = import_sources(workspace.store, sources, settings, new_part, scheduler)
        workspace.store.publish(
            lambda old: replacing(workspace.store, old, imported, replace=replace)
        )
    return imported.data.summary


def first_rows(
    adds_to: "Workspace | None" = None, **options: Unpack[ImportOptions]
) -> Understanding:
    """The first rows of each table as this import, or an append, would understand them."""
    sources, _ = _checked(options, adds_to)
    if adds_to:
        earlier = adds_to.reader.manifest.data.model_copy(update={"fetched": {}})
        sources = sources.model_copy(update={"earlier": earlier})
    return understand(sources)


def _checked(options: ImportOptions, adds_to: "Workspace | None") -> tuple[Sources, CaseSettings]:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    chosen = {name: given.pop(name) for name in CaseSettings.model_fields if name in given}
    if str(chosen.get("test_from")).isdecimal() and len(day := str(chosen["test_from"])) == 8:
        chosen["test_from"] = f"{day[:4]}-{day[4:6]}-{day[6:]}"  # not Unix seconds
    with _options_explained():
        if adds_to:
            given = reading_options(adds_to.reader.manifest.data.options, given)
        return Sources(**given), CaseSettings(**chosen)


def data_check(workspace: "Workspace") -> pd.DataFrame:
    """What could mislead in this data, and what it allows: `topic`, `text` and `concern`."""
    reader = workspace.reader
    stored = [Finding(*row) for row in reader.rows("FROM data_check")]
    if reader.summary.task.traits.has_baskets:  # a basket's items tie by definition
        stored = [finding for finding in stored if finding.topic != "Ties"]
    findings = [
        *stored,
        *_requests(reader),
        *_test_period(reader),
        *check_giveaways(reader),
        *check_common_items(reader),
        *_possibilities(reader),
    ]
    return pd.DataFrame(findings)


def outdated_models(workspace: "Workspace") -> list[str]:
    """The models that were trained on other data than the workspace now holds."""
    manifest = workspace.reader.manifest
    current = manifest.data.fingerprint
    return [name for name, entry in manifest.models.items() if entry.data_fingerprint != current]


@contextmanager
def _no_trace_on_failure(workspace: "Workspace") -> Iterator[None]:
    is_new = not workspace.folder.exists()
    try:
        yield
    finally:
        # Another import into the same new folder may have a part under way.
        if is_new and not workspace.exists() and not any(workspace.folder.glob("parts/*")):
            shutil.rmtree(workspace.folder, ignore_errors=True)


@contextmanager
def _options_explained() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name, *inner = map(str, first["loc"] or ["options"])
        value = {inner[0]: first["input"]} if inner else first["input"]
        value = None if "://" in str(value) else value  # it may hold a password
        cause = "there is no such option" if first["type"] == "extra_forbidden" else first["msg"]
        cause = cause.removeprefix("Value error, ")
        raise InputError(f"{Option(name, value)}: {cause}.") from None


def _requests(reader: Reader) -> list[Finding]:
    summary = reader.summary
    if "clicks" not in summary.has:
        return []
    ((clicked,),) = reader.rows(
        "SELECT count(DISTINCT case_no) FROM targets JOIN cases USING (case_no) WHERE period = ?",
        [request_period(summary.task)],
    )
    requests = counted(summary.requests, "request")
    text = f"{share(clicked, summary.requests)} of {requests} have a click."
    if not clicked:
        text += " Is the right column named, with `map={'clicked': 'COLUMN'}`?"
    elif clicked == summary.requests:
        text += " The log seems to lack the others, so a click rate only says where people clicked."
    return [Finding("Clicks", text, clicked in (0, summary.requests))]


def _test_period(reader: Reader) -> list[Finding]:
    summary = reader.summary
    ((cases, people),) = reader.rows(
        f"SELECT count(*), count(DISTINCT person) FROM cases WHERE period = {TEST}"
    )
    noun = "test case" if summary.task.traits.is_trainable else "request"
    size = f"{counted(cases, noun)} from {people:,} users or anonymous sessions."
    if is_small := people < FEW_TEST_CASES:
        size += f" Intervals will be wide.{_how_to_test_more(reader)}"
    findings = [Finding("Test period", size, is_small)]
    if summary.task.traits.is_trainable:
        targets, cold = _cold_targets(reader)
        text = (
            f"{share(cold, targets)} of the test targets are items with no event before the test "
            f"period.{' Models that learn from behaviour will miss them.' if cold else ''}"
        )
        findings.append(Finding("Cold items", text, cold > targets / 10))
    return findings


def _cold_targets(reader: Reader) -> tuple[int, int]:
    """The test targets, and those whose item has no event before the test period."""
    unseen = reader.frame(
        f"""SELECT item, count(*) AS targets FROM targets JOIN cases USING (case_no)
            WHERE period = {TEST} GROUP BY item"""
    )
    targets = int(unseen["targets"].sum())
    # Most items are met early in the log, and a few are far quicker to search the rest for.
    for among in (f"event < {FIRST_EVENTS}", f"event >= {FIRST_EVENTS}"):
        seen = f"""SELECT DISTINCT item FROM log
                   WHERE {among} AND period < {TEST} AND item IN (SELECT item FROM unseen)"""
        unseen = reader.frame(f"FROM unseen WHERE item NOT IN ({seen})", unseen=unseen)
    return targets, int(unseen["targets"].sum())


def _how_to_test_more(reader: Reader) -> str:
    options = reader.manifest.data.options
    is_given = "test" in options or reader.rows("FROM data_check WHERE topic = 'Split'")
    if is_given or not reader.summary.task.traits.is_trainable:
        return ""
    lever = "An earlier `test_from=`" if "test_from" in options else "A larger `test_share=`"
    return f" {lever} narrows them."


def _possibilities(reader: Reader) -> list[Finding]:
    summary = reader.summary
    if not summary.task.traits.is_trainable:
        models = "The logged lists are the models, and nothing needs training."
        pages = "Explanation and Map need a model that can be run, so they stay empty."
    else:
        blocked = defaultdict(list)
        for spec in all_specs().values():
            blocked[spec.unavailable_reason(summary)].append(spec.name)
        models = f"{len(blocked.pop(None, []))} of the {len(all_specs())} built-in models apply."
        for unavailable_reason, names in blocked.items():
            which = f"{len(names)} do not, such as {names[0]}"
            models += (
                f" {which if len(names) > 1 else f'{names[0]} does not'}: {unavailable_reason}."
            )
        pages = "Recommendations, Explanation, Map and Models work once a model is trained."
    groups = [name for name, attribute in data_dimensions(reader).items() if attribute.is_default]
    if set(groups) & set(summary.attributes):
        pages += f" Fairness can compare users by {listed(groups)}."
    else:
        pages += " To compare ages, genders or incomes, Fairness needs a table of users."
    return [Finding("Models", models), Finding("Pages", pages)]
