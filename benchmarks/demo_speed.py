"""Seconds from `reclens demo` to a drawn Overview page, to a neural model and to all models.

python benchmarks/demo_speed.py [WORKSPACE]
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import markdown
from playwright.sync_api import sync_playwright

from recsys_core import Workspace


def milestones(folder: Path) -> dict[str, float]:
    reached, workspace = {}, Workspace(folder)
    command = [sys.executable, "-m", "recsys_core.cli", "demo", str(folder), "--no-browser"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, started = browser.new_page(), time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
            try:
                page.goto(next(word for word in demo.stdout.readline().split() if "://" in word))
                page.get_by_text("Open this case").first.wait_for(timeout=120_000)
                reached["the Overview page, drawn"] = time.perf_counter() - started
                browser.close()
                while workspace.activities():
                    if "gru4rec" in workspace.ready_models():
                        reached.setdefault("GRU4Rec ready", time.perf_counter() - started)
                    time.sleep(0.5)
                states = workspace.models()["state"].value_counts()
                everything = f"all {states['ready']} models ready, {states.get('failed', 0)} failed"
                reached[everything] = time.perf_counter() - started
            finally:
                demo.terminate()
    return reached


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        found = milestones(Path(sys.argv[1] if sys.argv[1:] else scratch))
    print(markdown(["milestone", "seconds"], [(name, round(at)) for name, at in found.items()]))
