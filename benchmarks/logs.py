"""The logs that the benchmarks by size run on. A workspace's folder name says which it holds.

shop-EVENTS-ITEMS and insurer-USERS are simulated. So is arms-USERS, the demo shop, which has events
and the shown lists of two arms. diginetica and journey are the public data sets.
"""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shop_log import write_shop

from recsys_core import Who, Workspace
from recsys_core.cases.loading import test_numbers
from recsys_core.simulate import shop
from recsys_core.simulate.insurer import DEMO_TEST_SHARE, write_insurer

JOURNEY_COLUMNS = {
    "user_id": "household_id",
    "session_id": "basket_id",
    "item_id": "product_id",
    "time": "transaction_timestamp",
    "items.name": "product_type",
}


def import_options(name: str, scratch: Path, diginetica: Path, journey: Path) -> dict[str, Any]:
    """What to give `import_data`. Simulated files are written to `scratch`."""
    kind, *sizes = name.split("-")
    if kind == "diginetica":
        return {"events": diginetica / "diginetica_sessions.csv.gz"}
    if kind == "journey":
        names = {"events": "transactions", "users": "demographics", "items": "products"}
        files = {role: journey / f"{each}.parquet" for role, each in names.items()}
        return files | {"map": JOURNEY_COLUMNS}
    if kind == "shop":
        files = dict(
            zip(("events", "users", "items"), write_shop(scratch, *map(int, sizes)), strict=True)
        )
        return files | {"simulated": True}
    demo = {"simulated": True, "test_share": DEMO_TEST_SHARE}
    if kind == "arms":
        files = asdict(shop.write_shop(scratch, users=int(sizes[0]), seed=1))
        return files | demo | {"task": "next-item", "targets": "view"}
    files = asdict(write_insurer(scratch, users=int(sizes[0]), seed=1))
    return files | demo | {"task": "next-purchase"}


def as_flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, dict):
            yield from (f"{flag}={field}={column}" for field, column in value.items())
        else:
            yield flag if value is True else f"{flag}={value}"


def someone(workspace: Workspace, nth: int = 0) -> Who:
    """A test case. Each `nth` below ten is another, spread over the test period."""
    numbers = test_numbers(workspace.reader)
    return Who(case=numbers[len(numbers) * (2 * nth + 1) // 20])
