"""Loading libraries, the best model and its figures before a visitor asks for them."""

from contextlib import suppress
from threading import Event, Thread

import streamlit as st

from app.context import opened_at
from app.preparing import first_group, prepare_pages
from app.workspaces import served_folder
from recsys_core import Workspace
from recsys_core.api.explaining import load_methods, start_worker
from recsys_core.api.recommending import latest_case
from recsys_core.errors import ReclensError

FIRST_PAGE_SECONDS = 5  # that the longer work waits for a page that may be on its way
LARGE_LOG = 2_000_000  # events, where a request counts as ten; a smaller log is quick unprepared

_has_drawn = Event()


def warm_up_served() -> None:
    """As the server starts. A damaged workspace is the first page's to report."""
    with suppress(ReclensError, OSError):
        if (opened := opened_at(str(served_folder()))).exists():
            Thread(target=start_worker, args=(opened,), daemon=True).start()
            _warm_up(opened)


def warm_up(opened: Workspace) -> None:
    """After each page."""
    _has_drawn.set()
    _warm_up(opened)


def _warm_up(opened: Workspace) -> None:
    """In the background, and again only when the data or the ready models have changed."""
    _start(opened, f"{opened.folder} {opened.data_version()}", tuple(opened.ready_models()))
    summary = opened.summary()
    if summary.events + 10 * summary.requests < LARGE_LOG or not opened.ready_models():
        return
    # While models are trained, each new one would outdate the work.
    if all(job.state == "failed" for job in opened.activities().values()):
        _prepare(opened, f"{opened.folder} {opened.version()}")


@st.cache_resource(show_spinner=False, max_entries=8)
def _prepare(_opened: Workspace, version: str) -> None:
    def prepare() -> None:
        _has_drawn.wait(FIRST_PAGE_SECONDS)
        prepare_pages(_opened)

    Thread(target=prepare, daemon=True).start()


@st.cache_resource(show_spinner=False, max_entries=8)
def _start(_opened: Workspace, data: str, models: tuple[str, ...]) -> None:
    def warm() -> None:
        with suppress(ReclensError):  # the page reports it, if the visitor asks the same
            ranked = _opened.evaluate(lists=False)["model"]
            specs = (_opened.model_card(name).spec for name in ranked)
            # The user's own model runs only when asked to.
            if best := next((s for s in specs if s.scores_live and not s.runs_user_code), None):
                _explain_once(_opened, data, best.name)
            for attribute, group in first_group(_opened, ranked[0]):  # its library is slow to load
                _opened.proxy_check(attribute, group, ranked[0], rounded=True)

    if models:
        Thread(target=warm, daemon=True).start()


@st.cache_resource(show_spinner=False, max_entries=8)
def _explain_once(_opened: Workspace, data: str, model: str) -> None:
    _opened.explain(latest_case(_opened), model, brief=True)  # all that a first view needs
    _has_drawn.wait(FIRST_PAGE_SECONDS)
    _opened.explain(latest_case(_opened), model)
    load_methods(_opened)
