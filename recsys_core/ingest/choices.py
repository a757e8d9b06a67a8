"""Which items were chosen: every row, those marked 1, or those whose id a row names."""

from recsys_core.errors import InputError
from recsys_core.ingest import cells
from recsys_core.ingest.numbers import number, try_number
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.table import MISSING, Table
from recsys_core.messages import Option, counted
from recsys_core.store.shown import keep_lists
from recsys_core.store.sql import literals, quoted, scalar

_YES = literals(["1", "true", "t", "yes", "y"])
_NO = literals(["0", "-1", "false", "f", "no", "n"])


def store_choices(
    reader: Reader, table: Table, items: Table, item: str, keys: dict[str, str]
) -> None:
    """Fill `outcomes`. `items` is `table` with a row per item, and `item` is SQL for its id."""
    column = next((name for name in ("clicked", "relevance") if name in table), None)
    is_per_request = items is not table
    if column is None:
        is_chosen: str | None = "true"
    else:
        is_chosen = _marks(items, column, keys) if column in items else None
    if is_chosen is None and column:
        chosen, is_chosen = _named_choices(reader, table, items, column, keys), "true"
    elif is_per_request and "value" in table and "value" not in items:
        query = f"FROM {items} WHERE {is_chosen} ORDER BY rowid"
        chosen, is_chosen = _sharing_value(reader, table, query, keys), "true"
    else:
        chosen = items
    values = {"item_id": item if chosen is items else chosen.id("item_id"), **keys}
    if "value" in chosen:
        values["value"] = number(chosen, "value")
    count = store_rows(reader, "outcomes", chosen, values, is_chosen or "true")
    if column:
        text = f"{counted(count, 'choice')} among {counted(items.count(), 'item')}"
        reader.log.note("read", f"{table.label}: {text}, by {table.names[column]}.")
    _refuse_undivided(reader, table)


def store_rows(
    reader: Reader, into: str, table: Table, values: dict[str, str], where: str = "true"
) -> int:
    """Make SQL `values` of some rows the `recommendations` or the `outcomes`. Gives their count."""
    columns = {name: as_stored(table, name, sql) for name, sql in values.items()} | {"row": "rowid"}
    rows = f"(SELECT rowid, * FROM {table} WHERE {where})"
    return keep_lists(reader.db, reader.source_part, into, rows, columns)


def as_stored(table: Table, column: str, sql: str) -> str:
    """The column itself, where `sql` only gives its whole numbers another type."""
    name = quoted(column)
    is_cast = sql in (f"{name}::VARCHAR", f"nullif({name}::DOUBLE, 'nan'::DOUBLE)")
    return name if is_cast and table.type(column).endswith(("INT", "INTEGER")) else sql


def names_ids(cell: str) -> str:
    """The condition that the SQL list `cell` holds more than marks for yes and no."""
    mark = r"lower(regexp_replace(v, '\.0+$', ''))"
    return f"len(list_filter({cell}, lambda v: {mark} NOT IN ({_YES}, {_NO}, ''))) > 0"


def _marks(items: Table, column: str, keys: dict[str, str]) -> str | None:
    """The condition for a chosen row, or None where a request's row has ids and no marks."""
    mark = f"lower({items.category(column, (*MISSING, 'none'))})"
    other = f"{mark} NOT IN ({_YES}, {_NO})"
    if not items.any(items.by_value(column, other)):
        return items.by_value(column, f"{mark} IN ({_YES})")
    is_named = f"list_contains({cells.elements(items, column)}, {items.id('item_id')})"
    is_named = f"({is_named} OR {items.category(column)} = {items.id('item_id')})"
    named = f"""SELECT avg(is_named::INTEGER) FROM (SELECT bool_or({is_named}) AS is_named
                FROM {items} WHERE {other} GROUP BY {", ".join(keys.values())})"""
    if scalar(items.db, named) > 0.5:
        return is_named
    count, unreadable = try_number(items, column)
    items.refuse(
        column,
        unreadable,
        "is neither 0 or 1 nor the id of an item in the list. "
        f"If the column is something else, give {Option('map', {column: ''})}.",
    )
    items.log.note("assumed", f"{items.label}: any {items.names[column]} above 0 is one choice.")
    return f"{count} > 0"


