"""Forks child processes, restarts those that die, and stops them all.

The supervisor loads the code once, and every child starts as a copy of it. So it must never open the
database or the broker, or start a thread: work that does belongs in `run_in_subprocess`.
"""

import logging
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from turnmark.server.child import STOP_SIGNALS, Child, OpenFile

logger = logging.getLogger(__name__)

STOP_SECONDS = 6
STEADY_SECONDS = 30
LONGEST_PAUSE_SECONDS = 30


class Supervisor:
    def __init__(self, *own_files: OpenFile) -> None:
        """Each child closes `own_files`, but for the one that it `keeps`."""
        self._own_files = own_files
        self._children: list[Child] = []
        self._pauses: dict[str, float] = {}
        self._restart_at: dict[str, float] = {}

    def start(self, child: Child) -> None:
        # Held back until the child has handlers of its own, and is on the list of those to stop.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            child.start(closing=[*self._own_files, *(other.line for other in self._children)])
            if child not in self._children:
                self._children.append(child)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def run_in_subprocess(self, name: str, work: Callable[[], object]) -> Any:
        """Does the work once, in a process of its own. Its result must fit in JSON."""

        def run(*, ready: Callable[[object], None]) -> None:
            # As an exception, so that work which is stopped can tidy up.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            ready(work())

        child = Child(name, run)
        self.start(child)
        result = child.wait_until_ready()
        child.end(STOP_SECONDS)
        self._children.remove(child)
        return result

    def watch(self, heartbeat_file: Path | None = None) -> None:
        """Runs until it is interrupted. The file is touched for as long as no child keeps dying."""
        while True:
            for child in self._children:
                self._check(child)
            if heartbeat_file and not self._pauses:
                heartbeat_file.touch()
            time.sleep(0.5)

    def stop(self) -> None:
        for child in self._children:
            child.ask_to_stop()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self._children:
            child.end(max(0, deadline - time.monotonic()))

    def _check(self, child: Child) -> None:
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
            self.start(child)
