"""Importing on the Data page: choose files, confirm what each holds, and read them."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from app.context import workspace
from app.text import caption, notice, plain
from app.views.data_files import Choice, field_label, show_file
from app.workspaces import folder_named, switch_to, workspace_names
from recsys_core import Workspace
from recsys_core.errors import InputError, ReclensError
from recsys_core.ingest.limits import MAX_UPLOAD_MB

_TASKS = {
    "": "Choose from the data",
    "next-item": "Next item in a session",
    "next-purchase": "Next purchase, from the visits before",
    "next-basket": "Next basket",
    "held-out": "Held-out items",
    "logged": "Logged lists and their outcomes",
}
_DATES = {
    "": "Work it out",
    "day-first": "Day first: 31/12/2024",
    "month-first": "Month first: 12/31/2024",
    "year-first": "Year first: 24/12/31",
    "excel": "Spreadsheet day numbers",
    "unix": "Unix seconds",
    "unix-ms": "Unix milliseconds",
}
_REPEATS = {"": "Choose from the data", "allow": "Allow earlier items", "exclude": "Only new items"}
_ENCODINGS = ("utf-8", "cp1252", "cp1250", "cp1251", "utf-16", "shift_jis", "gb18030", "euc_kr")
# A message names a flag of the command. On this page, that is one of these controls.
_CONTROLS = {
    "--date-format": "Dates",
    "--encoding": "Encoding",
    "--decimal": "Decimal mark",
    "--missing": "Codes for unknown",
    "--categorical": "Numbers that are codes",
    "--item-attribute": "Recommend an attribute",
    "--test-share": "Test share",
    "--task": "Task",
    "--goal": "Purchase action",
}


def show_import() -> None:
    files = _choose_files()
    if not files:
        caption(
            "For recommendations and explanations, give an event log: a user or session, an item "
            "and a time in each row. To audit lists that were already shown, give the lists, what "
            "people then chose, and a table of the people. Files stay on this machine."
        )
        return
    cards = st.container()
    reading = _reading_options()
    with cards:
        choices = [show_file(file, reading["encoding"]) for file in files]
    if not all(choices):
        return
    used = [choice for choice in choices if choice and choice.role]
    with st.container(border=True):
        settings = _case_options({choice.role for choice in used})
        name, replace = _destination()
        is_asked = st.button("Import", type="primary", icon=":material/database_upload:")
    if is_asked:
        try:
            with st.spinner("Reading the files"):
                options = _sources(used) | {k: v for k, v in (reading | settings).items() if v}
                Workspace(folder_named(name)).import_data(**options, replace=replace)
        except (ReclensError, OSError) as error:
            notice(_in_this_pages_words(str(error)), "error")
            return
        switch_to(name)
        st.session_state["just imported"] = True
        st.session_state.pop("uploads").cleanup()
        st.rerun()


def _choose_files() -> list[str]:
    upload, path = st.columns([3, 2], gap="large")
    uploads = upload.file_uploader(
        "Upload CSV, Parquet, JSON Lines or xlsx files",
        accept_multiple_files=True,
        max_upload_size=MAX_UPLOAD_MB,
    )
    named = path.text_area(
        "Or name files on this machine, one a line",
        placeholder="~/exports/events-*.parquet\n~/shop.sqlite#customers",
        height=76,
    )
    if "uploads" not in st.session_state:
        st.session_state["uploads"] = TemporaryDirectory(prefix="reclens-")
    files = []
    for each in uploads or []:
        name = re.sub(r"[^\w .()+-]", "_", each.name)[-100:].lstrip(".") or "upload"
        file = Path(st.session_state["uploads"].name) / each.file_id / name
        if not file.exists():
            file.parent.mkdir()
            file.write_bytes(each.getbuffer())
        files.append(str(file))
    lines = (line.strip().strip('"') for line in named.splitlines())
    return files + list(dict.fromkeys(filter(None, lines)))


def _reading_options() -> dict[str, Any]:
    with st.expander("Reading options: dates, encoding, codes for unknown"):
        one, two, three = st.columns(3)
        encoding = two.selectbox("Encoding", _ENCODINGS, accept_new_options=True)
        marks = {"": "Work it out", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
        return {
            "date_format": one.selectbox("Dates", _DATES, format_func=_DATES.__getitem__),
            "encoding": None if encoding == "utf-8" else encoding,
            "decimal": three.selectbox("Decimal mark", marks, format_func=marks.__getitem__),
            "missing": _listed(one.text_input("Codes for unknown", placeholder="-1, income=0")),
            "categorical": _listed(two.text_input("Numbers that are codes", placeholder="age")),
            "item_attribute": three.text_input("Recommend an attribute", placeholder="category"),
        }


def _case_options(roles: set[str]) -> dict[str, Any]:
    is_logged = "recommendations" in roles
    tasks = [task for task in _TASKS if (task == "logged") == is_logged]
    one, two, three, four = st.columns(4)
    settings: dict[str, Any] = {
        "task": one.selectbox("Task", tasks, format_func=_TASKS.__getitem__)
    }
    if settings["task"] == "next-purchase":
        settings["goal"] = four.text_input("Purchase action", placeholder="purchase")
    if not is_logged:
        settings["repeats"] = three.selectbox("Repeats", _REPEATS, format_func=_REPEATS.__getitem__)
    if not is_logged and "test" not in roles:
        percent = two.number_input("Test share (%)", 1, 90, 10, help="The latest cases.")
        settings["test_share"] = percent / 100
    return settings


def _destination() -> tuple[str, bool]:
    taken, opened = workspace_names(), workspace()
    free = next(n for k in range(1, len(taken) + 2) if (n := f"my-data-{k}") not in taken)
    one, two = st.columns([1, 2], vertical_alignment="bottom")
    name = one.text_input("Save as workspace", free if opened.exists() else opened.folder.name)
    name = name.strip()
    is_taken = name in taken and Workspace(folder_named(name)).exists()
    return name, is_taken and two.checkbox(plain(f"Replace the data in {name}"))


def _sources(choices: list[Choice]) -> dict[str, Any]:
    sources: dict[str, Any] = {"map": {}}
    for choice in choices:
        if choice.role in sources:
            raise InputError(
                f"Two files hold the {choice.role}. Change one, or name their folder as one line."
            )
        sources[choice.role] = choice.file
        if choice.format:
            sources["format"] = choice.format
        sources["map"] |= {f"{choice.role}.{name}": col for name, col in choice.mapping.items()}
    return sources


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _in_this_pages_words(message: str) -> str:
    message = re.sub(
        r"--map (?:\w+\.)?(\w+)=\w*", lambda m: f"the “{field_label(m[1])}” box", message
    )
    message = message.replace("give --replace", "tick “Replace”")
    for flag, control in _CONTROLS.items():
        message = re.sub(rf"{flag}\b", f"“{control}”", message)
    return re.sub(r"--(events|edges|recommendations|outcomes|users|items|test)\b", r"\1", message)
