"""Making a map that is not stored yet, and waiting for it."""

import streamlit as st

from app.context import workspace
from app.polling import poll
from app.progress import follow, show_failure
from app.text import caption
from recsys_core.api.mapping import MapChoice, is_mapping


def make_map(choice: MapChoice) -> None:
    opened = workspace()
    activity = opened.activities().get(choice.key)
    if activity and activity.state == "failed":
        show_failure(choice.key, f"The map could not be made. {activity.text}")
        st.button("Try again", on_click=opened.start_map, args=(choice,))
        return
    if activity is None and not is_mapping(opened):
        opened.start_map(choice)
        st.rerun()  # for the strip above the page to show it
    if activity:
        follow(choice.key)
    else:
        poll(_wait)
    caption("A map is made once, in the background, and then stored.")


def _wait() -> bool:
    st.progress(0.0, "Waiting for another map to finish")
    return is_mapping(workspace())
