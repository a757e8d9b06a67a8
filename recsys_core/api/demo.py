"""The demo workspace."""

from pathlib import Path
from tempfile import TemporaryDirectory

from recsys_core.api.workspace import Workspace
from recsys_core.errors import InputError
from recsys_core.simulate.insurer import DEMO_TEST_SHARE, DEMO_USERS, write_insurer


def import_demo(workspace: Workspace, *, users: int | None = None, seed: int = 0) -> None:
    """Simulate an insurer, and import its files like any others."""
    if workspace.exists() and not workspace.summary().simulated:
        raise InputError(f"{workspace.folder} holds real data. Give the demo another folder.")
    with TemporaryDirectory() as folder:
        files = write_insurer(Path(folder), users=users or DEMO_USERS, seed=seed)
        workspace.import_data(
            events=files.events,
            users=files.users,
            items=files.items,
            task="next-purchase",
            test_share=DEMO_TEST_SHARE,
            simulated=True,
        )
