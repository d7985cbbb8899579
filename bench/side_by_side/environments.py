"""Installing a peer, and running it."""

import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Self

import psutil

from bench.side_by_side.tab import RequestFailed, Tab
from tests.stack.services import Service


def install(folder: Path, package: str, requirements: list[str]) -> Path:
    """Gives the Python of an environment in `folder`, which is made unless an earlier run left it there."""
    home = folder.resolve() / package
    python, receipt = home / "bin" / "python", home / "installed.txt"
    if receipt.exists() and receipt.read_text().split() == requirements:
        return python
    print(f"Installing {package} into {home}", file=sys.stderr, flush=True)
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    if uv := shutil.which("uv"):
        # Unlike pip, uv leaves compiling to the first start, which is timed.
        installer = [uv, "pip", "install", "--compile-bytecode", "--python", str(python)]
    else:
        installer = [str(python), "-m", "pip", "install"]
    subprocess.run([*installer, "--quiet", *requirements], check=True, stdout=sys.stderr)
    receipt.write_text("\n".join(requirements))
    return python


def version_of(python: Path, package: str) -> str:
    code = f"from importlib.metadata import version; print(version({package!r}))"
    return subprocess.check_output([python, "-I", "-c", code], text=True).strip()


def bare_env(home: Path, **variables: object) -> dict[str, str]:
    """Nothing is inherited that could point a peer at real data or give it a key."""
    given = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": home, "TMPDIR": home, **variables}
    return {name: str(value) for name, value in given.items()}


class PeerServer(Service):
    """Set `command` and `env` before `start`. It runs in `folder`."""

    command: list[object]
    env: dict[str, str]

    def start(self) -> Self:
        self._launch(self.command, env=self.env)
        return self.wait_until_ready()

    def stop(self) -> int | None:
        """Kills it with its workers, which can outlive a polite request and keep the port."""
        if self.process is None or self.process.poll() is not None:
            return None
        workers = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        psutil.wait_procs(workers, timeout=10)
        return self.process.wait()

    def answers(self) -> bool:
        with closing(Tab(self.port)) as tab, suppress(OSError, HTTPException, RequestFailed):
            return bool(tab.get("/health"))
        return False

    def run(self, *command: object) -> None:
        """Runs one of the peer's own commands to its end."""
        words = [str(word) for word in command]
        done = subprocess.run(words, env=self.env, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
