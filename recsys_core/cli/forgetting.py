"""`reclens forget`."""

from typing import Annotated

import typer

from recsys_core.cli import options
from recsys_core.cli.printing import print_json

commands = typer.Typer()


@commands.command()
def forget(
    folder: options.Folder,
    user: Annotated[str, typer.Option(metavar="ID", help="The user to erase.")],
    as_json: options.Json = False,
) -> None:
    """Erase a person from every stored table, and name the models that must be retrained."""
    models = options.workspace(folder).forget(user)
    if as_json:
        print_json({"user": user, "retrain": models})
        return
    print(f"User {user} is erased from {folder}. The files that you imported still hold them.")
    if models:
        print(f"These models were deleted, and must be trained or added again: {','.join(models)}")
