"""Reading a source's files into a temporary table, or a view, that keeps their order."""

import re
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from recsys_core.errors import InputError, shortage
from recsys_core.ingest.files import UNREADABLE, close_scans, scan_files, scan_frame
from recsys_core.ingest.gathering import gather, label_of
from recsys_core.ingest.header import Expected, Header, key
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.nested import find_leaves
from recsys_core.ingest.opening import Opened, batches, open_part
from recsys_core.ingest.parts import FILE_NAME, Part
from recsys_core.ingest.scan import EmptyError, Scan
from recsys_core.ingest.sources import LIST_ROLES, Sources
from recsys_core.ingest.table import Table
from recsys_core.memory import disk_folder
from recsys_core.messages import counted, listed
from recsys_core.store.sql import literal, quoted, scalar

_TOTAL = r"(?i)\s*(grand )?(totals?|sum):?\s*"
_HINTS = {
    "UTF-8": "Name its encoding with `encoding=`.",
    "Permission denied": "Let this user read it.",
    "maximum_object_size": "A record may have up to 16 MB.",
}
_PART = '" part"'  # while several files are read, the one that a row is from
_ROW = "file_row_number"  # DuckDB gives it for Parquet, unless a column has that name

# Given a header: the columns to keep, by their new name and their index.
Chooser = Callable[[Header], dict[str, int]]


def stage(
    db: DuckDBPyConnection,
    sources: Sources,
    log: ImportLog,
    source: Any,
    expected: Expected,
    choose: Chooser,
    optional: Collection[str] = (),
    keep: Callable[[list[Part]], list[Part]] = list,
) -> Table:
    """The chosen columns of the parts to `keep`. Some may lack those that are `optional`."""
    is_frame = hasattr(source, "columns")
    named = source if isinstance(source, tuple) else (source,)
    label = f"the {expected.role} DataFrame" if is_frame else listed(map(label_of, named))
    table = Table(db, sources, log, f"staged_{uuid.uuid4().hex}", label)
    staging = _Staging(table, expected, choose, set(optional))
    if is_frame:
        with explained(label):
            staging.add_scan(scan_frame(db, source), [])
    else:
        with TemporaryDirectory(prefix="reclens-", dir=disk_folder()) as fetched:
            parts = keep(gather(named, expected, sources, log, Path(fetched)))
            # Lists are long, and seldom need mending. A copy of them would spill to disk.
            is_lasting = len(parts) == 1 and not parts[0].path.is_relative_to(fetched)
            table.is_in_place = is_lasting and expected.role in LIST_ROLES
            staging.add_parts(parts)
        table.label += f" ({len(parts)} files)" * (len(parts) > len(named))
    _drop_filler(table)
    return table


