"""Another checkout of Turnmark, measured by its own benchmark on this checkout's chats."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench import made_up_chats
from bench.side_by_side.report import Figures
from bench.side_by_side.work import Work

_PROGRAM = f"""
import runpy, bench.study
bench.study.chats = runpy.run_path({made_up_chats.__file__!r})["chats"]
runpy.run_module("bench.peers", run_name="__main__")
"""


def measure_baseline(folder: Path, work: Work) -> Figures:
    """In the checkout's own `.venv`, if it has one."""
    folder = folder.resolve()
    own = folder / ".venv/bin/python"
    sizes = [f"--{size}={getattr(work, size)}" for size in ("conversations", "workers", "seconds")]
    output = subprocess.check_output(
        [own if own.exists() else sys.executable, "-c", _PROGRAM, "--only=turnmark", *sizes],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(folder)},
    )
    figures: Figures = json.loads(output.splitlines()[-1])["products"]["turnmark"]
    # The table knows the export that counts by its identity.
    export = next(each for each in figures["exports"] if each == figures["export"])
    return figures | {"title": "Baseline", "export": export}
