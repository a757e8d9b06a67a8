"""The manifest: the one small file that says which parts make up a workspace."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, StringConstraints

from recsys_core.tasks import Task

FORMAT_VERSION = 3
_ANEW = "To score every case anew, add it again with `replace=True`."

# No separators or dots, so a manifest cannot point outside its folder.
PartName = Annotated[str, StringConstraints(pattern=r"^[a-z]+-[0-9a-f]+$")]


class Note(BaseModel, frozen=True):
    """One thing that an import read, assumed or dropped, in plain words."""

    kind: Literal["read", "assumed", "dropped"]
    text: str


class DataSummary(BaseModel, frozen=True):
    """What was imported, and how it was made into cases. Counts cover all events read."""

    task: Task
    events: int
    users: int
    sessions: int
    items: int
    first_time: str | None
    last_time: str | None
    train_cases: int
    validation_cases: int
    test_cases: int  # with a choice
    requests: int = 0  # logged lists, with a choice or without
    test_from: str | None
    goal: str | None
    task_gap_days: float | None = None
    repeats: Literal["allow", "exclude"]
    excludes_viewed: bool = False  # next-purchase: items in the history are ruled out too
    default_k: int
    # What models and metrics may need: times, users, calls, profiles, attributes, edges, values,
    # propensities, clicks (choices were made from the lists shown) and arms (a request has one).
    has: list[str]
    attributes: list[str]
    request_attributes: list[str] = []  # those of `attributes` that are not a user's
    item_codes: list[str] = []  # the items' attributes whose numbers are codes, and no amounts
    simulated: bool = False
    # Stored times are UTC. Days, weeks and the times that users type or see are in this zone;
    # in a reader's SQL, that is `local_time(time)`.
    time_zone: str = "UTC"
    notes: list[Note] = []

    def utc_time(self, typed: datetime) -> datetime:
        """A user's time as it would be stored. With no offset, it is in the workspace's zone."""
        return utc_time(typed, self.time_zone)

    def local_time(self, stored: datetime | str) -> datetime:
        """A stored time as the workspace's clocks showed it."""
        moment = datetime.fromisoformat(stored) if isinstance(stored, str) else stored
        return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(self.time_zone)).replace(tzinfo=None)


def utc_time(typed: datetime, zone: str) -> datetime:
    return typed.replace(tzinfo=typed.tzinfo or ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)


class ProfileInput(BaseModel, frozen=True):
    """A profile column as a model reads it: a category with `levels`, or else a number."""

    name: str
    levels: tuple[str, ...] | None = None
    mean: float = 0.0
    spread: float = 1.0


class Inputs(BaseModel, frozen=True):
    """What a fit can read. Codes are only ever added, so it knows the first few of each field."""

    known: dict[str, int] = {}
    profile: list[ProfileInput] = []


class SourceEntry(BaseModel, frozen=True):
    """The rows that one import read, as a Parquet file for each table that has any."""

    part: PartName
    sha256: dict[Annotated[str, StringConstraints(pattern=r"^\w+$")], str]  # by table
    fields: dict[str, list[str]] = {}  # what was read from each kind of file
    date_orders: list[str] = []  # such as `time day-first`, for later dates that fit either way


class Fetched(BaseModel, frozen=True):
    """What has been read from an object store or a database, so that no append fetches it again."""

    digests: list[str] = []  # of each object, or of the rows of each stretch of time
    starts: list[str] = []  # of those stretches


class Basis(BaseModel, frozen=True):
    """What the cases took from the whole log, so that some people's can be built again alone."""

    starts: dict[int, int] = {}  # of the periods, in microseconds
    actions: list[str] = []
    goal_actions: list[str] = []


class Update(BaseModel, frozen=True):
    """The people whom appends touched, built again. Their rows here supersede all earlier ones."""

    part: PartName  # the shared tables anew, and who is superseded
    partitions: list[PartName]
    rows: int  # events and shown items
    cases: int  # that it supersedes


