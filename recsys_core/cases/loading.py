"""Reading stored cases back as arrays. Only the events that they need are read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import Ragged
from recsys_core.cases.vocabulary import FIELDS, Attribute, Terms, Vocabulary, pick
from recsys_core.store.manifest import Inputs
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST

SECONDS = "coalesce(epoch(time), 'nan')"
MAX_LISTED = 500  # numbers that are written out in a query


def load_vocabulary(reader: Reader, inputs: Inputs | None = None) -> Vocabulary:
    """That of a fit with these `inputs` or, by default, of one made now."""
    inputs = inputs or reader.manifest.data.inputs
    key = ("vocabulary", inputs.model_dump_json())
    return reader.remember(key, lambda: _read_vocabulary(reader, inputs))


def load_cases(reader: Reader, numbers: Sequence[int] | Array) -> Cases:
    """The cases with these numbers, in this order."""
    distinct, order = np.unique(np.asarray(numbers, dtype=np.int64), return_inverse=True)
    condition, wanted = sql_among("case_no", distinct)
    return read_cases(reader, condition, wanted=wanted).take(order)


def load_test_cases(reader: Reader, *, sample: int | None = None) -> Cases:
    """All test cases, or the same random `sample` of them every time."""
    numbers = test_numbers(reader)
    if sample is not None and sample < len(numbers):
        numbers = np.sort(np.random.default_rng(0).choice(numbers, sample, replace=False))
    return load_cases(reader, numbers)


def model_numbers(reader: Reader, model: str) -> Array:
    """The cases that a model is judged on, in rising order."""
    query = f"SELECT case_no FROM {reader.model_table(model, 'served')}"
    numbers: Array = reader.remember(query, lambda: np.sort(reader.columns(query)["case_no"]))
    return numbers


def test_numbers(reader: Reader) -> Array:
    """In rising order, which is that of time. An erasure leaves gaps."""
    query = f"SELECT case_no FROM cases WHERE period = {TEST} ORDER BY case_no"
    numbers: Array = reader.remember(query, lambda: reader.arrays(query)["case_no"])
    return numbers


def known_events(reader: Reader) -> str:
    """SQL for the `person` and `item` of each event that a model can have learned from."""
    if reader.summary.task.traits.is_trainable:
        return f"(SELECT person, item FROM log WHERE period < {TEST})"
    return """(SELECT person, item FROM log UNION ALL
               SELECT person, item FROM targets JOIN cases USING (case_no))"""


def latest_numbers(reader: Reader, count: int, condition: str = "true") -> Array:
    """The latest `count` of the cases that meet an SQL `condition`, in rising order."""
    query = f"SELECT case_no FROM cases WHERE {condition} ORDER BY case_no DESC LIMIT {count}"
    return np.sort(reader.arrays(query)["case_no"])


def read_cases(
    reader: Reader,
    condition: str,
    log: tuple[Array, Events] | None = None,
    last_period: int | None = None,
    **frames: Any,
) -> Cases:
    """The cases that meet an SQL `condition`, over `log` or the events up to `last_period`.

    What those lack is left out of the histories.
    """
    chosen = f"(FROM cases WHERE {condition})"
    cases = reader.arrays(
        f"""SELECT case_no, period, person, user_id, {SECONDS} AS time,
                   start, stop, held_start, held_stop
            FROM {chosen} LEFT JOIN people USING (person) ORDER BY case_no""",
        **frames,
    )
    numbers, user_ids = cases["case_no"], cases["user_id"]
    anonymous = np.ma.getmaskarray(user_ids)
    if log is None:
        needed, wanted = sql_among("event", covered(cases["start"], cases["stop"]))
        needed += "" if last_period is None else f" AND period <= {last_period}"
        log = read_events(reader, needed, wanted=wanted)
    event_numbers, events = log
    earlier, earlier_bought = _read_holdings(reader, cases["held_start"], cases["held_stop"])
    among, wanted = sql_among("case_no", numbers)

    def items_by_case(table: str) -> Ragged:
        query = f"SELECT case_no, item FROM {table} WHERE {among} ORDER BY ALL"
        rows = reader.arrays(query, wanted=wanted)
        owners = np.searchsorted(numbers, rows["case_no"])
        return Ragged.from_owners(owners, rows["item"], len(numbers))

    profiles = reader.frame(f"FROM profiles WHERE {among} ORDER BY case_no", wanted=wanted)
    return Cases(
        events,
        history=_ranges(np.arange(len(events)), event_numbers, cases["start"], cases["stop"]),
        targets=items_by_case("targets"),
        earlier=earlier,
        earlier_bought=earlier_bought,
        allowed=items_by_case("allowed"),
        number=numbers,
        person=cases["person"],
        user_id=pick(np.asarray(user_ids), np.where(anonymous, -1, np.arange(len(numbers)))),
        time=cases["time"],
        profile=encode_profiles(events.vocabulary, profiles),
        is_training=cases["period"] < TEST,
    )


def read_events(reader: Reader, condition: str, **frames: Any) -> tuple[Array, Events]:
    """The numbers of the events that meet an SQL `condition`, and the events."""
    rows, events = read_log(reader, condition, **frames)
    return rows["event"], events


def read_log(reader: Reader, condition: str, **frames: Any) -> tuple[dict[str, Array], Events]:
    """As `read_events`, but with the `event` and `period` of each."""
    vocabulary = load_vocabulary(reader)
    unused = [field for field in FIELDS if not len(vocabulary.terms[field])]
    query = f"""SELECT * EXCLUDE ({", ".join(["time", *unused])}), {SECONDS} AS time
                FROM log WHERE {condition}"""
    rows = _in_order(reader.columns(query, **frames), "event")
    codes = np.full((len(rows["event"]), len(FIELDS)), -1, dtype=np.int32)
    for at, field in enumerate(FIELDS):
        if field not in unused:
            codes[:, at] = rows[field]
    spoken = np.flatnonzero(rows["text"] >= 0)
    texts, places = np.unique(rows["text"][spoken], return_inverse=True)
    among, wanted = sql_among("text", texts)
    query = f"SELECT sentence FROM sentences WHERE {among} ORDER BY text"
    text = np.empty(len(codes), dtype=object)
    text[spoken] = reader.arrays(query, wanted=wanted)["sentence"][places]
    plain = {name: rows[name] for name in ("person", "session", "time", "is_call", "bought")}
    numbers = {name: rows[name] for name in ("event", "period")}
    return numbers, Events(vocabulary, codes=codes, text=text, **plain)


def encode_profiles(vocabulary: Vocabulary, profiles: pd.DataFrame) -> Array:
    columns = [each.encode(profiles[each.name]) for each in vocabulary.attributes]
    return np.column_stack([np.empty((len(profiles), 0)), *columns])


def sql_among(column: str, numbers: Array) -> tuple[str, pd.DataFrame]:
    """SQL for membership in sorted `numbers`, and its table. The bounds let DuckDB skip blocks."""
    wanted = pd.DataFrame({"number": numbers})
    if not len(numbers):
        return "false", wanted
    bounds = f"{column} BETWEEN {numbers[0]} AND {numbers[-1]}"
    if numbers[-1] - numbers[0] + 1 == len(numbers):
        return bounds, wanted
    if len(numbers) <= MAX_LISTED:  # a list lets it skip the blocks between them too
        return f"{bounds} AND {column} IN ({', '.join(map(str, numbers))})", wanted
    return f"{bounds} AND {column} IN (SELECT number FROM wanted)", wanted


def covered(starts: Array, stops: Array) -> Array:
    """Every number that lies in some range, once."""
    order = np.argsort(starts, kind="stable")
    reach = np.maximum.accumulate(stops[order])
    begin = np.maximum(starts[order], np.append(0, reach[:-1]))
    fresh = Ragged.from_lengths(begin, reach - begin)
    return np.asarray(np.repeat(begin, fresh.lengths) + fresh.positions())


def _ranges(values: Array, numbers: Array, starts: Array, stops: Array) -> Ragged:
    order = order_by(starts)  # searching in order stays within the processor's cache
    places = np.empty((2, len(starts)), dtype=np.int64)
    places[:, order] = np.searchsorted(numbers, [starts[order], stops[order]])
    return Ragged(values, *places)


def _in_order(rows: dict[str, Array], key: str) -> dict[str, Array]:
    """Rows mostly come as they are stored, in order, which ORDER BY would not notice."""
    if (rows[key][1:] > rows[key][:-1]).all():
        return rows
    order = order_by(rows[key])
    return {name: column[order] for name, column in rows.items()}


def _read_holdings(reader: Reader, starts: Array, stops: Array) -> tuple[Ragged, Ragged]:
    read = needed = covered(starts, stops)
    if len(needed) and needed[-1] - needed[0] < 3 * len(needed):  # quicker to read the gaps too
        read = np.arange(needed[0], needed[-1] + 1)
    among, wanted = sql_among("holding", read)
    rows = _in_order(reader.columns(f"FROM holdings WHERE {among}", wanted=wanted), "holding")
    is_needed = np.isin(rows["holding"], needed)  # the gaps hold people's later items
    rows = {name: column[is_needed] for name, column in rows.items()}
    bought = rows["bought"]
    return (
        _ranges(rows["item"], rows["holding"], starts, stops),
        _ranges(rows["item"][bought], rows["holding"][bought], starts, stops),
    )


def _read_vocabulary(reader: Reader, inputs: Inputs) -> Vocabulary:
    terms = {}
    for field in FIELDS:
        rows = reader.arrays("SELECT term FROM terms WHERE field = ? ORDER BY code", [field])
        terms[field] = Terms(rows["term"], inputs.known.get(field, 0))
    items = reader.arrays("SELECT name, requires, candidate FROM catalogue ORDER BY item")
    summary = reader.summary
    return Vocabulary(
        task=summary.task,
        terms=terms,
        item_names=items["name"],
        requires=items["requires"],
        candidate=items["candidate"],
        exclude_repeats=summary.repeats == "exclude",
        attributes=tuple(Attribute(**dict(each)) for each in inputs.profile),
        exclude_viewed=not summary.task.traits.predicts_purchases or summary.excludes_viewed,
        has_goal=summary.goal is not None,
        time_zone=summary.time_zone,
    )
