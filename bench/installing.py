"""Installs the wheel, and the committed tree by `git+file://`, with plain pip, and runs a study on each.

    .venv/bin/python -m bench.installing [wheel | git]

Each gets a fresh environment with the newest versions that fit, Hugging Face's `datasets` among them.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.stack.server import ROOT, clean_env


def build_wheel(folder: Path) -> Path:
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def run_outside(*command: str | Path, folder: Path) -> str:
    """With no way to the checkout, through the working directory or the environment."""
    env = clean_env()
    del env["PYTHONPATH"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def check_main_job(environment: Path, folder: Path, masking: str) -> dict[str, Any]:
    script = shutil.copy(ROOT / "bench" / "main_job.py", folder)
    seen = json.loads(run_outside(environment / "bin" / "python", "-I", script, masking, folder=folder))
    assert Path(seen["turnmark"]).is_relative_to(environment)
    assert seen["motives"] == ["convo"] * 4 + ["joke"] * 2
    assert [text[-7:] for text in seen["texts"]] == ["chat 0.", "chat 1.", "chat 2."]
    assert not any("example.com" in text or (masking == "full" and "Raman" in text) for text in seen["texts"])
    assert {Path(name).suffix for name in seen["static"]} >= {".css", ".js"}
    assert seen["agreement"]["questions"]["motive"]["alpha"] == 1
    return seen


def main() -> None:
    for way in sys.argv[1:] or ("wheel", "git"):
        with TemporaryDirectory(prefix="turnmark-installed-") as name:
            folder = Path(name).resolve()
            environment, pip = folder / "environment", folder / "environment" / "bin" / "pip"
            source = build_wheel(folder) if way == "wheel" else f"git+{ROOT.as_uri()}"
            run_outside(sys.executable, "-m", "venv", environment, folder=folder)
            run_outside(pip, "install", "--no-compile", source, "datasets", folder=folder)
            run_outside(pip, "check", folder=folder)
            seen = check_main_job(environment, folder, "full")
            print(f"{way}: ran beside datasets {seen['datasets']}, {len(seen['static'])} static files loaded")


if __name__ == "__main__":
    main()
