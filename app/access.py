"""The gate in front of every page."""

import os
from pathlib import Path

import streamlit as st

from app.text import lead, notice
from recsys_core.api.access import SignIn, is_loopback


def sign_in() -> SignIn | None:
    """Read anew each time, so that taking someone off the list shuts them out at once."""
    file = os.environ.get("RECLENS_SIGN_IN")
    return SignIn.read(Path(file)) if file else None


def is_local() -> bool:
    """Whether the visitor sits at this machine, and so may name its files and import."""
    return sign_in() is None and is_loopback(str(st.get_option("server.address")))


def admit_or_stop() -> None:
    rules = sign_in()
    if is_local() or (rules and st.user.is_logged_in and rules.admits(dict(st.user))):
        return
    if rules is None:
        notice(
            "This dashboard is open to the network without sign-in. Start it with `reclens serve`.",
            "error",
        )
    elif st.user.is_logged_in:
        lead("This account is not on the dashboard's list. Ask its owner to add it.")
        st.button("Sign out", on_click=st.logout)
    else:
        lead("This dashboard holds personal data. Sign in to open it.")
        st.button("Sign in", type="primary", on_click=st.login)
    st.stop()
