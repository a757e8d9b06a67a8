"""Finding a case, and what each model recommends for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys_core.cases import cohorts as saved
from recsys_core.cases.describing import (
    TITLE_COLUMNS,
    CaseView,
    attribute_texts,
    describe_case,
    has_stored_list,
    item_table,
    titles_of,
)
from recsys_core.cases.loading import latest_numbers, sql_among
from recsys_core.cases.lookup import Who, load_case, person_of
from recsys_core.cases.requests import request_period
from recsys_core.errors import InputError, ModelError
from recsys_core.evaluation import browsing
from recsys_core.evaluation.browsing import Interest
from recsys_core.models.registry import ready_specs, spec_of
from recsys_core.showing import Shown
from recsys_core.store.tables import TEST
from recsys_core.training.model_cache import ModelCache
from recsys_core.training.outcomes import LIST_DEPTH, outcomes_of

if TYPE_CHECKING:
    from recsys_core.api.workspace import Workspace

__all__ = ["CaseView", "Interest", "Recommendations", "attribute_texts"]


@dataclass(frozen=True, repr=False)
class Recommendations(Shown):
    lists: pd.DataFrame  # model, rank, item, name, score, hit, fallback, label
    models: list[str]  # those that answered, if only with an empty list
    errors: dict[str, str]  # why each of those that failed did
    absent: list[str]  # those with stored lists only, of other cases: another arm, say
    changed: dict[str, str]  # of each whose answers have changed since it was added, a note


def case(workspace: "Workspace", who: Who) -> CaseView:
    reader = workspace.reader
    logged = [name for name, spec in ready_specs(reader.manifest).items() if spec.as_shown]
    return describe_case(reader, load_case(reader, who), who, logged)


def recommend(
    workspace: "Workspace", who: Who, models: Sequence[str] | None = None, k: int | None = None
) -> Recommendations:
    """The top `k` of the models named, or of all. It raises only if none can answer."""
    reader, k = workspace.reader, workspace.cutoff(k)
    case = load_case(reader, who)
    number = int(case.number[0])
    names = [models] if isinstance(models, str) else models or reader.manifest.ready_models()
    if not names:
        raise InputError("No model is ready yet. Fit one with `train()`.")
    for name in names:
        reader.model(name)
    able = models_with_list(workspace, number)
    absent = [name for name in names if name not in able]
    if len(absent) == len(names):
        raise InputError(
            f"This case is not one of those that {' or '.join(absent)} has a list for. "
            "Stored lists cannot answer for another."
        )

    def top(name: str) -> pd.DataFrame:
        is_stored = k <= LIST_DEPTH and has_stored_list(reader, name, number)
        if spec_of(reader.manifest, name).scores_live and not is_stored:
            return workspace.worker.call([name], _live_list, who, name, k)
        lists, served = (reader.model_table(name, table) for table in ("lists", "served"))
        return reader.frame(
            f"""SELECT rank, item, score, fallback FROM {lists} JOIN {served} USING (case_no)
                WHERE case_no = ? AND rank <= ? ORDER BY rank""",
            [number, k],
        )

    asked = [name for name in names if name not in absent]
    found, errors = ask_each(asked, top)
    codes = found.pop("item").to_numpy(int)
    found = found.join(item_table(case.vocabulary, codes))
    found["hit"] = pd.Index(codes).isin(case.targets[0])
    columns = ["model", "rank", "item", "name", "score", "hit", "fallback", "label"]
    answered = [name for name in dict.fromkeys(asked) if name not in errors]
    changed = workspace.reader.manifest.change_notes(answered)  # asking may just have shown one
    return Recommendations(found[columns], answered, errors, absent, changed)


def models_with_list(workspace: "Workspace", number: int | None) -> list[str]:
    """Those that score live, and those that have a stored list for this case."""
    reader = workspace.reader
    return [
        name
        for name, spec in ready_specs(reader.manifest).items()
        if spec.scores_live or (number is not None and has_stored_list(reader, name, number))
    ]


def models_with_stored_list(workspace: "Workspace", number: int | None, k: int) -> list[str]:
    """Those that can give their top `k` without being loaded."""
    if number is None or k > LIST_DEPTH:
        return []
    reader = workspace.reader
    return [m for m in reader.manifest.ready_models() if has_stored_list(reader, m, number)]


def ask_each(
    models: Sequence[str], ask: Callable[[str], pd.DataFrame]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The answers under a `model` column, and why the others failed. Raises if all did."""
    answers, errors = {}, {}
    for name in models:
        try:
            answers[name] = ask(name)
        except ModelError as error:
            errors[name] = str(error)
    if not answers:
        raise ModelError(" ".join(f"{name}: {cause}" for name, cause in errors.items()))
    table = pd.concat(answers, names=["model", None])
    return table.reset_index("model").reset_index(drop=True), errors


