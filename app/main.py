"""The dashboard's entry: the pages, and what surrounds each of them."""

import streamlit as st

from app import selection
from app.access import admit_or_stop
from app.context import ASSETS, workspace
from app.controls import declare_controls
from app.navigation import pages, show_navigation
from app.progress import build_progress
from app.releasing import following_the_data
from app.text import notice
from app.turns import in_turn
from app.warming import warm_up
from recsys_core.api.display import render
from recsys_core.errors import ReclensError, explaining_shortages

st.set_page_config(page_title="reclens", page_icon=ASSETS / "icon.svg", layout="wide")
st.html(f"<style>{render('app', 'findings.css')}</style>")
st.html(ASSETS / "style.css")
admit_or_stop()
st.logo(ASSETS / "logo.svg", size="large")
page = show_navigation()
declare_controls({})
selection.restore(page.url_path)
try:
    with in_turn(), explaining_shortages(), following_the_data():
        if workspace().exists():
            build_progress()
            page.run()
            warm_up(workspace())
        elif page.url_path == "data":
            page.run()
        else:
            st.switch_page(pages()["data"])
except ReclensError as error:
    notice(str(error), "error")
selection.publish()
