"""Cells that hold a list: a real one, `a|b|c`, or an array as JSON, Python or NumPy writes it."""

from recsys_core.ingest.header import key
from recsys_core.ingest.table import Table
from recsys_core.store.sql import literal, quoted, scalar

NO_SEPARATOR = "none"
_PLAIN_LIST = r"[\w.-]*\d(\|[\w.-]+)*"  # like most, and in need of no cleaning
_NUMPY_VALUE = r"""'[^']*'|"[^"]*"|[^\s\[\]]+"""  # with no commas between them


def is_array(table: Table, column: str) -> bool:
    cell = f"{quoted(column)}::VARCHAR"
    found = rf"if(contains({cell}, '['), regexp_full_match({cell}, '(?s)\s*\[.*\]\s*'), false)"
    return table.type(column).endswith("]") or _holds(table, column, "[", found)


def has_separator(table: Table, column: str) -> bool:
    found = f"contains({quoted(column)}::VARCHAR, {_separator(table)})"
    return _holds(table, column, table.sources.list_separator or "|", found)


def is_list(table: Table, column: str) -> bool:
    return is_array(table, column) or has_separator(table, column)


def elements(table: Table, column: str) -> str:
    """SQL for a cell as a list of texts. A cell with one value is a list of one."""
    if table.type(column).endswith("]"):
        return f"{quoted(column)}::VARCHAR[]"
    text = table.text(column, ("", "null", "nan", "\\n"))
    text = rf"regexp_replace({text}, 'np\.\w+\(([^()]*)\)', '\1', 'g')"
    words = f"regexp_extract_all({text}, {literal(_NUMPY_VALUE)})"
    array = f"if(contains({text}, ','), {text}, '[' || array_to_string({words}, ',') || ']')"
    split = f"list_filter(string_split({text}, {_separator(table)}), lambda v: v <> '')"
    any_list = rf"""list_transform(if(regexp_full_match({text}, '(?s)\[.*\]'),
        coalesce(try_cast({array} AS VARCHAR[]), [{text}]), {split}), lambda v: trim(v))"""
    if table.sources.list_separator or table.declared_missing(column):
        return any_list
    cell = f"{quoted(column)}::VARCHAR"
    return f"if(regexp_full_match({cell}, '{_PLAIN_LIST}'), string_split({cell}, '|'), {any_list})"


def record_fields(table: Table, column: str) -> dict[str, str]:
    """For a list of records: each key, as `header.key` spells it, and SQL for its values' list."""
    name = quoted(column)
    cell = f"to_json({name})" if table.type(column).endswith("]") else f"try_cast({name} AS JSON)"
    keys = f"SELECT json_keys({cell}, '$[0]') AS k FROM (FROM {table} LIMIT 1000) WHERE len(k) > 0"
    return {
        key(each): f"list_transform({cell}::JSON[], lambda record: record ->> {literal(each)})"
        for each in scalar(table.db, keys) or ()
    }


def _holds(table: Table, column: str, mark: str, condition: str) -> bool:
    """Whether any cell meets a `condition` that needs this `mark`, which most numbers lack."""
    is_number = table.type(column).endswith(("INT", "INTEGER", "FLOAT", "DOUBLE"))
    return not (is_number and mark.strip("0123456789+-.e")) and table.any(condition)


def _separator(table: Table) -> str:
    mark = table.sources.list_separator or "|"
    return "chr(0)" if mark == NO_SEPARATOR else literal(mark)
