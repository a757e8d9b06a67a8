"""Numbering the items and other terms, so that the test period cannot show in a code."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from recsys_core.arrays import Array
from recsys_core.cases.columns import BLOCK_ROWS, gather
from recsys_core.cases.timeline import Timeline
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.errors import InputError


def start_terms(db: DuckDBPyConnection, *, is_trainable: bool) -> None:
    """With the items of logged lists, of which a model that is trained here knows nothing."""
    db.execute(
        """CREATE TEMP TABLE seen AS SELECT 'item' AS field, item_id AS term, ?::BOOLEAN AS known
           FROM (SELECT item_id::VARCHAR AS item_id
                 FROM (SELECT item_id FROM typed_recommendations
                       UNION SELECT item_id FROM typed_outcomes))""",
        [not is_trainable],
    )


def used_terms(timeline: Timeline, before_test: Array) -> dict[str, pa.Table]:
    """By field, a partition's terms, and which of them occur before the test period."""
    terms = {}
    for field in (each for each in FIELDS if timeline.names[each]):
        known = np.zeros(len(timeline.names[field]) + 1, dtype=bool)
        for start in range(0, len(timeline), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            known[getattr(timeline, field)[block][before_test[block]]] = True
        terms[field] = pa.table({"term": timeline.names[field], "known": known[:-1]})
    return terms


def collect_terms(db: DuckDBPyConnection, used: dict[str, pa.Table]) -> None:
    for field, terms in used.items():
        db.from_arrow(terms).project(f"'{field}', term, known").insert_into("seen")


def write_terms(db: DuckDBPyConnection) -> int:
    """Write `terms` and `catalogue` from those collected, and count the items among them.

    An item is known if it occurs before the test period, or the item files list it. An append
    brings `earlier_terms`, which keep their codes.
    """
    db.execute(
        """CREATE TEMP TABLE IF NOT EXISTS earlier_terms AS SELECT *, 0 AS code FROM seen LIMIT 0;
           CREATE TABLE terms AS
           SELECT field, term, bool_or(known) AS known,
                  (row_number() OVER (PARTITION BY field
                       ORDER BY min(code) NULLS LAST, bool_or(known) DESC, term) - 1)
                      ::INTEGER AS code
           FROM ((FROM seen
                  UNION ALL SELECT 'item', item_id, true FROM items
                  UNION ALL SELECT 'item', item_id, true FROM item_features
                  UNION ALL SELECT 'item', item_id, true FROM candidates)
                 UNION ALL BY NAME FROM earlier_terms)
           GROUP BY field, term ORDER BY field, code;

           CREATE TABLE used_items AS
           SELECT DISTINCT term AS item_id FROM seen WHERE field = 'item' ORDER BY 1"""
    )
    _write_catalogue(db)
    return int(db.sql("SELECT count(*) FROM used_items").fetchall()[0][0])


def stored_terms(db: DuckDBPyConnection) -> dict[str, pa.Array]:
    """By field, the terms in the order of their codes."""
    query = "SELECT term FROM terms WHERE field = '{}' ORDER BY code"
    tables = {field: db.sql(query.format(field)).to_arrow_table() for field in FIELDS}
    return {f: each["term"].cast(pa.large_string()).combine_chunks() for f, each in tables.items()}


def with_stored_codes(timeline: Timeline, stored: dict[str, pa.Array]) -> Timeline:
    recoded: dict[str, Any] = {}
    for field in (each for each in FIELDS if timeline.names[each]):
        new_codes = pc.index_in(timeline.names[field], stored[field]).to_numpy()
        recoded[field] = gather(np.append(new_codes, -1).astype(np.int32), getattr(timeline, field))
    return replace(timeline, names=timeline.names | stored, **recoded)


def _write_catalogue(db: DuckDBPyConnection) -> None:
    orphan = db.execute(
        """SELECT item_id, requires FROM items
           WHERE requires IS NOT NULL
             AND requires NOT IN (SELECT term FROM terms WHERE field = 'item') LIMIT 1"""
    ).fetchone()
    if orphan:
        raise InputError(
            f"Item '{orphan[0]}' requires '{orphan[1]}', which is in neither the items nor the "
            "events. `requires` takes the base product's item id."
        )
    db.execute(
        """CREATE TABLE catalogue AS
           WITH known_items AS (FROM terms WHERE field = 'item')
           SELECT own.code AS item, own.term AS item_id, coalesce(items.name, own.term) AS name,
                  coalesce(base.code, -1) AS requires, own.known,
                  NOT EXISTS (FROM candidates)
                      OR own.term IN (SELECT item_id FROM candidates) AS candidate
           FROM known_items own
           LEFT JOIN items ON items.item_id = own.term
           LEFT JOIN known_items base ON base.term = items.requires
           ORDER BY item"""
    )
