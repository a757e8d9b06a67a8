"""Commands for explaining."""

import typer

commands = typer.Typer()
