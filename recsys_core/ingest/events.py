"""The event log."""

import re
from typing import Any

from recsys_core.errors import InputError
from recsys_core.ingest.flat import store_flat_attributes
from recsys_core.ingest.header import key
from recsys_core.ingest.labels import merge_spellings
from recsys_core.ingest.numbers import number, try_number
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.several_ids import with_row_per_item
from recsys_core.ingest.table import FEW_VALUES, Table
from recsys_core.ingest.times import instant
from recsys_core.messages import counted, listed
from recsys_core.store.source_events import delete_events, set_in_events
from recsys_core.store.sql import literal, literals, quoted, scalar, translated

_CALLS = ("call", "calls", "phone", "phone call", "telephone", "conversation")
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    "test": "test",
}
_IDS = ("user_id", "session_id", "item_id")
_MAX_UNTIMED = 0.01
_RETURNS = re.compile(r"(.*[^a-z])?(return|refund|cancel+|cancel+ation)(s|ed)?([^a-z].*)?")


def is_return(action: str) -> bool:
    return bool(_RETURNS.fullmatch(re.sub("(?<=[a-z])(?=[A-Z])", " ", action).lower()))


def read_events(reader: Reader, source: Any, role: str = "events") -> None:
    store_events(reader, reader.load_fields(source, role), "test" if role == "test" else None)


def store_events(reader: Reader, table: Table, split: str | None) -> None:
    """Append a table of the events' fields. `split` overrides the table's own."""
    table = with_row_per_item(reader, table)
    values = {c: table.id_unless_placeholder(c) for c in _IDS if c in table}
    values |= {c: _label(table, c) for c in ("action", "section", "object") if c in table}
    if "text" in table:
        values["text"] = table.text("text", missing=("",))
    content = [value for name, value in values.items() if name not in ("user_id", "session_id")]
    table.drop_rows(" AND ".join(f"{v} IS NULL" for v in content), "with no item and no action")
    if "time" in table:
        values["time"] = time_of(table)
    if "position" in table:
        values["position"] = number(table, "position")
    if "channel" in table:
        values["channel"] = _channel(table)
    if "event_id" in table:
        values["event_id"] = table.text("event_id")
    values |= _money(reader, table, values.get("action", "NULL"))
    values["split"] = literal(split) if split else split_of(table)
    start = reader.next_row("source_events")
    if not reader.insert("source_events", table, **values):
        raise InputError(f"{table.label} has no row with an item or an action.")
    if values.get("time", "NULL") != "NULL":
        _drop_untimed(table, values["time"], start)
    store_flat_attributes(reader, table)
    table.drop()


def settle_events(reader: Reader) -> None:
    """Make the promises of `source_events` hold, whichever files filled it."""
    db, note = reader.db, reader.log.note
    events, timed, with_user = db.execute(
        "SELECT count(*), count(time), count(user_id) FROM source_events"
    ).fetchall()[0]
    if 0 < timed < events:
        raise InputError(
            f"{events - timed:,} of {events:,} events have no time, so they cannot be put in "
            "order. Give every file a time column. Or ignore times with `map={'time': ''}`."
        )
    if 0 < with_user < events:
        note("assumed", f"Anonymous: {counted(events - with_user, 'event')} with no user.")
    if with_user < events:
        nobodys = "user_id IS NULL AND session_id IS NULL"
        if alone := scalar(db, f"SELECT count(*) FROM source_events WHERE {nobodys}"):
            set_in_events(db, "session_id", f"if({nobodys}, 'anonymous-' || row, session_id)")
            note(
                "assumed",
                f"{counted(alone, 'event')} with neither user nor session: each is a session.",
            )
    for column in ("action", "section"):
        merge_spellings(db, reader.log, "source_events", column)
    # The products of one event may share its id. Hashes narrow down the rows to sort.
    same = "event_id, user_id, session_id, item_id, action, time"
    sent_again = f"""row IN (
        SELECT row FROM source_events WHERE event_id NOTNULL AND hash({same}) IN (
            SELECT hash({same}) AS h FROM source_events WHERE event_id NOTNULL
            GROUP BY h HAVING count(*) > 1)
        QUALIFY row > min(row) OVER (PARTITION BY {same}))"""
    if repeats := delete_events(db, sent_again):
        note("dropped", f"{counted(repeats, 'event')} sent again under the same event_id.")