def _named_choices(
    reader: Reader, table: Table, items: Table, column: str, keys: dict[str, str]
) -> Table:
    """A row for each id in `column`, with its value. One that was not in its list still counts."""
    ids, request = cells.elements(table, column), ", ".join(keys)
    has_own_values = "value" in table and "value" not in items and cells.is_list(table, "value")
    lists = f"unnest({ids}) AS item_id"
    if has_own_values:
        values = cells.elements(table, "value")
        uneven = f"len({values}) NOT IN (0, len({ids}))"
        table.refuse("value", uneven, "does not have a value for each item, or for each choice.")
        lists += f", unnest({values}) AS value"
    named = reader.derive(table, f"SELECT {request}, {lists} FROM {table}")
    named.names["item_id"] = table.names[column]
    item = named.id("item_id")
    shown = f"(SELECT * REPLACE ({items.id('item_id')} AS item_id) FROM {items})"
    reader.db.execute(
        f"""UPDATE {named} SET item_id = {item};
            DELETE FROM {named} WHERE item_id IS NULL
            OR lower(item_id) IN ({_NO}) AND item_id NOT IN (SELECT item_id FROM {shown})"""
    )
    same = " AND ".join(f"own.{c} IS NOT DISTINCT FROM shown.{c}" for c in (*keys, "item_id"))
    strays = scalar(
        reader.db, f"SELECT count(*) FROM {named} own ANTI JOIN {shown} shown ON {same}"
    )
    if strays > max(named.count() / 2, 1) or 0 < strays == named.count():
        named.refuse(
            "item_id",
            f"rowid IN (SELECT own.rowid FROM {named} own ANTI JOIN {shown} shown ON {same})",
            "is not in its row's list, like most of that column. It must hold the chosen ids. "
            f"Name the right column with {Option('map', {column: 'COLUMN'})}. "
            "If a cell holds several, say what divides them with `list_separator=`. "
            "Choices that were not made from the lists go in `outcomes=`.",
        )
    if strays:
        text = f"Choices that are not in their own list, each a miss: {strays:,}."
        reader.log.note("assumed", text)
    if "value" in items:
        value = f"(SELECT min(value) FROM {shown} shown WHERE {same}) AS value"
        return reader.derive(table, f"SELECT *, {value} FROM {named} own ORDER BY rowid")
    if "value" in table and not has_own_values:
        return _sharing_value(reader, table, f"FROM {named} ORDER BY rowid", keys)
    return named


def _sharing_value(reader: Reader, table: Table, choices: str, keys: dict[str, str]) -> Table:
    """The rows of the query `choices`, which share their request's one value equally."""
    request = ", ".join(keys)
    same = " AND ".join(f"own.{name} IS NOT DISTINCT FROM totals.{name}" for name in keys)
    return reader.derive(
        table,
        f"""SELECT own.*, total / count(*) OVER (PARTITION BY own.{", own.".join(keys)}) AS value
            FROM (SELECT *, row_number() OVER () AS nth FROM ({choices})) own
            JOIN (SELECT {request}, sum({number(table, "value")}) AS total FROM {table}
                  GROUP BY ALL) totals ON {same} ORDER BY nth""",
    )


def _refuse_undivided(reader: Reader, table: Table) -> None:
    """Several ids in a cell, divided by something unusual, would read as one item never shown."""
    ids = "(SELECT item_id::VARCHAR AS item_id FROM (SELECT DISTINCT item_id FROM typed_outcomes))"
    if not scalar(reader.db, f"SELECT bool_or(regexp_matches(item_id, '[ ,;]')) FROM {ids}"):
        return
    found = reader.db.execute(
        """SELECT item_id, regexp_extract(item_id, '[ ,;]') FROM outcomes
           WHERE regexp_matches(item_id, '[ ,;]')
             AND item_id NOT IN (SELECT item_id FROM recommendations)
             AND regexp_extract(item_id, '^[^ ,;]+') IN (SELECT item_id FROM recommendations)
             AND NOT EXISTS (FROM recommendations WHERE regexp_matches(item_id, '[ ,;]'))
           ORDER BY row LIMIT 1"""
    ).fetchall()
    for cell, separator in found:
        raise InputError(
            f"{table.label}: {cell[:80]!r} in {table.names['item_id']} seems to hold several ids. "
            f"If it does, give {Option('list_separator', separator)}."
        )
