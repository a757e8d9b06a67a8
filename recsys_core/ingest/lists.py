"""What another system showed and what people chose, with a row per item or a row per request."""

from contextlib import nullcontext
from typing import Any

from recsys_core.errors import InputError
from recsys_core.ingest import cells
from recsys_core.ingest.choices import as_stored, names_ids, store_choices, store_rows
from recsys_core.ingest.events import time_of
from recsys_core.ingest.fields import FIELDS
from recsys_core.ingest.flat import store_flat_attributes, store_request_attributes
from recsys_core.ingest.labels import merge_spellings
from recsys_core.ingest.numbers import number
from recsys_core.ingest.parts import FILE_NAME
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.sources import Sources
from recsys_core.ingest.staging import explained
from recsys_core.ingest.table import PADDING, Table
from recsys_core.messages import Option, listed
from recsys_core.store.database import connect
from recsys_core.store.sql import literals, quoted, scalar
from recsys_core.store.tables import create_source_tables

_OF_AN_ITEM = ("rank", "score", "propensity", "clicked", "relevance", "value")
_IN_RECORDS = {"item_id": ["id"], "score": ["rating"]}  # beside a field's usual spellings


def read_lists(reader: Reader, source: Any, role: str) -> None:
    """Read `impressions`, `recommendations` or `outcomes`."""
    table = reader.load_fields(source, role)
    with explained(table.label) if table.is_in_place else nullcontext():
        _store_lists(reader, table, role)


def _store_lists(reader: Reader, table: Table, role: str) -> None:
    _gather_lists(table, role)
    has_clicks = role == "impressions" and reader.sources.outcomes is None
    if has_clicks and "clicked" not in table:
        raise InputError(
            f"{table.label} has no column for clicked. "
            f"{reader.mapping.headers[role].describe()} "
            f"Say which it is with {Option('map', {'clicked': 'COLUMN'})}. "
            "Or give the choices as `outcomes=`. If there are none, give it as `recommendations=`."
        )
    is_per_request = _is_per_request(table, role)
    item = (
        f"nullif({cells.elements(table, 'item_id')}, [])" if is_per_request else table.id("item_id")
    )
    table.drop_rows(_is_missing(table, item_id=item), "with no item")
    keys = _keys(table, names_requests=has_clicks, is_per_request=is_per_request)
    if not table.count() and role != "outcomes":
        raise InputError(f"{table.label} has no row with both a user and an item.")
    items = table
    if is_per_request:
        table = _with_keys(reader, table, keys)
        keys = {name: name for name in keys}
        items = _row_per_item(reader, table, list(keys))
        item = items.id("item_id")
    if role != "outcomes":
        _store_shown(reader, items, item, keys, role)
    if role == "outcomes" or has_clicks:
        keys.pop("model", None)
        store_choices(reader, table, items, item, keys)
    reader.log.has_clicks |= role == "impressions" or (role == "outcomes" and "clicked" in table)
    if role != "outcomes":
        store_request_attributes(reader, table, keys, role)
    store_flat_attributes(reader, table, items)
    table.drop()


def read_scores(source: Any) -> tuple[Any, list[str]]:
    """One model's lists as an Arrow table of case_id, item_id, rank and score; what was dropped."""
    with connect() as db:
        create_source_tables(db)
        reader = Reader(db, Sources(recommendations=source), keeps_attributes=False)
        read_lists(reader, reader.sources.recommendations, "recommendations")
        models, without_case = db.execute(
            """SELECT list(DISTINCT model) FILTER (model NOTNULL), count(*) - count(case_id)
               FROM recommendations"""
        ).fetchall()[0]
        if without_case:
            raise InputError("`scores=` needs, in every row, a case_id from `export_cases()`.")
        if models and len(models) > 1:
            raise InputError(
                f"`scores=` holds several models ({listed(models)}). Add one at a time."
            )
        query = "SELECT case_id, item_id, rank, score FROM recommendations"
        dropped = [f"Dropped: {n.text}" for n in reader.log.notes if n.kind == "dropped"]
        return db.sql(query).to_arrow_table(), dropped


