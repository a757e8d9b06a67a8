"""`reclens evaluate`."""

import typer

from recsys_core.cli import options
from recsys_core.cli.printing import label_if_simulated, print_json, print_table, say

commands = typer.Typer()


@commands.command()
def evaluate(folder: options.Folder, k: options.K = None, as_json: options.Json = False) -> None:
    """Print the leaderboard: every ready model's metrics on the test cases."""
    from recsys_core.metrics.per_case import METRICS
    from recsys_core.store.exhibit import records

    workspace = options.workspace(folder)
    k, cases = workspace.cutoff(k), workspace.summary().test_cases
    board = workspace.evaluate(k)
    if board.empty:
        say("No model is ready yet. Run `reclens train` first.")
    for name in board.loc[board["may_have_seen_test"], "model"]:
        say(f"{name} may have seen the test period, which would flatter it.")
    for row in board[board["unserved"] > 0].itertuples():
        say(f"{row.model} gave no list for {row.unserved:,} of {cases:,} cases. Those are misses.")
    if as_json:
        print_json({"k": k, "cases": cases, "models": records(board)}, workspace)
        return
    label_if_simulated(workspace)
    shown = board[["model", *METRICS]]
    intervals = [f"{row.hr_low:.4f} to {row.hr_high:.4f}" for row in board.itertuples()]
    shown.insert(2, "95% interval", intervals)
    print_table(shown, f"{cases:,} test cases, k = {k}")
