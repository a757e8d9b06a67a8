"""Loading libraries, the best model and its audit before a visitor asks for them."""

from contextlib import suppress
from threading import Event, Thread

import streamlit as st

from app.context import opened_at
from app.workspaces import served_folder
from recsys_core import Workspace
from recsys_core.api.explaining import load_methods, start_worker
from recsys_core.api.recommending import latest_case
from recsys_core.errors import ReclensError

FIRST_PAGE_SECONDS = 5  # that the longer work waits for a page that may be on its way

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


@st.cache_resource(show_spinner=False, max_entries=8)
def _start(_opened: Workspace, data: str, models: tuple[str, ...]) -> None:
    def warm() -> None:
        with suppress(ReclensError):  # the page reports it, if the visitor asks the same
            ranked = _opened.evaluate(lists=False)["model"]
            specs = (_opened.model_card(name).spec for name in ranked)
            # The user's own model runs only when asked to.
            if best := next((s for s in specs if s.scores_live and not s.runs_user_code), None):
                _explain_once(_opened, data, best.name)
            _audit(_opened, ranked[0])

    if models:
        Thread(target=warm, daemon=True).start()


def _audit(opened: Workspace, model: str) -> None:
    """With one group's proxy check, whose library takes most of the time of Fairness's Why."""
    groups = opened.audit(model, rounded=True).groups.dropna(subset="others")
    for attribute, group in groups[["attribute", "group"]].head(1).to_numpy():
        opened.proxy_check(attribute, group, model, rounded=True)


@st.cache_resource(show_spinner=False, max_entries=8)
def _explain_once(_opened: Workspace, data: str, model: str) -> None:
    _opened.explain(latest_case(_opened), model, brief=True)  # all that a first view needs
    _has_drawn.wait(FIRST_PAGE_SECONDS)
    _opened.explain(latest_case(_opened), model)
    load_methods(_opened)