def _gather_lists(table: Table, role: str) -> None:
    """Make list columns of `rec_1` to `rec_10`, or of a list of records such as item and score."""
    lists = {}
    if places := [name for name in table.names if name.startswith("item_id ")]:
        texts = ", ".join(f"{quoted(name)}::VARCHAR" for name in ("item_id", *places))
        lists["item_id"] = f"[{texts}]"
    elif records := cells.record_fields(table, "item_id"):
        for name in (*_OF_AN_ITEM, "item_id"):  # last, since the others are taken from it
            spellings = FIELDS[role].get(name, []) + _IN_RECORDS.get(name, [])
            if found := [records[each] for each in spellings if each in records]:
                lists[name] = found[0]
    for name, values in lists.items():
        table.edit(
            f"""ALTER TABLE {table} ADD IF NOT EXISTS {name} VARCHAR;
                ALTER TABLE {table} ALTER {name} TYPE VARCHAR[] USING {values}"""
        )
        table.names.setdefault(name, name)
    for name in places:
        del table.names[name]


def _is_per_request(table: Table, role: str) -> bool:
    """A separator may also be part of an id: one that has a rank of its own, or was shown."""
    if cells.is_array(table, "item_id"):
        return True
    if role == "outcomes":
        is_one_id = cells.has_separator(table, "item_id") and table.any(
            f"{cells.elements(table, 'item_id')}[2] IS NOT NULL "
            "AND item_id::VARCHAR IN (SELECT item_id FROM recommendations)"
        )
    else:
        is_one_id = any(c in table and not cells.is_list(table, c) for c in ("rank", "score"))
    return not is_one_id and cells.has_separator(table, "item_id")


def _keys(table: Table, *, names_requests: bool, is_per_request: bool) -> dict[str, str]:
    """SQL for whose list a row is, when, and by which model."""
    keys = {
        name: table.id_unless_placeholder(name) for name in ("user_id", "case_id") if name in table
    }
    if not names_requests:
        table.drop_rows(_is_missing(table, **keys), "with no user")
    if "time" in table and (time := time_of(table)) != "NULL":
        keys["time"] = time
    if "model" in table:
        keys["model"] = table.by_value("model", table.text("model", missing=("",)))
    is_named = "case_id" in keys and not table.any(_is_missing(table, case_id=keys["case_id"]))
    if is_named or not names_requests:
        return keys

    user = keys.get("user_id", "NULL")
    session = table.id_unless_placeholder("session_id") if "session_id" in table else "NULL"
    owner = f"coalesce({user}, {session})"
    request = f"concat_ws(' ', {owner}, {keys.get('time', f'nullif({session}, {owner})')})"
    rule = "a session" if user == "NULL" or ("time" not in keys and session != "NULL") else "a user"
    rule = "a row" if user == session else rule + " at one time" * ("time" in keys)
    if is_per_request:
        nth = f"row_number() OVER (PARTITION BY {request}, {keys.get('model', '0')} ORDER BY rowid)"
        request, rule = f"concat_ws(' #', {request}, nullif({nth}, 1))", "a row"
    elif rule != "a row" and table.any(f"{owner} IS NULL"):
        rule += ", or else a row"
    table.log.note("assumed", f"{table.label}: with no case_id, a request is {rule}.")
    request = f"if({owner} IS NULL, 'row ' || (rowid + 1), {request})"
    return keys | {"case_id": f"coalesce({keys.get('case_id', 'NULL')}, {request})"}


def _is_missing(table: Table, **ids: str) -> str:
    return " AND ".join(f"{as_stored(table, name, sql)} IS NULL" for name, sql in ids.items())


