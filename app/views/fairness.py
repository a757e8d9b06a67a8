"""Fairness."""

from app.text import lead


def show() -> None:
    lead("Not built yet.")


def show_largest_gap(model: str) -> None:
    lead("Not built yet.")
