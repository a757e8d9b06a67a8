"""What the log says of one item: whether it occurs, and what people did around choosing it."""

from recsys_core.cases.loading import load_vocabulary
from recsys_core.cases.vocabulary import FIELDS
from recsys_core.explain.edits import NewEvent
from recsys_core.ingest.events import is_return
from recsys_core.store.reader import Reader
from recsys_core.store.tables import TEST

LATEST_CASES, LATEST_EVENTS, MAX_COMPANIONS = 500, 50, 200
FIRST_SEARCHED = 2_000_000  # events; most items occur among them


def companion_events(reader: Reader, item: int) -> list[NewEvent]:
    """Events from just before the item was chosen, or from its baskets. Most people's first."""
    traits, fields = reader.summary.task.traits, ", ".join(FIELDS)
    chosen = reader.frame(
        f"""SELECT case_no, person, greatest(start, stop - {LATEST_EVENTS}) AS start, stop
            FROM cases SEMI JOIN (FROM targets WHERE item = ?) USING (case_no)
            WHERE period < {TEST} ORDER BY case_no DESC LIMIT {LATEST_CASES}""",
        [item],
    )
    # Given a list, DuckDB skips the blocks between the events. A join would read the whole log.
    before = sorted(set().union(*map(range, chosen["start"], chosen["stop"])))
    alongside = "UNION ALL SELECT item, -1, -1, -1, person FROM targets JOIN chosen USING (case_no)"
    rows = reader.arrays(
        f"""SELECT {fields}
            FROM (SELECT {fields}, person FROM log WHERE event IN ?::BIGINT[] AND NOT is_call
                  {alongside if traits.has_baskets else ""})
            GROUP BY ALL ORDER BY count(DISTINCT person) DESC, {fields} LIMIT {MAX_COMPANIONS}""",
        [before],
        chosen=chosen,
    )
    terms = load_vocabulary(reader).terms
    decoded = zip(*(terms[field].decode(rows[field]) for field in FIELDS), strict=True)
    events = [{f: term for f, term in zip(FIELDS, row, strict=True) if term} for row in decoded]
    return [event for event in events if event and not is_return(event.get("action", ""))]


def is_unseen(reader: Reader, item: int) -> bool:
    """Whether it has no event before the test period."""
    seen = f"SELECT 1 FROM log WHERE item = ? AND period < {TEST} AND event"
    stretches = f"< {FIRST_SEARCHED}", f">= {FIRST_SEARCHED}"
    return not any(reader.rows(f"{seen} {each} LIMIT 1", [item]) for each in stretches)
