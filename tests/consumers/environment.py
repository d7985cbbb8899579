"""Builds the environment of the libraries that open exports. Uses the standard library only.

It is apart from .venv because Hugging Face's `datasets` has the import name of one of our apps.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

PINS = Path(__file__).with_name("requirements.txt")


class Unbuildable(Exception):
    pass


def ensure_environment() -> Path:
    """Its Python. Whoever comes while it is being built waits."""
    base = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    key = hashlib.sha256(PINS.read_bytes() + f"{base} {sys.version}".encode()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "turnmark", "consumers")
    folder = home / key
    python, finished = folder / "bin" / "python", folder / "finished"
    try:
        home.mkdir(parents=True, exist_ok=True)
        with (home / f"{key}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                shutil.rmtree(folder, ignore_errors=True)
                _run(base, "-I", "-m", "venv", "--without-pip", folder)
                _install(python)
                finished.touch()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unbuildable(str(error)) from error
    return python


def _install(python: Path) -> None:
    pip = [sys.executable, "-I", "-m", "pip"]
    if uv := os.environ.get("TURNMARK_UV"):
        try:
            _run(uv, "pip", "install", "-q", "--no-deps", "--python", python, "-r", PINS, env=_for_uv(pip))
            return
        except (Unbuildable, OSError):
            pass  # Pip may still succeed, and gives its own reason if not.
    _run(*pip, "--python", python, "install", "-qq", "--no-input", "--no-deps", "--no-compile", "-r", PINS)


def _for_uv(pip: list[str]) -> dict[str, str]:
    """Uv reads none of pip's settings, so it is handed pip's index and certificates."""
    listing = subprocess.run([*pip, "config", "list"], capture_output=True, text=True)
    settings = dict(line.split("=", 1) for line in listing.stdout.splitlines() if "=" in line)
    env = dict(os.environ)
    for option, variable in (("index-url", "UV_DEFAULT_INDEX"), ("cert", "SSL_CERT_FILE")):
        for section in ("global", "install", ":env:"):
            if value := settings.get(f"{section}.{option}"):
                env[variable] = value.strip("'")
    return env


def _run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=360)
    if done.returncode:
        raise Unbuildable(done.stderr.strip()[-500:])


if __name__ == "__main__":
    print(ensure_environment())
