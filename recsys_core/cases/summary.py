"""What can be said of stored cases as a whole: their summary, and their fingerprint."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from recsys_core.cases.building import BuiltCases
from recsys_core.cases.requests import request_attributes, request_period
from recsys_core.store.manifest import DataSummary, Note
from recsys_core.store.shown import narrowed
from recsys_core.store.sql import is_view, literal, quoted
from recsys_core.store.tables import PARTITION_TABLES, TEST, VALIDATION

RARE_REPEATS = 0.01
SMALL_CATALOGUE = 30
MAX_SHARED_REQUESTS = 0.2
_SHOWN = "typed_recommendations"
_SHARED_TABLES = ("terms", "catalogue", "users", "item_features", "edges", "pictures")


def summarise(
    db: DuckDBPyConnection,
    built: BuiltCases,
    *,
    has_clicks: bool,
    time_zone: str = "UTC",
    item_codes: Sequence[str] = (),
) -> DataSummary:
    """`db` has the views of the built tables."""
    settings, facts, notes = built.settings, built.facts, list(built.notes)
    assert settings.task
    repeats = settings.repeats or _choose_repeats(db, notes)
    by_purchase = settings.task.traits.predicts_purchases and repeats == "exclude"
    attributes = db.sql("FROM profiles").columns[1:]
    test_from = _value(db, f"min(time) FROM cases WHERE period = {TEST}")
    of_requests = request_attributes(db)
    times = [facts.first_time, facts.last_time, *_value(db, "[min(time), max(time)] FROM cases")]
    first_time, last_time = (end(filter(None, times), default=None) for end in (min, max))
    has_requests = is_view(db, "runs")
    counts = built.counts | count_cases(db, request_period(settings.task) if has_requests else None)
    counts |= {"users": _value(db, "count(*) FROM people")}
    present = {
        "times": facts.timed or (not settings.task.traits.is_trainable and last_time),
        "users": _value(db, "EXISTS (FROM people)"),
        "calls": _value(db, "EXISTS (FROM log WHERE is_call)"),
        "profiles": set(attributes) - set(of_requests),
        "attributes": _value(db, "count(*) FROM item_features"),
        "edges": _value(db, "count(*) FROM edges"),
        "values": _value(db, "count(value) FROM targets"),
        "propensities": _value(db, f"EXISTS (FROM {_SHOWN} WHERE propensity NOTNULL)"),
        "clicks": has_clicks,
        "arms": has_requests and _has_arms(db),
    }
    return DataSummary(
        task=settings.task,
        events=facts.events or _value(db, "count(*) FROM targets"),
        **counts,
        first_time=first_time.isoformat() if first_time else None,
        last_time=last_time.isoformat() if last_time else None,
        test_from=test_from and test_from.isoformat(),
        goal=(settings.goal or "purchase") if facts.has_goal else None,
        task_gap_days=settings.task_gap_days,
        repeats=repeats,
        excludes_viewed=by_purchase and _is_viewed_never_bought(db, notes),
        default_k=3 if _value(db, "count(*) FROM catalogue") <= SMALL_CATALOGUE else 10,
        has=[name for name, is_present in present.items() if is_present],
        attributes=attributes,
        request_attributes=of_requests,
        item_codes=list(item_codes),
        simulated=settings.simulated,
        time_zone=time_zone,
        notes=notes,
    )


def count_cases(
    db: DuckDBPyConnection, request_period: int | None, prefix: str = ""
) -> dict[str, int]:
    has_choice = f"case_no IN (SELECT case_no FROM {prefix}targets)"
    conditions = {
        "train_cases": f"period < {VALIDATION}",
        "validation_cases": f"period = {VALIDATION}",
        "test_cases": f"period = {TEST} AND {has_choice}",
        "requests": f"period = {request_period}" if request_period else "false",
    }
    return {
        name: _value(db, f"count(*) FROM {prefix}cases WHERE {c}") for name, c in conditions.items()
    }


def fingerprint_of(db: DuckDBPyConnection, summary: DataSummary) -> str:
    """A digest of all that a model or a figure depends on: rows, column names and rules."""
    present = {name for (name,) in db.execute("SHOW TABLES").fetchall()}
    digests = [
        (
            db.sql(f"FROM {quoted(table)}").columns,
            _value(db, f"sum(hash({_content(db, table)})) FROM {quoted(table)} whole_row"),
        )
        for table in (*PARTITION_TABLES, *_SHARED_TABLES, _SHOWN, "sentence_vectors")
        if table in present and _value(db, f"EXISTS (FROM {table})")
    ]
    rules = (summary.task.value, summary.repeats, "clicks" in summary.has)
    return hashlib.sha256(repr((rules, digests)).encode()).hexdigest()[:16]


def _content(db: DuckDBPyConnection, table: str) -> str:
    """SQL for a row, which is the same however its table is stored."""
    if table != _SHOWN:
        return "whole_row"
    columns = narrowed(
        db, "recommendations", _SHOWN, {name: name for name in db.sql(f"FROM {_SHOWN}").columns}
    )
    return ", ".join([literal(list(columns)), *columns.values()])


def _has_arms(db: DuckDBPyConnection) -> bool:
    """There are several systems, and hardly any of each one's requests went to another too."""
    if not _value(db, "EXISTS (FROM runs WHERE model NOTNULL)"):
        return False
    shared = "SELECT case_no FROM lists GROUP BY case_no HAVING count(*) > 1"
    shares = f"SELECT avg((case_no IN ({shared}))::INTEGER) AS shared FROM lists GROUP BY model"
    lists = "WITH lists AS (SELECT DISTINCT case_no, model FROM runs)"
    are_apart = f"count(*) > 1 AND max(shared) < {MAX_SHARED_REQUESTS}"
    return bool(_value(db, f"{are_apart} FROM ({lists} {shares})"))


def _value(db: DuckDBPyConnection, selection: str) -> Any:
    return db.execute(f"SELECT {selection}").fetchall()[0][0]


def _choose_repeats(db: DuckDBPyConnection, notes: list[Note]) -> Literal["allow", "exclude"]:
    later = f"(FROM cases WHERE period >= {TEST})"
    share = _value(db, f"avg(repeat::INTEGER) FROM targets ANTI JOIN {later} USING (case_no)")
    if share is None:
        return "allow"
    rare = share < RARE_REPEATS
    text = (
        f"{share:.1%} of training targets repeat a person's earlier item, so earlier items are "
        f"{'excluded from' if rare else 'allowed in'} recommendations. `repeats=` changes that."
    )
    notes.append(Note(kind="assumed", text=text))
    return "exclude" if rare else "allow"


def _is_viewed_never_bought(db: DuckDBPyConnection, notes: list[Note]) -> bool:
    """A look at an item mostly announces its purchase, but some logs end just before that look."""
    viewed = """EXISTS (FROM log WHERE log.person = cases.person AND log.item = targets.item
                         AND event >= start AND event < stop)::INTEGER"""
    share = _value(
        db,
        f"avg({viewed}) FROM targets JOIN cases USING (case_no) WHERE cases.period < {TEST} "
        "AND EXISTS (FROM log WHERE item >= 0 AND NOT bought)",
    )
    if share is None or share >= RARE_REPEATS:
        return False
    text = f"{share:.1%} of training purchases were viewed first, so viewed items are excluded too."
    notes.append(Note(kind="assumed", text=text))
    return True
