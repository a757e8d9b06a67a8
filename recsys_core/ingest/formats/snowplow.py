"""Snowplow's enriched events with the e-commerce schemas, as a warehouse table."""

from duckdb import DuckDBPyConnection

from recsys_core.ingest.formats._products import store_product_events
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.reading import Reading
from recsys_core.ingest.sources import Sources
from recsys_core.ingest.table import Table

_VENDOR = "com_snowplowanalytics_snowplow_ecommerce"
# A column's name ends in the schema's version, which each warehouse spells its own way.
_VERSIONS = ("1", "1_0_0", "1_0_1", "1_0_2")
_ACTIONS = [f"unstruct_event_{_VENDOR}_snowplow_ecommerce_action_{v}" for v in _VERSIONS]
_PRODUCTS = [f"contexts_{_VENDOR}_product_{v}" for v in _VERSIONS]
_PRODUCT = '[{"id": "VARCHAR", "name": "VARCHAR", "category": "VARCHAR", "brand": "VARCHAR"}]'


def read(db: DuckDBPyConnection, sources: Sources) -> Reading:
    reader = Reader(db, sources)
    export = reader.load(
        sources.path,
        needs=["domain_userid", "domain_sessionid", "derived_tstamp", "event_name"],
        optional=_ACTIONS + _PRODUCTS,
    )
    events = reader.derive(
        export,
        f"""SELECT domain_userid AS user_id, domain_sessionid AS session_id, derived_tstamp AS time,
            coalesce({_json(export, _ACTIONS)} ->> 'type', event_name) AS action,
            from_json({_json(export, _PRODUCTS)}, '{_PRODUCT}') AS products
        FROM {export}""",
    )
    store_product_events(reader, events, lists=("list_view", "promo_view"))
    reader.reading.note(
        "assumed",
        "A user is a domain_userid. An event with no e-commerce action keeps its event_name.",
    )
    reader.reading.goal = "transaction"
    return reader.reading


def _json(export: Table, versions: list[str]) -> str:
    columns = [column for column in versions if column in export]
    for column in columns:
        broken = f"{export.text(column)} NOTNULL AND try_cast({column} AS JSON) ISNULL"
        export.refuse(column, broken, "is not JSON.")
    return f"coalesce({', '.join([*(f'try_cast({c} AS JSON)' for c in columns), 'NULL::JSON'])})"
