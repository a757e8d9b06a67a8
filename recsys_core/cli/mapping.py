"""Commands for mapping."""

import typer

commands = typer.Typer()
