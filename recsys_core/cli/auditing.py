"""Commands for auditing."""

import typer

commands = typer.Typer()
