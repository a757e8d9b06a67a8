"""A file's rows in DuckDB, with checked SQL expressions for the values in its columns."""

from dataclasses import dataclass, field
from typing import NoReturn

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.header import key
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.sources import Sources
from recsys_core.messages import counted
from recsys_core.store.sql import literal, literals, quoted, scalar, translated

# How databases, languages and spreadsheets write that there is no value, in lower case.
MISSING = (
    *("", "na", "n/a", "<na>", "nan", "nat", "null", "\\n", "(null)", "(not set)", "undefined"),
    *("#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"),
)
PADDING = ("-1", "[PAD]", "<PAD>", "<pad>")
PLACEHOLDERS = (*PADDING, "-1.0", "00000000-0000-0000-0000-000000000000")
FEW_VALUES = 20  # so many comparisons cost less than cleaning one cell
_SPACES = " \t\r\n\u00a0\u200b\u202f\u3000\ufeff"
# Nearly every id is like this, and needs no cleaning. No word for a missing value is.
_PLAIN_ID = r"[A-Za-z_-]*[0-9][A-Za-z0-9_-]*|[A-Za-z0-9][ -*\--~]{3,}[1-9A-CE-Za-ce-z]"
_PLAIN_TEXT = "[!-~](?:[ -~]*[!-~])?"  # ASCII with no space at either end
_FLOATS = ("FLOAT", "DOUBLE")
_THOUSANDS = "[,\u00a0\u202f]"
_ODD_IDS = "staged_odd_ids"
_ROUNDED_ID = r"-?\d(?:[.,]\d+)?[eE]\+\d+|-?\d{17,}\.0+|(?:9\d{15})\.0+"


