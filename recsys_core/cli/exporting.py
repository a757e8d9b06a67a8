"""Commands for exporting."""

import typer

commands = typer.Typer()
