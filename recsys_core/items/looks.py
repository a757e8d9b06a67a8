"""An item's picture and price, as a page may show them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from recsys_core.ingest.pictures import THUMBNAIL
from recsys_core.store.reader import Reader

PRICES = ("price", "unit_price", "unitprice", "list_price")
# A workspace may be a stranger's, so whatever else it holds as a picture is ignored.
_STORED = re.compile(re.escape(THUMBNAIL) + r"[A-Za-z0-9+/=]+")
_REMOTE = re.compile(r"https?://(?P<host>[a-z0-9.-]+(:\d+)?)([/?][^\\]*)?", re.I)


@dataclass(frozen=True)
class Look:
    picture: str | None = None  # a thumbnail as a data URI, or else an address at `host`
    host: str | None = None  # which would learn of it, if the picture were shown
    price: str | None = None


def item_looks(reader: Reader, ids: Iterable[str]) -> dict[str, Look]:
    """By id, for those that have a picture or a price."""
    wanted = [list(set(ids))]
    prices = dict(
        reader.rows(
            f"""SELECT item_id, arg_min(value, list_position({list(PRICES)}, feature))
                FROM item_features
                WHERE item_id IN ?::VARCHAR[] AND feature IN {PRICES} GROUP BY item_id""",
            wanted,
        )
    )
    pictures = {}
    if ("pictures",) in reader.remember("tables", lambda: reader.rows("SHOW TABLES")):
        query = "SELECT item_id, picture FROM pictures WHERE item_id IN ?::VARCHAR[]"
        pictures = dict(reader.rows(query, wanted))
    return {
        item: Look(*_picture(str(pictures.get(item))), _price(prices.get(item)))
        for item in prices.keys() | pictures.keys()
    }


def _picture(text: str) -> tuple[str | None, str | None]:
    if remote := _REMOTE.fullmatch(text):
        return text, remote["host"].lower()
    return text if _STORED.fullmatch(text) else None, None


def _price(text: str | None) -> str | None:
    return f"{float(text):,.2f}" if text and re.fullmatch(r"\d+(\.\d+)?", text) else text