@dataclass
class Table:
    """Use it in SQL as `{table}`. Its `rowid` is file order."""

    db: DuckDBPyConnection
    sources: Sources
    log: ImportLog
    sql_name: str
    label: str
    names: dict[str, str] = field(default_factory=dict)  # column -> its name in the file
    parts: list[tuple[int, str, int]] = field(default_factory=list)  # first rowid, file, its row
    delimiter: str | None = None
    is_in_place: bool = False  # a view of its file, until it is edited

    def __str__(self) -> str:
        return self.sql_name

    def __contains__(self, column: str) -> bool:
        return column in self.names

    def type(self, column: str) -> str:
        return str(self.db.sql(f"SELECT {quoted(column)} FROM {self}").types[0])

    def count(self, where: str = "true") -> int:
        return int(scalar(self.db, f"SELECT count(*) FROM {self} WHERE {where}"))

    def any(self, where: str) -> bool:
        return bool(scalar(self.db, f"SELECT true FROM {self} WHERE {where} LIMIT 1"))

    def drop(self) -> None:
        """Free the table's memory before the import ends."""
        self.db.execute(f"DROP {'VIEW' if self.is_in_place else 'TABLE'} {self}")

    def edit(self, statements: str) -> None:
        if self.is_in_place:
            self.db.execute(
                f"""CREATE TEMP TABLE copied AS SELECT * EXCLUDE (rowid) FROM {self};
                    DROP VIEW {self}; ALTER TABLE copied RENAME TO {self}"""
            )
            self.is_in_place = False
        self.db.execute(statements)

    def drop_rows(self, where: str, reason: str) -> None:
        """Delete rows, and tell the user how many and why: "3 rows {reason}"."""
        count, first = self.db.execute(
            f"SELECT count(*), min(rowid) FROM {self} WHERE {where}"
        ).fetchall()[0]
        if count:
            self.edit(f"DELETE FROM {self} WHERE {where}")
            rows = f"{counted(count, 'row')} {reason}"
            self.log.note("dropped", f"{rows} (the first is {self.place(first)}).")

    def place(self, rowid: int) -> str:
        if not self.parts:
            return f"in {self.label}"
        start, label, first_row = [part for part in self.parts if part[0] <= rowid][-1]
        return f"{label}, row {rowid - start + first_row}"

    def refuse(self, column: str, where: str, problem: str) -> None:
        """Raise for the first row that meets the condition, if any: "'x' in time {problem}"."""
        first = scalar(self.db, f"SELECT min(rowid) FROM {self} WHERE {where}")
        if first is not None:
            self.fail(column, first, problem)

    def fail(self, column: str, rowid: int, problem: str) -> NoReturn:
        cell = f"SELECT {quoted(column)}::VARCHAR FROM {self} WHERE rowid = {rowid}"
        value = (scalar(self.db, cell) or "")[:80]
        raise InputError(f"{self.place(rowid)}: {value!r} in {self.names[column]} {problem}")

    def declared_missing(self, column: str) -> list[str]:
        """The `missing` values that apply to a column, in lower case."""
        codes = []
        for entry in self.sources.missing:
            scope, _, code = entry.strip().lower().rpartition("=")
            if not scope and code == "0" and column in ("rank", "score", "position"):
                continue  # meant for an attribute: here it is the first place, or a real score
            if not scope or key(scope) in (column, key(self.names[column])):
                codes += [code, f"{code}.0", f"{code},0"]
        return codes

    def text(self, column: str, missing: tuple[str, ...] = MISSING) -> str:
        """SQL for the column as trimmed text, NULL where missing."""
        raw = f"{quoted(column)}::VARCHAR"
        cleaned = f"nfc_normalize(trim({raw}, '{_SPACES}'))"
        value = f"if(regexp_full_match({raw}, '{_PLAIN_TEXT}'), {raw}, {cleaned})"
        codes = literals([*missing, *self.declared_missing(column)])
        return f"(CASE WHEN lower({value}) NOT IN ({codes}) THEN {value} END)"

    def category(self, column: str, missing: tuple[str, ...] = MISSING) -> str:
        """As `text`, and a code that was stored as `2.0` is `2`."""
        text = f"replace({self.text(column, missing)}, chr(160), ' ')"
        return rf"regexp_replace({text}, '^(-?\d+)\.0+$', '\1')"

    def by_value(self, column: str, sql: str) -> str:
        """`sql`, which reads only this column, worked out once for each value if it has few."""
        name = quoted(column)
        values = f"SELECT DISTINCT {name} FROM {self} WHERE {name} NOTNULL LIMIT {FEW_VALUES + 1}"
        found = self.db.execute(f"SELECT {name}::VARCHAR, {sql} FROM ({values})").fetchall()
        if not 0 < len(found) <= FEW_VALUES or any("\0" in value for value, _ in found):
            return sql
        if all(value == answer for value, answer in found):
            return f"{name}::VARCHAR"
        kind = self.db.sql(f"SELECT {sql} FROM {self}").types[0]
        answers = (
            f"WHEN {literal(value)} THEN {'NULL' if answer is None else literal(answer)}::{kind}"
            for value, answer in found
        )
        is_exact = self.type(column).endswith(("INT", "INTEGER", "BOOLEAN"))  # and sooner compared
        return f"(CASE {name}{'' if is_exact else '::VARCHAR'} {' '.join(answers)} END)"

    def id_unless_placeholder(self, column: str) -> str:
        """As `id`, and NULL for what trackers and padded lists write where there is none."""
        value, raw = self.id(column), quoted(column)
        is_number = self.type(column).endswith(("INT", "INTEGER", *_FLOATS))
        written = f"{raw} = -1" if is_number else f"{raw}::VARCHAR IN ({literals(PLACEHOLDERS)})"
        count, example = self.db.execute(
            f"SELECT count({value}), min({value}) FROM {self} WHERE {written}"
        ).fetchall()[0]
        if not count:
            return value
        text = f"{example} in {self.names[column]} means none, in {counted(count, 'row')}."
        self.log.note("assumed", f"{self.label}: {text}")
        return f"if({written}, NULL, {value})"

    def id(self, column: str) -> str:
        """SQL for the column as ids: `007` stays as it is, and `266079.0` is `266079`."""
        raw, kind = f"{quoted(column)}::VARCHAR", self.type(column)
        odd = (
            "false"
            if kind.endswith(("INT", "INTEGER"))
            else f"NOT regexp_full_match({raw}, '{_PLAIN_ID}')"
        )
        if codes := self.declared_missing(column):
            odd += f" OR lower({raw}) IN ({literals(codes)})"
        if odd == "false":
            return raw
        # Ids repeat, so each is looked at once. Without the count, DuckDB would test every row.
        self.db.execute(
            f"""CREATE OR REPLACE TEMP TABLE {_ODD_IDS} AS SELECT {quoted(column)} FROM {self}
                GROUP BY 1 HAVING if(count(*) > 0, {odd}, false)"""
        )
        if not scalar(self.db, f"SELECT true FROM {_ODD_IDS} LIMIT 1"):
            return raw
        text = self.text(column, (*MISSING, "none"))
        rounded = f"regexp_full_match({text}, '{_ROUNDED_ID}')"
        if kind.startswith("DECIMAL"):
            rounded = "false"
        if kind == "FLOAT":
            rounded += f" OR abs({quoted(column)}) BETWEEN 2 ^ 24 AND 1e38"
        nested = f"regexp_full_match({text}, '\\[.*\\]|\\{{.*:.*\\}}')"
        if scalar(self.db, f"SELECT bool_or({rounded} OR {nested}) FROM {_ODD_IDS}"):
            self.refuse(column, nested, "is a list or a record, not one id. Give each id a row.")
            self.refuse(
                column,
                rounded,
                "is an id that was stored as a decimal number, and has lost its last digits. "
                "Export the column again, as text.",
            )
        whole = rf"regexp_replace({text}, '^(-?\d+)[.,]0+$', '\1')"
        # Not points, which would also match an IP address.
        grouped = rf"regexp_full_match({text}, '[1-9]\d{{0,2}}({_THOUSANDS}\d{{3}})+')"
        whole = f"if({grouped}, regexp_replace({text}, '{_THOUSANDS}', '', 'g'), {whole})"
        return self._quick_id(column, whole) or f"(CASE WHEN {odd} THEN {whole} ELSE {raw} END)"

    def _quick_id(self, column: str, cleaned: str) -> str | None:
        """SQL with no pattern to match in each row, if a simple rule cleans all but a few ids."""
        name, raw = quoted(column), f"{quoted(column)}::VARCHAR"
        # Whole numbers with gaps, as pandas writes them, are the usual fault.
        rules = [raw, f"if(suffix({raw}, '.0'), left({raw}, -2), {raw})"]
        if self.type(column) in _FLOATS:
            rules = [f"if({name} = trunc({name}), TRY_CAST({name} AS BIGINT)::VARCHAR, {raw})"]
        for rule in rules:
            others = self.db.execute(
                f"""SELECT {raw}, {cleaned} FROM {_ODD_IDS}
                    WHERE {cleaned} IS DISTINCT FROM {rule} LIMIT {FEW_VALUES + 1}"""
            ).fetchall()
            if len(others) <= FEW_VALUES:
                return translated(raw, dict(others), rule)
        return None
