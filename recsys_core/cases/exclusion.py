"""Items that are neither recommended nor counted, such as postage."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from recsys_core.cases.item_lookup import ItemLookup
from recsys_core.cases.notes import Notes
from recsys_core.errors import InputError
from recsys_core.messages import Option, listed
from recsys_core.store.shown import make_editable
from recsys_core.store.source_events import EVENTS, delete_events
from recsys_core.store.sql import literals, scalar

_TABLES = ("outcomes", "recommendations", "items", "item_features", "candidates")


def exclude_items(
    db: DuckDBPyConnection, items: Sequence[str], notes: Notes, *, must_occur: bool = True
) -> None:
    """A shown list keeps its other items in their places."""
    if items and (items := _ids(db, items, must_occur)):
        make_editable(db)
        is_excluded = f"item_id IN ({literals(items)})"
        events = delete_events(db, is_excluded)
        outcomes, *_ = [scalar(db, f"DELETE FROM {t} WHERE {is_excluded}") for t in _TABLES]
        text = f"{{}} events and choices of the excluded items ({listed(items)})."
        notes.add("dropped", text, events + outcomes)


def _ids(db: DuckDBPyConnection, items: Sequence[str], must_occur: bool) -> list[str]:
    anywhere = " UNION ".join(f"SELECT item_id FROM {table}" for table in (EVENTS, *_TABLES))
    known = db.sql(
        f"""SELECT item_id, coalesce(name, item_id) AS name FROM ({anywhere})
            LEFT JOIN items USING (item_id) WHERE item_id NOTNULL ORDER BY item_id"""
    ).fetchnumpy()
    lookup = ItemLookup(known["item_id"], known["name"])
    for item in items:
        if must_occur and lookup.code(item) < 0:
            option = Option("exclude_items", item)
            raise InputError(f"{option}: no file has an item with that id or name.")
    return [lookup.id_of(item) for item in items if lookup.code(item) >= 0]