def split_of(table: Table) -> str:
    """SQL for the file's own split. A column of other values, such as an A/B test's, is not one."""
    if "split" not in table:
        return "NULL"
    found = {raw: clean.lower() for raw, clean in _distinct(table, "split").items() if clean}
    if other := sorted(set(found.values()) - set(_SPLITS)):
        table.log.note(
            "dropped",
            f"{table.label}: {table.names['split']} is not used, since it holds "
            f"{listed(other, 3)} and not only train, validation and test.",
        )
        return "NULL"
    return translated("split::VARCHAR", {raw: _SPLITS[name] for raw, name in found.items()}, "NULL")


def _distinct(table: Table, column: str) -> dict[str, str | None]:
    """Each value as written, and cleaned. Cleaning a few labels is cheaper than every row."""
    name = quoted(column)
    return dict(
        table.db.execute(
            f"""SELECT {name}::VARCHAR, {table.category(column)}
            FROM (SELECT DISTINCT {name} FROM {table} WHERE {name} IS NOT NULL)"""
        ).fetchall()
    )


def _label(table: Table, column: str) -> str:
    untidy = {raw: clean for raw, clean in _distinct(table, column).items() if raw != clean}
    raw = f"{quoted(column)}::VARCHAR"
    return table.category(column) if len(untidy) > FEW_VALUES else translated(raw, untidy, raw)


def _money(reader: Reader, table: Table, action: str) -> dict[str, str]:
    """SQL for the value and, where a negative quantity marks returns, for the action."""
    amounts, mapped = {}, {key(entry.rpartition(".")[2]) for entry in reader.sources.map}
    for name in [name for name in ("quantity", "price", "value") if name in table]:
        value, unreadable = try_number(table, name)
        # A column that only has the name, such as an event's free `value`, holds no amounts.
        if name in mapped or table.count(unreadable) <= table.count(f"{value} IS NOT NULL") / 10:
            amounts[name] = number(table, name)
            table.refuse(name, f"isinf({value})", "is not an amount.")
        else:
            text = f"{table.names[name]} is not used, since it holds more than numbers."
            table.log.note("dropped", f"{table.label}: {text}")
    quantity, price = amounts.get("quantity", "1"), amounts.get("price", "NULL")
    money = f"coalesce({amounts.get('value', 'NULL')}, {quantity} * {price})"
    values = {"value": money} if amounts else {}
    if returns := table.count(f"{quantity} < 0"):
        actions = _distinct(table, "action").values() if "action" in table else ()
        said = literals(["return", *(each for each in actions if each and is_return(each))])
        is_unsaid = f"{quantity} < 0 AND coalesce({action} NOT IN ({said}), true)"
        values["action"] = f"if({is_unsaid}, 'return', {action})"
        text = f"Returns, which are no choices: {counted(returns, 'row')} with a negative quantity."
        table.log.note("assumed", text)
    return values


def _channel(table: Table) -> str:
    found = {raw: clean.lower() for raw, clean in _distinct(table, "channel").items() if clean}
    if other := sorted(set(found.values()) - {"web", *_CALLS}):
        table.log.note("assumed", f"These channels count as web: {listed(other)}.")
    calls = [raw for raw, name in found.items() if name in _CALLS]
    return f"if(channel::VARCHAR IN ({literals(calls)}), 'call', 'web')" if calls else "'web'"


def time_of(table: Table) -> str:
    if not table.any("time IS NOT NULL"):
        table.log.note("assumed", f"{table.label}: {table.names['time']} is empty.")
        return "NULL"
    # A spreadsheet writes a time of day as a moment of its day zero.
    clock = r"\s*(?:1899-12-3[01] )?(\d\d?:\d\d[\d:.]*\s*(?i:[ap]m)?)\s*"
    first = scalar(table.db, f"SELECT time::VARCHAR FROM {table} WHERE time IS NOT NULL LIMIT 1")
    if "date" in table and scalar(table.db, f"SELECT {literal(first)} SIMILAR TO '{clock}'"):
        table.edit(
            rf"""ALTER TABLE {table} ALTER time TYPE VARCHAR USING
            regexp_replace(trim(date::VARCHAR), ' 00:00:00$', '') || ' '
            || regexp_replace(time::VARCHAR, '^{clock}$', '\1')"""
        )
        table.names["time"] = f"{table.names['date']} and {table.names['time']}"
    return instant(table, "time")


def _drop_untimed(table: Table, time: str, start: int) -> None:
    """After the events from row `start` on are stored, which spares parsing their times twice."""
    untimed = delete_events(table.db, f"time IS NULL AND row >= {start}")
    if untimed > _MAX_UNTIMED * table.count():
        table.refuse(
            "time",
            f"{time} IS NULL",
            f"is no time: {counted(untimed, 'row')} cannot be put in order. Fill in or remove "
            "them. Or ignore times with `map={'time': ''}`.",
        )
    if untimed:
        table.drop_rows(f"{time} IS NULL", "with no time")
