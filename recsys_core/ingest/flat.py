"""Attributes on the rows of a flat export: those of its users, its items and its requests."""

from recsys_core.ingest import cells
from recsys_core.ingest.fields import FIELDS, PERSONAL
from recsys_core.ingest.items import store_items
from recsys_core.ingest.numbers import try_number
from recsys_core.ingest.reader import Reader
from recsys_core.ingest.table import Table
from recsys_core.ingest.users import store_users, with_attributes
from recsys_core.messages import counted, listed
from recsys_core.store.sql import quoted, scalar

MAX_VARYING_SHARE = 0.01  # of the requests with several rows
FEW_VALUES, MAX_VALUES = 20, 1_000  # of an attribute that is not a number


def store_flat_attributes(reader: Reader, table: Table, items: Table | None = None) -> None:
    """Set aside the columns named `users.X` or `items.X`, for `settle_flat_attributes`."""
    for role, rows in (("users", table), ("items", items or table)):
        owner = f"{role[:-1]}_id"
        for column in [name for name in rows.names if name.startswith(f"{role}.")]:
            if owner not in rows:
                text = f"{rows.names[column]} is not used, since no column is the {owner}."
                reader.log.note("dropped", f"{rows.label}: {text}")
                continue
            counts = reader.derive(
                rows,
                f"""SELECT {rows.id(owner)} AS id, {rows.text(column, ("",))} AS value,
                           sum(n)::BIGINT AS n
                    FROM (SELECT {owner}, {quoted(column)}, count(*) AS n FROM {rows} GROUP BY ALL)
                    GROUP BY ALL""",
            )
            counts.names["value"] = rows.names[column]
            reader.flat[role].setdefault(column.partition(".")[2], []).append(counts)


def settle_flat_attributes(reader: Reader) -> None:
    """Give each user and item its commonest value. A table of their own comes first."""
    db = reader.db
    for role, attributes in reader.flat.items():
        owner, joined, names = f"{role[:-1]}_id", "", {}
        known = db.sql("FROM users").columns if role == "users" else []
        for name, tables in attributes.items():
            first = tables[0]
            if name in known:
                reader.log.note("dropped", f"{first.label}: {name}, which the users table has too.")
                continue
            counts = " UNION ALL ".join(f"FROM {table}" for table in tables)
            commonest = reader.derive(
                first,
                f"""SELECT id, count(value) AS variety,
                           first(value ORDER BY value IS NULL, n DESC, value) AS value
                    FROM (SELECT id, value, sum(n) AS n FROM ({counts})
                          WHERE id NOTNULL GROUP BY ALL) GROUP BY id""",
            )
            if differing := commonest.count("variety > 1"):
                text = f"{name} differs between the rows of {counted(differing, role[:-1])}"
                reader.log.note("assumed", f"{text}: each has its commonest value.")
            values = f"(SELECT id AS {owner}, value AS {quoted(name)} FROM {commonest})"
            joined += f" FULL JOIN {values} USING ({owner})" if joined else values
            names[name] = first.names["value"]
        if names and (table := reader.derive(first, f"FROM {joined} ORDER BY 1")).count():
            table.names |= names
            if role == "users":
                store_users(reader, table, adding=True)
            else:
                store_items(reader, table)