class DataEntry(BaseModel, frozen=True):
    part: PartName  # the tables that all partitions share
    partitions: list[PartName] = []  # each holds the events and cases of some people
    updates: list[Update] = []
    sources: list[SourceEntry] = []
    # Names this numbering of cases and codes, so it outlasts appends. It goes in file names.
    fingerprint: Annotated[str, StringConstraints(pattern=r"^\w+$")]
    summary: DataSummary
    inputs: Inputs = Inputs()  # of a model that is fitted now
    options: dict[str, Any] = {}  # the first import's, which appends repeat
    fetched: dict[str, Fetched] = {}  # by a digest of the table and its source
    basis: Basis | None = None  # without one, the next append touches everyone
    next_case: int = 0  # no new case gets a lower number, even where one has been erased

    @property
    def parts(self) -> tuple[str, ...]:
        return (*self.table_parts, *(source.part for source in self.sources))

    @property
    def table_parts(self) -> list[str]:
        """Those that a reader queries, oldest first."""
        later = (part for update in self.updates for part in (update.part, *update.partitions))
        return [self.part, *self.partitions, *later]

    @property
    def shared_part(self) -> str:
        return self.updates[-1].part if self.updates else self.part


class Declaration(BaseModel, frozen=True):
    """What the user's class said of itself when it was added, so that no page need run it."""

    offers: tuple[str, ...] = ()
    tuning: dict[str, dict[str, Any] | list[Any]] = {}  # a range's fields, or the values to try


class Watch(BaseModel, frozen=True):
    """What it takes to notice a change in the answers of the user's model, and what was noticed."""

    items: int  # the catalogue's size, and the last case, when its lists were first stored
    last_case: int
    changed_on: str | None = None  # the day when it first gave other answers, if it still does
    mixed_on: str | None = None  # the day when it first scored new cases in that state

    @property
    def note(self) -> str | None:
        if self.mixed_on:
            return (
                "Its answers changed after it was added, and the cases scored since "
                f"{self.mixed_on} got the changed ones, so its figures mix two models. {_ANEW}"
            )
        return self.changed_on and (
            f"Its answers have changed since it was added, as noticed on {self.changed_on}. Its "
            "figures and stored lists are the earlier model's; explanations and other lists are "
            f"today's. {_ANEW}"
        )


class ModelEntry(BaseModel, frozen=True):
    """A model, its fit if it can score, and its evaluations; or the error that prevented them."""

    origin: Literal["built-in", "python", "http", "scores", "logged", "reordered", "reranked"] = (
        "built-in"
    )
    spec: str | None = None  # the model that this one is, or is a variant of
    declared: Declaration | None = None  # only of the user's class
    top_length: int | None = None  # of an endpoint that returns only its best items
    watch: Watch | None = None
    part: PartName | None = None  # what it learned
    inputs: Inputs | None = None
    trained_until: str | None = None  # it has seen nothing from this time on
    evaluations: list[PartName] = []  # its lists and ranks; no case is in two of them
    backtest: list[PartName] = []  # evaluations, each of a fit made before its own period
    backtest_starts: list[datetime] = []  # of those periods; the same for all models that have any
    first_rank: int | None = None  # of logged lists whose ranks are places
    has_unscored_cases: bool = False  # data was added since
    error: str | None = None
    data_fingerprint: str
    config: dict[str, Any] = {}  # a built-in model's settings, or where the user's code is
    own_settings: dict[str, Any] = {}  # those of the user's class
    seed: int = 0
    seconds: float = 0.0
    scoring_seconds: float = 0.0  # the part of them spent on the test cases
    finished: str = ""
    may_have_seen_test: bool = False
    versions: dict[str, str] = {}
    notes: list[str] = []

    @property
    def parts(self) -> tuple[str, ...]:
        return (*filter(None, [self.part]), *self.evaluations)

    @property
    def settings(self) -> dict[str, Any]:
        return self.config if self.origin == "built-in" else self.own_settings

    def variant(self, of: str, note: str) -> "ModelEntry":
        """For another fit of this model, named `of`, with the same settings."""
        changes = {"spec": of, "notes": [note], "may_have_seen_test": self.may_have_seen_test}
        return self.settings_only().model_copy(update=changes)

    def without_backtest(self) -> "ModelEntry":
        return self.model_copy(update={"backtest": [], "backtest_starts": []})

    def settings_only(self) -> "ModelEntry":
        """Without anything that came from data, so that it can be trained again as it was."""
        kept = {"origin", "spec", "declared", "data_fingerprint", "config", "own_settings", "seed"}
        return ModelEntry(**self.model_dump(include=kept))