def _with_keys(reader: Reader, table: Table, keys: dict[str, str]) -> Table:
    columns = {name: quoted(name) for name in table.names} | keys
    selected = ", ".join(f"{sql} AS {quoted(name)}" for name, sql in columns.items())
    keyed = reader.derive(table, f"SELECT {selected} FROM {table} ORDER BY rowid")
    keyed.names |= table.names
    table.drop()
    return keyed


def _row_per_item(reader: Reader, table: Table, keys: list[str]) -> Table:
    """With the other lists that run beside the items. A list's order is its rank."""
    items = cells.elements(table, "item_id")
    lists = {"item_id": items, "rank": f"range(1, len({items}) + 1)"}
    for name in [*_OF_AN_ITEM, *(name for name in table.names if name.startswith("items."))]:
        if name not in table:
            continue
        own = cells.elements(table, name)
        uneven = f"len({own}) NOT IN (0, len({items}))"
        if name == "clicked" and table.any(names_ids(own)):
            continue
        if not table.any(uneven):
            lists[name] = own
        elif name in ("clicked", "value"):  # they may be the request's
            continue
        elif cells.is_list(table, name):
            table.refuse(name, uneven, "does not have a value for each item of the list.")
        else:
            text = f"{table.names[name]} is not used, since it has no value for each item."
            table.log.note("dropped", f"{table.label}: {text}")
    unnested = ", ".join(f"unnest({sql}) AS {quoted(name)}" for name, sql in lists.items())
    shown = reader.derive(table, f"SELECT {', '.join(keys)}, {unnested} FROM {table}")
    shown.names |= {name: table.names[name] for name in lists if name in table}
    shown.refuse("item_id", "item_id = '...'", "stands for items that the export left out.")
    reader.db.execute(f"DELETE FROM {shown} WHERE {shown.id('item_id')} IS NULL")
    return shown


def _store_shown(reader: Reader, table: Table, item: str, keys: dict[str, str], role: str) -> None:
    is_integer = as_stored(table, "item_id", item) != item
    padding = "item_id = -1" if is_integer else f"{item} IN ({literals(PADDING)})"
    table.drop_rows(padding, "with an item such as -1, which only pads a list")
    values = {c: number(table, c) for c in ("rank", "score", "propensity") if c in table}
    if chance := values.get("propensity"):
        problem = (
            "is not the chance of a shown item, which is above 0 and at most 1. "
            "If the column is something else, give `map={'propensity': ''}`."
        )
        table.refuse("propensity", f"{chance} <= 0 OR {chance} > 1", problem)
    db = reader.db
    if not any(table.any(f"{values[c]} NOTNULL") for c in ("rank", "score") if c in values):
        request = ", ".join(keys[name] for name in ("user_id", "case_id") if name in keys)
        several = f"SELECT true FROM {table} GROUP BY {request} HAVING count(*) > 1 LIMIT 1"
        spaced = table.any(f"regexp_matches({item}, '[ ,;]')") and not table.any(
            f"regexp_matches({item}, '[ ,;][^\\d ,;]+([ ,;]|$)')"  # a word: a name, not ids
        )
        if role != "impressions" or spaced or scalar(db, several):
            raise InputError(
                f"{table.label} has no rank or score, so no list has an order. "
                f"{reader.mapping.headers[role].describe()} "
                f"Say which it is with {Option('map', {'rank': 'COLUMN'})}. "
                "If a cell holds a whole list, say what divides it with `list_separator=`."
            )
        values["rank"] = "1"
    columns = {"item_id": item, **keys, **values}
    store_rows(reader, "recommendations", table, columns)
    if "model" in keys and table.any(f"{keys['model']} NOTNULL"):
        merge_spellings(db, reader.log, "recommendations", "model")
    if "model" not in keys and len(names := reader.files_by_stem(role)) > 1:
        reader.log.note(
            "assumed",
            f"{listed(names, 4)} are parts of one system's log. If each is an arm, give "
            f"{Option('map', {'model': FILE_NAME})}.",
        )