@dataclass
class _Staging:
    table: Table
    expected: Expected
    choose: Chooser
    optional: set[str]
    places: list[tuple[str, int]] = field(default_factory=list)  # each file, and its first row
    has_several: bool = False
    empty: list[str] = field(default_factory=list)

    def add_parts(self, parts: list[Part]) -> None:
        table, limit = self.table, self.table.sources.first_rows
        self.has_several = len(parts) > 1
        encoding = table.sources.encoding_of(self.expected.role)
        for batch in batches(parts):
            with TemporaryDirectory(prefix="reclens-", dir=disk_folder()) as scratch:
                files = []
                for part in batch:
                    with explained(part.label):
                        files.append(open_part(part, encoding, Path(scratch), len(batch) > 1))
                self.empty += [file.part.label for file in files if file.is_empty]
                filled = (file for file in files if not file.is_empty)
                for _, alike in groupby(filled, lambda file: file.layout):
                    self._add_files(list(alike), Path(scratch))
            if limit and self.places and table.count() >= limit:
                break
        if not self.places:
            raise InputError(f"{table.label} is empty.")
        if self.empty:
            text = f"{counted(len(self.empty), 'empty file')} ({listed(self.empty, 3)})"
            table.log.note("dropped", f"{table.label}: {text}.")
        if self.has_several:
            starts = f"SELECT min(rowid), {_PART} FROM {table} GROUP BY 2 ORDER BY 1"
            table.parts = [(row, *self.places[n]) for row, n in table.db.sql(starts).fetchall()]
            table.db.execute(f"ALTER TABLE {table} DROP {_PART}")

    def _add_files(self, files: list[Opened], scratch: Path) -> None:
        """All in one query. If any needs more care, halving finds it."""
        table, label = self.table, files[0].part.label
        try:
            with explained(label):
                separator = table.sources.separator
                scan = scan_files(table.db, files, self.expected, separator, scratch)
                table.is_in_place &= (
                    files[0].kind == "parquet" and files[0].path == files[0].part.path
                )
                self.add_scan(scan, [file.part for file in files])
        except InputError as error:
            if (half := len(files) // 2) > 0:
                self._add_files(files[:half], scratch)
                self._add_files(files[half:], scratch)
            elif isinstance(error, EmptyError):
                self.empty.append(label)
            else:
                raise

    def add_scan(self, scan: Scan, parts: list[Part]) -> None:
        label = parts[0].label if parts else self.table.label
        readings = [lambda: scan.sql, *(scan.other_readings if len(parts) < 2 else ())]
        try:
            for reading in readings:
                try:
                    self._insert(scan, reading(), parts, label)
                    break
                except duckdb.Error as error:
                    if reading is readings[-1] or shortage(error):
                        raise
        finally:
            close_scans(self.table.db)
        self.places += [(part.label, scan.first_row) for part in parts] or [(label, 1)]
        self.table.parts = [(0, *self.places[0])]
        others = f" (and {counted(len(parts) - 1, 'file')} like it)" * (len(parts) > 1)
        _note_layout(self.table.log, scan, label + others)

    def _insert(self, scan: Scan, relation: str, parts: list[Part], label: str) -> None:
        table, db = self.table, self.table.db
        header = Header(label, scan.names)  # its own names are checked before any row is read
        of_path = _path_columns(parts, header.keys, with_name=FILE_NAME in self.expected.names)
        opens_records = self.expected.opens_records and (scan.may_nest or self.expected.paths)
        leaves = find_leaves(db, relation, scan.names, self.expected) if opens_records else []
        names = [*scan.names, *of_path, *(leaf.name for leaf in leaves)]
        nested = dict(enumerate(leaves, len(names) - len(leaves)))
        header = Header(label, names, nested, is_named=any(scan.names))
        chosen = self.choose(header)
        if self.expected.role in ("users", "items"):  # records need not all have every key
            self.optional |= {name for name, column in chosen.items() if column in nested}
        differing = sorted((chosen.keys() ^ table.names.keys()) - self.optional)
        if self.places and differing:
            raise InputError(
                f"{label} and {self.places[0][0]} do not have the same columns "
                f"({listed(differing)}). Name only the parts of one table."
            )
        cells = [f"c{n}" for n in range(len(scan.names))]
        cells += [*of_path.values(), *(leaf.sql for leaf in leaves)]
        columns = ", ".join(f"{cells[n]} AS {quoted(new)}" for new, n in chosen.items())
        if self.places:
            _make_room(table, db.sql(f"SELECT {columns} FROM {relation}"))
        if self.has_several:
            nth = "file_index::INTEGER" if len(parts) > 1 else "0"
            columns += f", {len(self.places)} + {nth} AS {_PART}"
        into = f"INSERT INTO {table} BY NAME" if self.places else f"CREATE TEMP TABLE {table} AS"
        table.is_in_place &= _ROW not in header.keys
        if table.is_in_place:
            into, columns = f"CREATE TEMP VIEW {table} AS", f"{columns}, {_ROW} AS rowid"
        limit = f"LIMIT {rows}" if (rows := table.sources.first_rows) else ""
        db.execute(f"{into} SELECT {columns} FROM {relation} {limit}")
        table.delimiter = scan.delimiter
        table.names |= {new: header.name(column) for new, column in chosen.items()}


def _path_columns(parts: Sequence[Part], own: list[str], *, with_name: bool) -> dict[str, str]:
    """SQL for each column that only the files' paths hold."""
    pairs = [part.columns(with_name=with_name) for part in parts] or [{}]
    columns = {}
    for name in (name for name in pairs[0] if key(name) not in own):
        values = ["NULL" if each[name] is None else literal(each[name]) for each in pairs]
        value = f"[{', '.join(values)}][file_index::INTEGER + 1]" if len(parts) > 1 else values[0]
        columns[name] = f"{value}::VARCHAR"
    return columns


@contextmanager
def explained(label: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{label} is not {getattr(error, 'encoding', 'such')} text. Name its encoding with "
            "`encoding=`, or save it as UTF-8. Excel on Windows writes cp1252, and utf-16 for "
            "“Unicode text”."
        ) from None
    except UNREADABLE as error:
        if shortage(error):
            raise
        cause = re.sub(r' in file ".*?"', "", str(error).splitlines()[0])  # it may be our copy
        hint = next((hint for sign, hint in _HINTS.items() if sign in cause), "Is it damaged?")
        raise InputError(f"{label} could not be read ({cause}). {hint}") from None


def _make_room(table: Table, incoming: DuckDBPyRelation) -> None:
    """Parts may differ in their types, as when an export's records gain a field one day."""
    for name, kind in zip(incoming.columns, map(str, incoming.types), strict=True):
        if name not in table:
            table.db.execute(f"ALTER TABLE {table} ADD {quoted(name)} {kind}")
        elif kind != (held := table.type(name)):
            common = "JSON" if re.search(r"STRUCT|MAP|JSON|\[", kind + held) else "VARCHAR"
            table.db.execute(f"ALTER TABLE {table} ALTER {quoted(name)} TYPE {common}")


def _note_layout(log: ImportLog, scan: Scan, label: str) -> None:
    if scan.inner:
        log.note("read", f"{label}: the table is {scan.inner!r}.")
    if scan.skipped:
        lines = counted(len(scan.skipped), "line")
        log.note("dropped", f"{label}: {lines} above the table ({scan.skipped[0][:60]!r}).")
    if scan.has_bare_quotes:
        log.note("assumed", f"{label}: quotes are part of the text, since one is never closed.")
    if not scan.has_header:
        log.note("assumed", f"{label} has no header: its first row is data.")


def _drop_filler(table: Table) -> None:
    """Remove empty rows, headers repeated where files were joined, and a closing total."""
    db = table.db
    texts = {quoted(c): name for c, name in table.names.items() if table.type(c) == "VARCHAR"}
    if len(texts) == len(table.names):
        blank = " AND ".join(f"({c} IS NULL OR {c} < '!' AND trim({c}) = '')" for c in texts)
        if table.any(blank):
            table.edit(f"DELETE FROM {table} WHERE {blank}")
        header = " AND ".join(f"{c} = {literal(name)}" for c, name in texts.items())
        table.drop_rows(header, "repeating the header")
        total = " OR ".join(f"regexp_full_match({c}, '{_TOTAL}')" for c in texts)
        last = scalar(db, f"SELECT max(rowid) FROM {table}") or 0
        if table.count(f"rowid = {last} AND ({total})") and table.count(total) == 1:
            table.drop_rows(f"rowid = {last}", "holding a total")
    if not table.count():
        raise InputError(f"{table.label} has a header but no rows.")
