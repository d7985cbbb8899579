"""Starts child processes, restarts those that die, and stops them all."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import click

from turnmark.bootstrap import IS_CHECKOUT, PACKAGE

logger = logging.getLogger(__name__)

STOP_SECONDS = 6
STEADY_SECONDS = 30
LONGEST_PAUSE_SECONDS = 30
# Appended, not put first: in a wheel this is site-packages, which must not shadow the standard library.
# A checkout goes first on the path, or a Turnmark that is also installed would run in its place.
_ON_PATH = f"sys.path.insert({0 if IS_CHECKOUT else 'len(sys.path)'}, {str(PACKAGE.parent)!r})"
LAUNCH = f"import sys; {_ON_PATH}; import turnmark.server.child as c; c.main()"


@dataclass
class Child:
    """One process group. `turnmark.server.child` holds the other end of its line."""

    name: str
    arguments: Sequence[str]
    env: dict[str, str] = field(default_factory=dict)
    pass_fds: Sequence[int] = ()

    def start(self) -> None:
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", LAUNCH, *self.arguments],
                stdin=theirs.fileno(),
                stdout=sys.stderr,
                env=os.environ | self.env,
                pass_fds=self.pass_fds,
                # Ctrl-C reaches the supervisor alone, and one signal ends a child with all that it forked.
                start_new_session=True,
            )
        self.started_at = time.monotonic()

    def release(self) -> None:
        """Lets the child go on from loading its code to serving."""
        with suppress(OSError):
            self._line.send(b".")

    def wait_until_ready(self) -> None:
        with suppress(OSError):
            if self._line.recv(1):
                return
        raise click.ClickException(f"The {self.name} process could not start. Its error is above.")

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def end(self, patience: float = 0) -> None:
        if self._line.fileno() == -1:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._line.close()


class Supervisor:
    def __init__(self) -> None:
        self._children: list[Child] = []
        self._pauses: dict[str, float] = {}
        self._restart_at: dict[str, float] = {}

    def start(self, child: Child) -> None:
        child.start()
        self._children.append(child)

    def watch(self, heartbeat_file: Path | None = None) -> None:
        """Runs until it is interrupted. The file is touched for as long as no child keeps dying."""
        while True:
            for child in self._children:
                self._tend(child)
            if heartbeat_file and not self._pauses:
                heartbeat_file.touch()
            time.sleep(0.5)

    def stop(self) -> None:
        for child in self._children:
            child.ask_to_stop()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self._children:
            child.end(max(0, deadline - time.monotonic()))

    def _tend(self, child: Child) -> None:
        now = time.monotonic()
        if child.exit_code is None:
            if now - child.started_at > STEADY_SECONDS:
                self._pauses.pop(child.name, None)
        elif child.name not in self._restart_at:
            logger.warning(
                "The %s process ended (code %s) and will be restarted.", child.name, child.exit_code
            )
            child.end()
            pause = self._pauses.get(child.name, 0)
            self._restart_at[child.name] = now + pause
            self._pauses[child.name] = min(2 * pause + 1, LONGEST_PAUSE_SECONDS)
        elif now >= self._restart_at[child.name]:
            del self._restart_at[child.name]
            child.start()
            child.release()