class ResultEntry(BaseModel, frozen=True):
    """A stored study or projection. It lasts as long as the parts that it was made from."""

    part: PartName
    made_from: list[PartName]
    details: dict[str, Any] = {}


class SavedAudit(BaseModel, frozen=True):
    """It outlasts the data and the models that it was made from."""

    part: PartName  # each person's totals
    digest: str  # of all that it was made from
    saved: datetime
    fixed: datetime  # when these settings were first saved, by this audit or one that it follows
    fixed_with_data_until: str | None
    settings: dict[str, Any]
    fits: dict[str, str | None]  # by model
    data_fingerprint: str
    backtest: bool
    span: list[datetime]  # the times of its first and last case, if they have any
    has_erasures: bool = False


_Hex = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]*$")]


class Forgotten(BaseModel, frozen=True):
    """The people who were erased, as salted digests of their ids, to keep them out of appends."""

    salt: _Hex = ""
    digests: list[_Hex] = []

    def including(self, user: str) -> "Forgotten":
        salt = self.salt or secrets.token_hex(16)
        digest = hashlib.sha256(f"{salt}{user}".encode()).hexdigest()
        return Forgotten(salt=salt, digests=sorted({*self.digests, digest}))

    def sql(self) -> str:
        """The condition that the id in place of `{}` is one of them."""
        return f"sha256('{self.salt}' || {{}}) IN (SELECT unnest({self.digests}))"


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    data: DataEntry
    models: dict[str, ModelEntry] = Field(default_factory=dict)
    results: dict[str, ResultEntry] = Field(default_factory=dict)
    audits: dict[str, SavedAudit] = Field(default_factory=dict)
    forgotten: Forgotten = Forgotten()

    def is_ready(self, model: str) -> bool:
        entry = self.models.get(model)
        return bool(entry and entry.evaluations and entry.data_fingerprint == self.data.fingerprint)

    def ready_models(self) -> list[str]:
        return [name for name in self.models if self.is_ready(name)]

    def backtest_starts(self) -> list[datetime]:
        each = (self.models[name].backtest_starts for name in self.ready_models())
        return next(filter(None, each), [])

    def set_backtest(self, model: str, starts: list[datetime], parts: list[str]) -> None:
        """Backtests of other periods go, as they could not be compared with this one."""
        for name, entry in self.models.items():
            if entry.backtest_starts != starts:
                self.models[name] = entry.without_backtest()
        changes = {"backtest": parts, "backtest_starts": starts}
        self.models[model] = self.models[model].model_copy(update=changes)

    def answering(self, model: str) -> str:
        """The model that is run for this one: itself, or the one whose lists it re-ranks."""
        entry = self.models[model]
        is_live = entry.origin == "reranked" and entry.spec in self.models
        return str(entry.spec) if is_live else model

    def change_notes(self, models: Iterable[str]) -> dict[str, str]:
        """What to say of each of these whose answers have changed since it was added."""
        watches = {name: self.models[self.answering(name)].watch for name in models}
        return {name: watch.note for name, watch in watches.items() if watch and watch.note}

    def carry_results(self, old: "Manifest") -> None:
        """Keep `old`'s results, though its data and evaluations now stand in other parts."""
        moved = {old.data.part: self.data.part}
        for name in filter(self.is_ready, old.ready_models()):
            gone = set(old.models[name].evaluations) - set(self.models[name].parts)
            moved |= dict.fromkeys(gone, self.models[name].evaluations[0])
        for key, entry in old.results.items():
            made_from = [moved.get(part, part) for part in entry.made_from]
            self.results[key] = entry.model_copy(update={"made_from": made_from})

    def drop_outdated_results(self) -> None:
        ready = (self.models[name] for name in self.ready_models())
        current = {*self.data.parts, *(part for entry in ready for part in entry.parts)}
        self.results = {
            key: entry for key, entry in self.results.items() if current.issuperset(entry.made_from)
        }

    def parts(self) -> set[str]:
        return {
            *self.data.parts,
            *(part for entry in self.models.values() for part in entry.parts),
            *(part for entry in self.models.values() for part in entry.backtest),
            *(entry.part for entry in self.results.values()),
            *(entry.part for entry in self.audits.values()),
        }
