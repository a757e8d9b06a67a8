"""One file on the Data page: its first rows, what it holds, and which column is which."""

from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from app.text import caption, notice, plain
from recsys_core import Workspace
from recsys_core.errors import InputError
from recsys_core.ingest.fields import FIELDS, NEEDS
from recsys_core.ingest.formats import format_names
from recsys_core.ingest.preview import Preview

_ROLES = {
    "events": "Events",
    "test": "Test events",
    "users": "Users",
    "items": "Items",
    "recommendations": "Recommendations",
    "outcomes": "Outcomes",
    "edges": "Edges",
    "": "Nothing to import",
}
_NONE = "(none)"
# Shown only where a column seems to be one, or on request.
_RARE = {"position", "section", "object", "channel", "text", "split", "date", "feature", "value"}


@dataclass(frozen=True)
class Choice:
    file: str
    role: str  # a field of `Sources`, or "" to leave the file out
    format: str | None = None
    mapping: dict[str, str] = field(default_factory=dict)


def show_file(file: str, encoding: str | None) -> Choice | None:
    """None while the file cannot be imported as it stands."""
    with st.container(border=True):
        title, holds = st.columns([3, 1], vertical_alignment="center")
        title.markdown(f"**{plain(Path(file).name)}**")
        try:
            seen, problem = _preview(file, encoding), ""
        except InputError as error:
            seen, problem = None, str(error).replace("--encoding", "“Reading options”")
        labels = _ROLES | {name: f"Export: {name}" for name in format_names()}
        role = holds.selectbox(
            f"What {plain(Path(file).name)} holds",
            labels,
            index=list(labels).index((seen.format or seen.role) if seen else "events"),
            format_func=labels.__getitem__,
            key=f"role {file} {bool(seen)}",
            label_visibility="collapsed",
        )
        if role not in _ROLES:
            caption(f"Read in the {role} layout, which needs no mapping.")
            return Choice(file, "path", role)
        if not role:
            return Choice(file, role)
        if seen is None:
            notice(problem, "error")
            return None
        rows, boxes = st.columns(2, gap="medium")
        rows.dataframe(seen.rows, hide_index=True, height=213, placeholder="")
        with boxes:
            mapping = _confirm_mapping(file, role, seen)
        return None if mapping is None else Choice(file, role, mapping=mapping)


def field_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _preview(file: str, encoding: str | None) -> Preview:
    # Kept in the session, not in a shared cache, so that an upload goes when its visitor does.
    previews = st.session_state.setdefault("previews", {})
    key = (file, encoding, Path(file).is_file() and Path(file).stat().st_mtime_ns)
    if key not in previews:
        previews[key] = Workspace.preview(file, encoding=encoding)
    seen: Preview = previews[key]
    return seen


def _confirm_mapping(file: str, role: str, seen: Preview) -> dict[str, str] | None:
    suggested, columns = seen.mappings[role], [_NONE, *seen.rows.columns]
    places = st.columns(3)
    rare = _RARE & FIELDS[role].keys() - suggested.keys()
    is_full = rare and st.toggle("More fields", key=f"more {file}")
    mapping = {}
    for at, name in enumerate(name for name in FIELDS[role] if is_full or name not in rare):
        chosen = places[at % 3].selectbox(
            field_label(name),
            columns,
            index=columns.index(suggested.get(name, _NONE)),
            key=f"map {file} {role} {name}",
        )
        mapping[name] = "" if chosen == _NONE else chosen
    if lacking := [group for group in NEEDS[role] if not any(map(mapping.get, group))]:
        notice(f"Choose the column for {' or '.join(map(field_label, lacking[0]))}.", "warning")
        return None
    if role in ("users", "items"):
        caption("Every other column is kept as an attribute.")
    return mapping
