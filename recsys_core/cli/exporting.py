"""`reclens export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from recsys_core.cli import options
from recsys_core.cli.printing import label_if_simulated, print_json, say

commands = typer.Typer()


@commands.command()
def export(
    folder: options.Folder,
    model: Annotated[str, typer.Option(metavar="M", help="Whose lists to write.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help=".csv, .jsonl or .parquet.")],
    sessions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="session_id, item_id, date. Default: the test cases."),
    ] = None,
    k: Annotated[int | None, typer.Option("--k", min=1, help="List length. Default: 100.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a model's lists as session_id, item_id, rank: a RecSys Challenge 2022 submission."""
    workspace = options.workspace(folder)
    written = workspace.export_submission(out, model=model, sessions=sessions, k=k)
    if written.short_lists:
        say(f"Shorter lists, for want of eligible items: {written.short_lists:,} sessions.")
    if written.fallbacks:
        say(f"Fallback lists, where {model} can read nothing: {written.fallbacks:,} sessions.")
    if as_json:
        print_json({"model": model, **asdict(written)}, workspace)
        return
    label_if_simulated(workspace)
    print(f"Wrote the lists of {written.sessions:,} sessions to {out}, in {written.rows:,} rows.")
