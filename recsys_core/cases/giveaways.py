"""Finding what makes hits easy: actions that give the target away, and items in every basket."""

import numpy as np
import pandas as pd

from recsys_core.cases.loading import latest_numbers, load_cases
from recsys_core.ingest.check import Finding, share
from recsys_core.messages import Option
from recsys_core.store.reader import Reader
from recsys_core.store.sql import literal, quoted

LATEST_CASES = 5_000
LATEST_EVENTS = 200
MIN_CASES = 10
MIN_HIT_RATE = 0.8

LATEST_TARGETS = 500_000
MIN_PEOPLE = 20  # of a group in which an item is common
COMMON_SHARE = 1 / 3
MOST_ITEMS = 3


def check_giveaways(reader: Reader) -> list[Finding]:
    """A finding for each action whose latest item in a history is nearly always a target."""
    if reader.summary.task.traits.history == "person":
        return []
    findings = []
    for action, cases, hits in reader.remember("giveaways", lambda: _giveaways(reader)):
        text = (
            f"{'An earlier event' if action is None else f'The action {action!r}'} names the "
            f"target in {share(hits, cases)} of {cases:,} cases, so a model need only repeat it."
        )
        if action is not None:
            ending = Option("checkout", action)
            text += f" If people have chosen by then, end histories there: {ending}."
        findings.append(Finding("Free hits", text, True))
    return findings or [Finding("Free hits", "No action gives the target away.")]


def _giveaways(reader: Reader) -> list[tuple[str | None, int, int]]:
    """Each such action, the cases that have it with an item, and those in which that is a hit."""
    recent = _recent(reader, "cases", LATEST_CASES)
    cases = load_cases(reader, latest_numbers(reader, LATEST_CASES, recent))
    owners, rows = cases.history.tail(LATEST_EVENTS).flat()
    items, actions = cases.events.codes[rows, :2].T
    seen = pd.DataFrame({"case": owners, "action": actions, "item": items})[items >= 0]
    targets = pd.DataFrame(dict(zip(("case", "item"), cases.targets.flat(), strict=True)))
    guesses = seen.drop_duplicates(["case", "action"], keep="last")
    guesses = guesses.merge(targets.assign(hit=1), how="left")
    counts = guesses.groupby("action")["hit"].agg(["size", "count"])
    # Where nearly everyone chooses one item, any action names it and gives nothing away.
    most_popular = targets["item"].value_counts().max() / len(cases)
    least = max(MIN_HIT_RATE, (1 + most_popular) / 2)
    counts = counts[(counts["size"] >= MIN_CASES) & (counts["count"] > least * counts["size"])]
    counts = counts.sort_values("count", ascending=False, kind="stable")
    names = cases.vocabulary.terms["action"].decode(np.asarray(counts.index))
    return list(zip(names, counts["size"], counts["count"], strict=True))


def check_common_items(reader: Reader) -> list[Finding]:
    """A finding for each item that stands out in the choices of everyone, or of a large group."""
    findings = []
    for item_id, name, group, cases, hits in reader.remember("common", lambda: _common(reader)):
        text = (
            f"{item_id}{f' ({name})' if name and name != item_id else ''} is chosen in "
            f"{share(hits, cases)} of the {cases:,} cases with a choice"
            + (f" where {group}, and far less often in the others. " if group else ". ")
            + f"It is an easy hit{', and can make a gap by itself' if group else ''}. If it is no "
            f"product, such as postage, leave it out with {Option('exclude_items', item_id)}."
        )
        findings.append(Finding("Common items", text, True))
    return findings or [Finding("Common items", "No item stands out in what people choose.")]


def _recent(reader: Reader, table: str, rows: int) -> str:
    """A condition that the table's latest `rows` meet, by which DuckDB skips most of the others."""
    data = reader.manifest.data
    cases = data.summary.train_cases + data.summary.validation_cases
    first = max(data.next_case, cases + max(data.summary.test_cases, data.summary.requests)) - rows
    query, step = f"SELECT count(*) FROM {table} WHERE case_no >= ?", rows
    while first > 0 and reader.rows(query, [first])[0][0] < rows:
        first, step = first - step, step * 4
    return f"case_no >= {first}"


def _common(reader: Reader) -> list[tuple[str, str | None, str, int, int]]:
    """Twice as often as the third item, since in a small catalogue every item is common."""
    columns = reader.rows("DESCRIBE profiles")
    names = [name for name, kind, *_ in columns if kind == "VARCHAR"]
    values = "".join(f", profile.{quoted(name)} AS v{nth}" for nth, name in enumerate(names))
    groups = {f"v{nth}": f"{literal(name)} || ' is ' || v{nth}" for nth, name in enumerate(names)}

    def by_group(selection: str, rows: str, *keys: str) -> str:
        return " UNION ALL ".join(
            f"SELECT {label} AS label, {selection} FROM {rows} GROUP BY {', '.join([key, *keys])}"
            for key, label in ({"label": "''"} | groups).items()
        )

    recent = _recent(reader, "targets", LATEST_TARGETS)
    return reader.rows(
        f"""WITH chosen AS (
                FROM targets WHERE {recent} ORDER BY case_no DESC, item LIMIT {LATEST_TARGETS}),
            members AS (
                SELECT case_no, own.person {values}
                FROM (FROM cases WHERE {recent}) own SEMI JOIN chosen USING (case_no)
                LEFT JOIN (FROM profiles WHERE {recent}) profile USING (case_no)),
            choices AS (FROM members JOIN chosen USING (case_no)),
            sizes AS (
                FROM ({by_group("count(*) AS cases, count(DISTINCT person) AS people", "members")})
                WHERE people >= {MIN_PEOPLE}),
            counts AS (
                FROM ({by_group("item, count(*) AS hits", "choices", "item")})
                JOIN sizes USING (label)),
            common AS (
                FROM counts QUALIFY hits >= {COMMON_SHARE} * cases AND hits >= 2 * coalesce(
                    nth_value(hits, 3) OVER (PARTITION BY label ORDER BY hits DESC
                    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING), cases))
            SELECT item_id, name, own.label, own.cases, own.hits
            FROM common own JOIN counts total ON total.label = '' AND total.item = own.item
            JOIN catalogue ON catalogue.item = own.item
            WHERE own.label = ''
               OR own.hits / own.cases > 2 * (total.hits - own.hits) / (total.cases - own.cases)
            QUALIFY row_number() OVER (PARTITION BY own.item ORDER BY own.hits DESC, own.label) = 1
            ORDER BY own.hits DESC, item_id LIMIT {MOST_ITEMS}"""
    )
