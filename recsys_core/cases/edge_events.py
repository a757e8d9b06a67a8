"""A user's edges as events, so that they form a history that every model and page can read."""

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.reading import counted, listed
from recsys_core.store.manifest import Note

# The vertex types that `edges` uses for the workspace's own people and items.
USER, ITEM = "user", "item"
RIVAL_SHARE = 0.5


def vertex_name(kind: str, identifier: str) -> str:
    """How an event's `object` names a vertex that is not an item."""
    return f"{kind} {identifier}"


def move_user_edges(db: DuckDBPyConnection, goal: str | None) -> list[Note]:
    """Move each user's edges to `source_events`, ahead of its rows. The other edges stay."""
    types = _types(db)
    if USER not in types:
        raise InputError(
            f"No edge has the type '{USER}', which marks the people to recommend to. "
            f"The types are: {listed(types)}. Rename one of them."
        )
    item_type = _item_type(db, goal)
    for end in ("source", "target"):
        db.execute(f"UPDATE edges SET {end}_type = '{ITEM}' WHERE {end}_type = ?", [item_type])
    db.execute(
        f"""UPDATE edges SET source_type = target_type, source_id = target_id,
                             target_type = source_type, target_id = source_id
            WHERE source_type = '{ITEM}' AND target_type = '{USER}'"""
    )
    ((moved,),) = db.execute(f"SELECT count(*) FROM edges WHERE source_type = '{USER}'").fetchall()
    db.execute("UPDATE source_events SET row = row + ?", [moved])
    # Edges have no order. Items go last and shuffled, as the last are the ones to be held out: in
    # a file sorted by id, everyone would lose the same few.
    db.execute(
        f"""INSERT INTO source_events (row, user_id, item_id, action, object, time, channel, split)
            SELECT row_number() OVER (ORDER BY source_id, target_type = '{ITEM}',
                                      md5(source_id || target_id), target_type, relation) - 1,
                   source_id, if(target_type = '{ITEM}', target_id, NULL), relation,
                   if(target_type = '{ITEM}', NULL, target_type || ' ' || target_id),
                   (SELECT min(time) FROM source_events), 'web', split
            FROM edges WHERE source_type = '{USER}' ORDER BY 1;

            DELETE FROM edges WHERE source_type = '{USER}'"""
    )
    text = (
        f"Vertices of type '{item_type}' are the items. The {counted(moved, 'edge')} of users are "
        "their events, with the relation as the action."
    )
    return [Note(kind="assumed", text=text)]


def _types(db: DuckDBPyConnection) -> list[str]:
    query = "SELECT source_type FROM edges UNION SELECT target_type FROM edges ORDER BY 1"
    return [kind for (kind,) in db.execute(query).fetchall()]


def _item_type(db: DuckDBPyConnection, goal: str | None) -> str:
    """The type named item, or else the one that the goal leads to, or that has the items' ids."""
    if ITEM in _types(db):
        return ITEM
    rows = db.execute(
        f"""SELECT kind, bool_or(lower(relation) = lower(?)),
                   count(DISTINCT id) FILTER (id IN (SELECT item_id FROM source_events
                                                     UNION SELECT item_id FROM items))
            FROM (SELECT target_type AS kind, target_id AS id, relation FROM edges
                  UNION ALL SELECT source_type, source_id, relation FROM edges)
            WHERE kind <> '{USER}' GROUP BY kind ORDER BY kind""",
        [goal],
    ).fetchall()
    most = max((shared for _, _, shared in rows), default=0)
    by_goal = [kind for kind, is_goal, _ in rows if is_goal]
    by_ids = [kind for kind, _, shared in rows if shared > RIVAL_SHARE * most]
    for kinds in (by_goal, by_ids, [kind for kind, _, _ in rows]):
        if len(kinds) == 1:
            return str(kinds[0])
    relations = db.execute("SELECT DISTINCT relation FROM edges ORDER BY 1").fetchall()
    raise InputError(
        "It is not clear which vertices are the items to recommend. Name the relation that leads "
        f"from a user to one with --goal. The relations are: {listed(r for (r,) in relations)}."
    )
