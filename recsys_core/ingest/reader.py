"""The table reader: all that the standard files and each format are read with."""

import re
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from string import digits
from typing import Any

from duckdb import DuckDBPyConnection

from recsys_core.errors import InputError
from recsys_core.ingest.fields import FIELDS, HAVE_ATTRIBUTES, Mapping
from recsys_core.ingest.header import Expected, Header, key
from recsys_core.ingest.import_log import ImportLog
from recsys_core.ingest.limits import MAX_ATTRIBUTES
from recsys_core.ingest.parts import Part, find_parts
from recsys_core.ingest.sources import LIST_ROLES, Sources
from recsys_core.ingest.staging import stage
from recsys_core.ingest.table import Table
from recsys_core.messages import counted, listed
from recsys_core.store.source_events import EVENTS, keep_events
from recsys_core.store.sql import scalar
from recsys_core.store.tables import SOURCE_TABLES

VECTOR_COLUMNS = 10  # this many numbered columns of a log are one vector, and no attributes


class Reader:
    def __init__(
        self, db: DuckDBPyConnection, sources: Sources, *, keeps_attributes: bool = True
    ) -> None:
        self.db = db
        self.sources = sources
        self.log = ImportLog()
        self.mapping = Mapping(sources, self.log.mapped)
        self.keeps_attributes = keeps_attributes
        self.source_part: Path | None = None  # of a first import
        self.keeps_events_in: Path | None = None  # a source part, if one table has all the events
        self.files: dict[str, list[str]] = {}  # those that each table's rows came from
        # For users and items: each attribute that a log's own rows give, as counts of its values.
        self.flat: dict[str, dict[str, list[Table]]] = {"users": {}, "items": {}}

    def find(self, *stems: str) -> Path | None:
        """The file in the format's folder with one of these names, whatever its extension."""
        folder = Path(self.sources.path).expanduser()
        if not folder.is_dir():
            raise InputError(
                f"The format {self.sources.format} reads a folder; {folder} is not one."
            )
        files = (
            [part.path for part in find_parts(str(folder / "*"))] if any(folder.iterdir()) else []
        )
        return next((f for stem in stems for f in files if f.name.split(".")[0] == stem), None)

    def need(self, *stems: str) -> Path:
        """As `find`, for a file that the format cannot do without."""
        if found := self.find(*stems):
            return found
        raise InputError(
            f"{self.sources.path} has no {stems[0]}, which {self.sources.format} needs."
        )

    def load(
        self,
        source: Any,
        needs: Sequence[str] = (),
        optional: Sequence[str] = (),
        layout: Sequence[str] = (),
        time: str = "",
        keep: Callable[[list[Part]], list[Part]] = list,
    ) -> Table:
        """Read the named columns (all, if none is named), spelled as `header.key` spells them."""

        def choose(header: Header) -> dict[str, int]:
            if lacking := [name for name in needs if name not in header.keys]:
                raise InputError(f"{header.label} has no column {lacking[0]}. {header.describe()}")
            wanted = [*needs, *optional] or header.keys
            return {name: header.keys.index(name) for name in wanted if name in header.keys}

        expected = Expected({*needs, *optional}, role="events", layout=layout, time=[time])
        table = stage(self.db, self.sources, self.log, source, expected, choose, optional, keep)
        self.log.note("read", f"{table.label}: {counted(table.count(), 'row')}.")
        return table

    def load_fields(self, source: Any, role: str, also: Sequence[str] = ()) -> Table:
        """Read a standard table, with its columns renamed to their fields, and any in `also`."""
        unused: list[str] = []

        def choose(header: Header) -> dict[str, int]:
            chosen = self.mapping.match(role, header)
            self.mapping.require(role, header, chosen)
            unused.clear()
            barred = {*chosen, "rowid", "unnamed_0", *self.mapping.ignored(role)}
            if role in LIST_ROLES:
                stems = Counter(name.rstrip(digits) for name in header.keys)
                barred |= {k for k in header.keys if stems[k.rstrip(digits)] >= VECTOR_COLUMNS}
                barred |= {*FIELDS[role], "case_no"}
            taken = set(chosen.values())
            last_steps = Counter(key(leaf.steps[-1]) for leaf in header.nested.values())
            for column, name in enumerate(header.keys):
                leaf = header.nested.get(column)
                if column in taken or header.is_record(column) or (leaf and leaf.is_in_list):
                    continue
                if leaf and last_steps[short := key(leaf.steps[-1])] == 1:
                    name = name if short in (*header.keys, *FIELDS[role]) else short
                # A column with no name beside named ones is an index, or empty.
                nameless = header.is_named and not header.names[column].strip()
                is_attribute = role in HAVE_ATTRIBUTES and not nameless and name not in barred
                is_attribute &= not (leaf and role in LIST_ROLES)
                if name in also or (is_attribute and self.keeps_attributes):
                    chosen[name] = column
                else:
                    unused.append(header.name(column))
            if len(chosen) > MAX_ATTRIBUTES + 1:
                raise InputError(
                    f"{header.label} has {len(chosen) - 1:,} attributes, and the limit is "
                    f"{MAX_ATTRIBUTES}. Remove the columns that you do not need."
                )
            return chosen

        expected = self.mapping.expected(role)
        table = stage(self.db, self.sources, self.log, source, expected, choose)
        self.files[role] = [label for _, label, _ in table.parts]
        self.log.fields[role] = sorted(name for name in table.names if " " not in name)
        columns = [
            old if new == old or " " in new else f"{old} as {new}"
            for new, old in table.names.items()
        ]
        rows = counted(table.count(), "row")
        self.log.note("read", f"{table.label}: {rows}, with {listed(columns, 20)}.")
        if unused:
            self.log.note("dropped", f"{table.label}: not used: {listed(unused)}.")
        return table

    def files_by_stem(self, role: str) -> list[str]:
        """One file for each name among a table's parts, apart from numbers and dates."""
        return list({re.split(r"[\d.]", label)[0]: label for label in self.files[role]}.values())

    def derive(self, table: Table, query: str) -> Table:
        """A query's result as a table, to unnest or join before values are checked."""
        derived = Table(self.db, self.sources, self.log, f"staged_{uuid.uuid4().hex}", table.label)
        self.db.execute(f"CREATE TEMP TABLE {derived} AS {query}")
        derived.names = {name: name for name in self.db.sql(f"FROM {derived}").columns}
        derived.delimiter = table.delimiter
        return derived

    def next_row(self, table: str) -> int:
        return int(scalar(self.db, f"SELECT coalesce(max(row) + 1, 0) FROM {table}"))

    def insert(self, into: str, table: Table, where: str = "true", **values: str) -> int:
        """Append SQL `values` of each row to a canonical table, in file order. Gives the count."""
        if "row BIGINT" in SOURCE_TABLES[into]:
            values["row"] = f"{self.next_row(into)} + rowid"
        if into == EVENTS:
            values.setdefault("channel", "'web'")
            if self.keeps_events_in:
                return keep_events(self.db, self.keeps_events_in, f"{table} WHERE {where}", values)
        return int(
            scalar(
                self.db,
                f"""INSERT INTO {into} ({", ".join(f'"{name}"' for name in values)})
                SELECT {", ".join(values.values())} FROM {table} WHERE {where}""",
            )
        )
