"""`reclens import`."""

from typing import Annotated

import typer

from recsys_core.cli import options
from recsys_core.cli.printing import print_json, say

commands = typer.Typer()


@commands.command("import")
def import_files(
    folder: options.Folder,
    events: str | None = None,
    test: str | None = None,
    users: str | None = None,
    items: str | None = None,
    task: str | None = None,
    goal: str | None = None,
    test_share: float | None = None,
    mapping: Annotated[list[str] | None, typer.Option("--map")] = None,
    as_json: options.Json = False,
) -> None:
    """Read files into a workspace."""
    summary = options.workspace(folder).import_data(
        events=events,
        test=test,
        users=users,
        items=items,
        task=task,
        goal=goal,
        test_share=test_share,
        map=options.pairs("--map", mapping),
    )
    for note in summary.notes:
        say(f"{note.kind}: {note.text}")
    if as_json:
        print_json(summary.model_dump(mode="json"))
