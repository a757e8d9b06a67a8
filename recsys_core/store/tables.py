"""The tables of a workspace. docs/architecture.md says what each one holds."""

from duckdb import DuckDBPyConnection

# The `period` of an event or a case. Training is EARLY and LATE together; LATE stands in for
# validation while a model is tuned.
# SHOWN is that of requests, where the events make cases of their own.
EARLY, LATE, VALIDATION, TEST, SHOWN = range(5)

# What ingest leaves for the cases to be built from.
# Ids are text, trimmed, and NULL where missing. Every table exists, if only empty.
SOURCE_TABLES = {
    # `row` is file order. `time` is UTC, and set in every row or in none. `channel` is 'web' or
    # 'call'. `split` is 'train', 'validation' or 'test' where the source says so. `case_id` is
    # set where the source itself says which events led to which purchase. `value` is money.
    "source_events": """
        row BIGINT, user_id VARCHAR, session_id VARCHAR, item_id VARCHAR, action VARCHAR,
        time TIMESTAMP, position DOUBLE, section VARCHAR, object VARCHAR, channel VARCHAR,
        text VARCHAR, split VARCHAR, case_id VARCHAR, value DOUBLE, event_id VARCHAR""",
    # One row per user, then a column per attribute: DOUBLE, VARCHAR or, for a birth date, DATE.
    "users": "user_id VARCHAR",
    "items": "item_id VARCHAR, name VARCHAR, requires VARCHAR",
    # Item attributes in long form. An item may have several values of one feature.
    "item_features": "item_id VARCHAR, feature VARCHAR, value VARCHAR",
    "pictures": "item_id VARCHAR, picture VARCHAR",  # a thumbnail's data URI, or a web address
    "edges": """
        source_type VARCHAR, source_id VARCHAR, relation VARCHAR, target_type VARCHAR,
        target_id VARCHAR, split VARCHAR""",
    "recommendations": """
        row BIGINT, user_id VARCHAR, case_id VARCHAR, model VARCHAR, item_id VARCHAR,
        rank DOUBLE, score DOUBLE, time TIMESTAMP, propensity DOUBLE""",
    "outcomes": """
        row BIGINT, user_id VARCHAR, case_id VARCHAR, item_id VARCHAR, time TIMESTAMP,
        value DOUBLE""",
    # At most one row per request, then a column per attribute, named unlike any of the users'.
    "requests": "user_id VARCHAR, case_id VARCHAR",
    # A case with rows here may be recommended only these items.
    "source_eligible": "case_id VARCHAR, item_id VARCHAR",
    # Where an attribute stands in for the items: each one's value, which later rows need too.
    "stand_ins": "item_id VARCHAR, value VARCHAR",
    # If it has rows, test cases may be recommended only these items.
    "candidates": "item_id VARCHAR",
}

LIST_TABLES = ("recommendations", "outcomes")  # only their sources hold them: see `shown.py`

# What each partition holds of its people. A part leaves out a table or a column in which it has
# nothing, and reads as empty there.
PARTITION_TABLES = {
    "log": """
        event BIGINT, person INTEGER, session INTEGER, item INTEGER, action INTEGER,
        section INTEGER, object INTEGER, text INTEGER, is_call BOOLEAN, bought BOOLEAN,
        time TIMESTAMP, period TINYINT""",
    "holdings": "holding BIGINT, item INTEGER, bought BOOLEAN",
    "cases": """
        case_no INTEGER, case_id VARCHAR, period TINYINT, person INTEGER, session INTEGER,
        time TIMESTAMP, modality VARCHAR, start BIGINT, stop BIGINT, held_start BIGINT,
        held_stop BIGINT""",
    # A case has any number of targets, none included.
    "targets": "case_no INTEGER, item INTEGER, repeat BOOLEAN, value DOUBLE",
    "allowed": "case_no INTEGER, item INTEGER",
    "profiles": "case_no INTEGER",  # then a column per attribute
    "people": "person INTEGER, user_id VARCHAR",
    "sessions": "session INTEGER, session_id VARCHAR, person INTEGER",
    "sentences": "text INTEGER, sentence VARCHAR",
}

# What the columns of `log` that may be left out read as.
LOG_DEFAULTS = {**dict.fromkeys(("action", "section", "object", "text"), -1), "is_call": False}

EVENTS_VIEW = """
    SELECT event, log.person, log.session, user_id, session_id, item_id,
           actions.term AS action, sections.term AS section, objects.term AS object,
           CASE WHEN is_call THEN 'call' ELSE 'web' END AS channel, sentence AS text,
           time, bought, period
    FROM log LEFT JOIN people ON people.person = log.person
    LEFT JOIN sessions ON sessions.session = log.session
    LEFT JOIN catalogue ON catalogue.item = log.item
    LEFT JOIN sentences ON sentences.text = log.text
    LEFT JOIN terms actions ON actions.field = 'action' AND actions.code = log.action
    LEFT JOIN terms sections ON sections.field = 'section' AND sections.code = log.section
    LEFT JOIN terms objects ON objects.field = 'object' AND objects.code = log.object"""


def declared_columns(table: str) -> dict[str, str]:
    """By name, the type of each column of a source's or a partition's table."""
    return dict(map(str.split, (SOURCE_TABLES | PARTITION_TABLES)[table].split(",")))


def create_source_tables(db: DuckDBPyConnection) -> None:
    """Create whichever canonical tables are still missing, empty."""
    for name, columns in SOURCE_TABLES.items():
        db.execute(
            f"CREATE {'TEMP' * (name in LIST_TABLES)} TABLE IF NOT EXISTS {name} ({columns})"
        )
    for name in LIST_TABLES:
        db.execute(f"CREATE TEMP VIEW IF NOT EXISTS typed_{name} AS FROM {name}")
