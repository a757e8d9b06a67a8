"""Starting the dashboard's server: on loopback only, and with no telemetry."""

import os
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys_core.errors import InputError, ReclensError

ADDRESS = "127.0.0.1"
FIRST_PORT = 8501

SETTINGS = {
    "server.address": ADDRESS,
    "browser.serverAddress": ADDRESS,
    "browser.gatherUsageStats": "false",
    "server.headless": "true",
    "server.fileWatcherType": "none",
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": "false",
    "logger.level": "warning",
    "logger.hideWelcomeMessage": "true",
}


def free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else range(FIRST_PORT, FIRST_PORT + 100):
        with suppress(OSError), socket.create_server((ADDRESS, port)):
            return port
    raise InputError(f"Port {wanted or FIRST_PORT} is in use. Choose another with --port.")


@contextmanager
def dashboard(folder: Path, port: int, *, browser: bool) -> Iterator[subprocess.Popen[bytes]]:
    """The running server, which is stopped when the block ends."""
    # A wheel keeps `app` and `assets` in a folder of their own; a checkout has them at its top.
    root = Path(__file__).parents[2]
    root = root / "reclens_dashboard" if (root / "reclens_dashboard").is_dir() else root
    settings = SETTINGS | {"server.port": port, "theme.base": root / "assets" / "theme.toml"}
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(root / "app" / "main.py")]
    command += [f"--{name}={value}" for name, value in settings.items()]
    paths = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "RECLENS_WORKSPACE": str(folder)}
    server = subprocess.Popen(command, env=environment, stdout=sys.stderr)
    try:
        _wait_until_listening(server, port)
        url = f"http://{ADDRESS}:{port}"
        print(f"The dashboard is at {url} (Ctrl-C stops it).", flush=True)
        if browser:
            webbrowser.open(url)
        yield server
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        server.kill()


def _wait_until_listening(server: subprocess.Popen[bytes], port: int) -> None:
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((ADDRESS, port)):
            return
        time.sleep(0.1)
    raise ReclensError("The dashboard's server did not start. Its message is above.")
