"""`reclens calls`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import options
from recsys_core.cli.printing import print_json, say
from recsys_core.errors import InputError

commands = typer.Typer()


def _file(purpose: str) -> Any:
    return typer.Option(metavar="FILE", help=purpose)


@commands.command()
def calls(
    folder: options.Folder,
    sentence_model: Annotated[
        str | None, typer.Option(metavar="NAME|FOLDER", help="An ONNX sentence model.")
    ] = None,
    vectors: Annotated[Path | None, _file("Your own vector for each sentence.")] = None,
    keywords: Annotated[Path | None, _file("Your own tags for some keywords.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget these choices.")] = False,
    sentences_out: Annotated[Path | None, _file("Write the distinct sentences, as CSV.")] = None,
    keywords_out: Annotated[Path | None, _file("Write the Keyword model's matches.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show or choose how models read calls: the sentence model, and the keywords' tags."""
    from recsys_core.store.spreadsheet import spreadsheet_csv

    if sentence_model and vectors:
        raise InputError("Give --sentence-model or --vectors, not both.")
    workspace = options.workspace(folder)
    before = workspace.call_settings()
    if reset:
        workspace.reset_call_settings()
    if sentence_model:
        workspace.use_sentence_model(sentence_model)
    if vectors:
        workspace.use_sentence_vectors(vectors)
    if keywords:
        workspace.use_keywords(keywords)
    if sentences_out:  # for a program, which needs each sentence exactly as it is
        workspace.call_sentences().to_csv(sentences_out, index=False)
    if keywords_out:
        keywords_out.write_bytes(spreadsheet_csv(workspace.keywords()))
    now = workspace.call_settings()
    if now != before:
        say("Models that are ready stay as they are. `reclens train --again` refits them.")
    if as_json:
        return print_json(asdict(now), workspace)
    return print(
        f"{now.sentences:,} distinct sentences, read with {now.sentence_model}. "
        f"Keywords with a tag of your choice: {len(now.keywords):,}."
    )
