"""`reclens add-model`."""

from typing import Annotated

import typer

from recsys_core.cli import options

commands = typer.Typer()


@commands.command("add-model")
def add_model(
    folder: options.Folder,
    name: str,
    python: Annotated[str, typer.Option(metavar="FILE.py:FUNCTION")],
) -> None:
    """Add your own model, and score the test cases with it."""
    options.workspace(folder).add_model(name, python=python)
