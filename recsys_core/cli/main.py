"""The `reclens` command. Each module beside this one imports the API only when a command runs."""

import atexit
import gc
import os
from typing import Annotated

import typer

from recsys_core.cli import (
    auditing,
    backtesting,
    calls,
    comparing,
    evaluating,
    explaining,
    exporting,
    forgetting,
    importing,
    items,
    logs,
    mapping,
    own_models,
    recommending,
    serving,
    studying,
    training,
    trends,
)
from recsys_core.cli.ending import exit_code_of
from recsys_core.cli.printing import print_in_any_encoding
from recsys_core.errors import MEMORY_VARIABLE

app = typer.Typer(
    help="See what recommenders suggest to a person, why, and whom they serve worse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    serving,
    importing,
    training,
    backtesting,
    own_models,
    evaluating,
    comparing,
    recommending,
    explaining,
    exporting,
    forgetting,
    auditing,
    trends,
    items,
    mapping,
    calls,
    studying,
    logs,
):
    app.add_typer(module.commands)


@app.callback()
def _before_any_command(
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help=f"Use at most this, such as 4GB. Or {MEMORY_VARIABLE}."),
    ] = None,
) -> None:
    if memory:
        os.environ[MEMORY_VARIABLE] = memory


def main() -> None:
    # Python would search the libraries' objects for garbage as they load, and again at its exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    print_in_any_encoding()
    raise SystemExit(exit_code_of(app))