def browse(
    workspace: "Workspace",
    interest: Interest = "latest",
    *,
    k: int | None = None,
    limit: int = 20,
    cohort: str | None = None,
) -> pd.DataFrame:
    """Test cases on which the models `disagree`, `all_miss` or `all_hit`, or the `latest`."""
    among = None if cohort is None else saved.find_cohort(workspace.store, cohort).cases
    return browsing.browse(workspace.reader, interest, workspace.cutoff(k), limit, among)


def cases_of(workspace: "Workspace", user: str, limit: int = 20) -> pd.DataFrame:
    """A user's cases, the latest first: `case`, `title`, `events`, `time`, `request`, `choices`."""
    found = latest_cases_of(workspace, user, limit)
    among, wanted = sql_among("case_no", np.sort(found["case"]))
    chosen = workspace.reader.frame(f"SELECT case_no FROM targets WHERE {among}", wanted=wanted)
    counts = chosen["case_no"].value_counts().reindex(found["case"], fill_value=0)
    return found.assign(choices=counts.to_numpy())


def latest_cases_of(workspace: "Workspace", user: str, limit: int = 20) -> pd.DataFrame:
    """`cases_of` without the `choices`, which take longest to read."""
    person = person_of(workspace.reader, user)
    return _cases(workspace, "false" if person is None else f"person = {person}", limit)


def latest_requests(workspace: "Workspace", *, with_choice: bool, limit: int = 20) -> pd.DataFrame:
    """In the columns of `latest_cases_of`."""
    chosen = " AND case_no IN (SELECT case_no FROM targets)" if with_choice else ""
    return _cases(workspace, f"period = {request_period(workspace.summary().task)}{chosen}", limit)


def latest_case(workspace: "Workspace") -> Who:
    return Who(case=int(latest_numbers(workspace.reader, 1, f"period = {TEST}")[0]))


def data_name(workspace: "Workspace") -> str:
    """Short, for a link. It changes when an import numbers the cases anew."""
    return workspace.reader.manifest.data.fingerprint[:6]


def is_user(workspace: "Workspace", text: str) -> bool:
    return person_of(workspace.reader, text) is not None


def search(workspace: "Workspace", text: str, limit: int = 10) -> pd.DataFrame:
    """Users and sessions whose id starts with `text`: columns `user` and `session`."""
    return workspace.reader.frame(
        """WITH found AS (
               (SELECT person, NULL AS session, user_id AS id FROM people
                WHERE starts_with(lower(user_id), lower($1)) ORDER BY length(id), id LIMIT $2)
               UNION ALL
               (SELECT person, session_id, session_id AS id FROM sessions
                WHERE starts_with(lower(session_id), lower($1))
                ORDER BY length(id), id LIMIT $2))
           SELECT user_id AS user, session FROM found LEFT JOIN people USING (person)
           ORDER BY length(id), id, session NULLS FIRST LIMIT $2""",
        [text.strip(), limit],
    )


def cohorts(workspace: "Workspace") -> dict[str, saved.Cohort]:
    return saved.load_cohorts(workspace.store)


def save_cohort(
    workspace: "Workspace", name: str, cases: Sequence[int], description: str = ""
) -> None:
    saved.save_cohort(workspace.store, name, cases, description)


def _cases(workspace: "Workspace", condition: str, limit: int) -> pd.DataFrame:
    reader = workspace.reader
    found = reader.frame(
        f"""SELECT {TITLE_COLUMNS}, stop - start AS events, time,
                   period = {request_period(reader.summary.task)} AS request
            FROM cases WHERE {condition} ORDER BY time DESC, case_no DESC LIMIT ?""",
        [limit],
    )
    found.insert(1, "title", titles_of(reader, found))
    return found.rename(columns={"case_no": "case"})[["case", "title", "events", "time", "request"]]


def _live_list(cache: ModelCache, who: Who, model: str, k: int) -> pd.DataFrame:
    (outcomes,) = outcomes_of(cache.model(model), load_case(cache.reader, who), k)
    return outcomes.lists.drop(columns="case_no").assign(fallback=outcomes.served["fallback"][0])
