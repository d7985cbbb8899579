"""Makes or refreshes .venv from a file of pins. Uses the standard library only."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "turnmark-pins.json"
# Present while pip is at work. If it is found later, pip was cut short and may have left half a package.
UNFINISHED = VENV / "turnmark-unfinished"


def main(pins: str) -> None:
    # The lock is on this script because .venv may be deleted while it is held.
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = read_stamp()
        interpreter = describe_interpreter()
        if not interpreter or UNFINISHED.exists() or stamp.get("interpreter", interpreter) != interpreter:
            create()
            stamp, interpreter = {}, describe_interpreter()
        digest = hashlib.sha256((ROOT / pins).read_bytes()).hexdigest()
        if stamp.get(pins) != digest:
            install(pins)
            # The other file's entry is dropped: this install may have changed what that one had installed.
            covered = {
                "requirements.txt": hashlib.sha256((ROOT / "requirements.txt").read_bytes()).hexdigest()
            }
            STAMP.write_text(json.dumps({"interpreter": interpreter, **covered, pins: digest}))


def read_stamp() -> dict[str, str]:
    try:
        return json.loads(STAMP.read_text())
    except (OSError, ValueError):
        return {}


def describe_interpreter() -> str:
    """Changes when .venv is moved or its Python is replaced. Empty if .venv cannot be used."""
    probe = (
        "import importlib.util, os, sys;"
        "assert sys.version_info >= (3, 11) and sys.prefix != sys.base_prefix;"
        "assert importlib.util.find_spec('pip');"
        "print(sys.prefix, sys.version_info[:2], sys.platform, os.uname().machine)"
    )
    try:
        return subprocess.run([PYTHON, "-I", "-c", probe], capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""


def create() -> None:
    print("Making .venv")
    # If this runs from the activated .venv, its own executable is about to go.
    base = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    if VENV.is_symlink() or VENV.is_file():
        VENV.unlink()
    elif VENV.exists():
        shutil.rmtree(VENV)
    VENV.mkdir()
    UNFINISHED.touch()
    if subprocess.run([base, "-I", "-m", "venv", VENV]).returncode:
        sys.exit("Error: .venv could not be made. On Debian and Ubuntu, install the python3-venv package.")
    UNFINISHED.unlink()


def install(pins: str) -> None:
    print(f"Installing {pins} into .venv. This takes about a minute the first time.", flush=True)
    UNFINISHED.touch()
    if (uv := os.environ.get("TURNMARK_UV")) and installed_with_uv(uv, pins):
        UNFINISHED.unlink()
        return
    options = ["-qq", "--no-input", "--no-deps", "--no-compile", "--disable-pip-version-check"]
    failure = subprocess.run([PYTHON, "-I", "-m", "pip", "install", *options, "-r", ROOT / pins]).returncode
    if failure >= 0:
        UNFINISHED.unlink()
    if failure:
        sys.exit(f"Error: {pins} could not be installed. Pip's reason is above.")
    # Pip would do this on one core, and for the libraries' own tests too.
    compile_all = ["compileall", "-qq", "-j0", "-x", "/site-packages/.*/tests/", VENV / "lib"]
    subprocess.run([PYTHON, "-I", "-m", *compile_all], capture_output=True)


def installed_with_uv(uv: str, pins: str) -> bool:
    """For CI. Uv reads none of pip's settings, so it is handed pip's index and certificates."""
    listing = subprocess.run([PYTHON, "-I", "-m", "pip", "config", "list"], capture_output=True, text=True)
    settings = dict(line.split("=", 1) for line in listing.stdout.splitlines() if "=" in line)
    env = dict(os.environ)
    for option, variable in (("index-url", "UV_DEFAULT_INDEX"), ("cert", "SSL_CERT_FILE")):
        for section in ("global", "install", ":env:"):
            if value := settings.get(f"{section}.{option}"):
                env[variable] = value.strip("'")
    command = [uv, "pip", "install", "--quiet", "--no-deps", "--python", PYTHON, "-r", ROOT / pins]
    return subprocess.run(command, env=env).returncode == 0


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Error: .venv could not be prepared: {error}")
