"""Map."""

from app.text import lead


def show() -> None:
    lead("Not built yet.")
