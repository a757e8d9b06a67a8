"""The educational social network of Bruun et al.: edges, and a held-out course for each user."""

from duckdb import DuckDBPyConnection

from recsys_core.ingest.lists import read_edges
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.reading import Reading
from recsys_core.ingest.sources import Sources

_ENDS = "source_type, source_id, relation, target_type, target_id"


def read(db: DuckDBPyConnection, sources: Sources) -> Reading:
    reader = Reader(db, sources)
    read_edges(reader, reader.need("train_edges"))
    db.execute(f"CREATE TEMP TABLE staged_train AS SELECT {_ENDS} FROM edges; DELETE FROM edges")
    read_edges(reader, reader.need("train_plus_validation_edges"))
    # What the second file adds is the validation period, the validation users' courses included.
    db.execute(
        f"""UPDATE edges SET split = 'validation'
            WHERE ({_ENDS}) NOT IN (SELECT ({_ENDS}) FROM staged_train)"""
    )
    test = reader.load(reader.need("test"), needs=["user_id", "item_id"])
    test.drop_rows(
        f"{test.id('user_id')} IS NULL OR {test.id('item_id')} IS NULL", "with an empty field"
    )
    reader.insert(
        "source_events",
        test,
        user_id=test.id("user_id"),
        item_id=test.id("item_id"),
        split="'test'",
    )
    reader.reading.task, reader.reading.repeats = "held-out", "exclude"
    return reader.reading