def store_request_attributes(reader: Reader, table: Table, keys: dict[str, str], role: str) -> None:
    """The columns that are no field describe the request; with no case_id, its user."""
    user = keys.get("user_id", "NULL")
    for name in PERSONAL:
        # An anonymous request can keep its age or gender only as its own.
        if name in table and not table.any(f"{user} IS NULL AND {table.text(name)} IS NOT NULL"):
            _move_to_users(table, name)
    columns = [c for c in table.names if "." not in c and (c in PERSONAL or c not in FIELDS[role])]
    if not columns:
        return
    texts = {column: table.text(column, ("",)) for column in columns}
    selected = (
        f"""arg_min({text}, ".first") AS {quoted(column)},
            min({text}) < max({text}) AS {quoted(f"{column}.varies")}"""
        for column, text in texts.items()
    )
    # A request's rows mostly say the same, so it is cleaned once.
    case, cells_of_row = keys.get("case_id", "NULL"), ", ".join(map(quoted, columns))
    alike = f"""SELECT {user}::VARCHAR AS ".user", {case}::VARCHAR AS ".case", {cells_of_row},
                       min(rowid) AS ".first", count(*) AS ".alike" FROM {table} GROUP BY ALL"""
    requests = reader.derive(
        table,
        f"""SELECT ".user" AS user_id, ".case" AS case_id, sum(".alike") AS ".rows",
                   {", ".join(selected)}
            FROM ({alike}) GROUP BY 1, 2 ORDER BY min(".first")""",
    )
    left_out: dict[str, list[str]] = {}
    # One night's rows may be too few, or too alike, to tell what the earlier ones have shown.
    earlier = reader.sources.earlier
    known = earlier.summary.attributes if earlier else []
    is_few = earlier and earlier.summary.requests and requests.count() <= FEW_VALUES
    for column in [name for name in columns if name not in known]:
        if reason := "they were before" if is_few else _why_no_attribute(requests, column):
            left_out.setdefault(reason, []).append(table.names[column])
            columns.remove(column)
    for reason, names in left_out.items():
        reader.log.note("dropped", f"{table.label}: left out as {reason}: {listed(names)}.")
    if "case_id" not in keys:
        for column in columns:
            _move_to_users(table, column)
    elif columns:
        requests.names = {column: table.names[column] for column in columns}
        kept = with_attributes(reader, requests, {k: k for k in ("user_id", "case_id")}, "request")
        reader.db.execute(f"CREATE OR REPLACE TABLE requests AS FROM {kept}")


def settle_request_attributes(reader: Reader) -> None:
    db = reader.db
    of_users = db.sql("FROM users").columns[1:]
    of_users += ["age"] * ("birth_date" in of_users)
    for name in [name for name in db.sql("FROM requests").columns[2:] if name in of_users]:
        db.execute(f"ALTER TABLE requests DROP {quoted(name)}")
        reader.log.note("dropped", f"The requests' {name}, which the users table has too.")
    # Lists that name only their case take their user from its outcomes.
    if not scalar(db, "SELECT true FROM requests WHERE user_id IS NULL LIMIT 1"):
        return
    db.execute(
        """UPDATE requests SET user_id = known.user_id
           FROM (SELECT case_id, min(user_id) AS user_id FROM outcomes GROUP BY case_id
                 HAVING min(user_id) = max(user_id)) known
           WHERE requests.user_id IS NULL AND requests.case_id = known.case_id"""
    )


def _move_to_users(table: Table, column: str) -> None:
    moved = f"users.{column}"
    if moved not in table:
        table.edit(f"ALTER TABLE {table} RENAME {quoted(column)} TO {quoted(moved)}")
    table.names.setdefault(moved, table.names.pop(column))


def _why_no_attribute(requests: Table, column: str) -> str | None:
    name, several = quoted(column), requests.count('".rows" > 1')
    if requests.count(quoted(f"{column}.varies")) > MAX_VARYING_SHARE * several:
        return "varying within a request"
    if cells.is_list(requests, column) or requests.any(f"{name} LIKE '{{%}}'"):
        return "lists or records"
    values, filled = scalar(
        requests.db, f"SELECT [count(DISTINCT {name}), count({name})] FROM {requests}"
    )
    if values == 1 and filled == requests.count() >= FEW_VALUES:
        return "the same everywhere"
    is_named_id = column.endswith(("_id", "_key", "_no", "uuid")) or column in (
        "id",
        "row",
        "index",
    )
    is_amount = not is_named_id and not requests.any(try_number(requests, column)[1])
    if not is_amount and values > max(FEW_VALUES, min(MAX_VALUES, filled / 4)):
        return "ids, or as good as ids"
    # Such as the time spent on the item: its groups would differ in clicks by definition.
    unclicked = "case_id NOT IN (SELECT case_id FROM outcomes WHERE case_id NOTNULL)"
    is_of_clicks = filled and not requests.any(f"{unclicked} AND {name} NOTNULL")
    if is_of_clicks and requests.count(unclicked) >= FEW_VALUES:
        return "known only after a click"
    return None
