"""A forked process group, and the line that ties it to the supervisor."""

import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn

import click

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OpenFile = socket.socket | IO[str]


@dataclass
class Child:
    """The new process calls `run(ready=...)`. What it passes to `ready` comes out of `wait_until_ready`."""

    name: str
    run: Callable[..., object]
    keeps: OpenFile | None = None

    def start(self, closing: Iterable[OpenFile]) -> None:
        self.line, theirs = socket.socketpair()
        self._exit_code: int | None = None
        self.started_at = time.monotonic()
        _flush()
        with theirs:
            self._pid = os.fork()
            if not self._pid:
                self._live(theirs, [self.line, *closing])

    def wait_until_ready(self) -> Any:
        with suppress(OSError), self.line.makefile() as line:
            if report := line.readline():
                failure, result = json.loads(report)
                if failure:
                    raise click.ClickException(failure)
                return result
        raise click.ClickException(f"The {self.name} process could not start. Its error is above.")

    @property
    def exit_code(self) -> int | None:
        if self._exit_code is None:
            try:
                ended, status = os.waitpid(self._pid, os.WNOHANG)
            except ChildProcessError:  # Ctrl-C came between an earlier wait and the note of its result.
                ended, status = self._pid, 0
            if ended:
                self._exit_code = os.waitstatus_to_exitcode(status)
        return self._exit_code

    def ask_to_stop(self) -> None:
        if self.exit_code is None:
            os.kill(self._pid, signal.SIGTERM)

    def end(self, patience: float = 0) -> None:
        if self.line.fileno() == -1:
            return
        deadline = time.monotonic() + patience
        while self.exit_code is None and time.monotonic() < deadline:
            time.sleep(0.01)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        # First, so that a child too young to have a group of its own ends too.
        self.line.close()
        while self.exit_code is None:
            time.sleep(0.01)

    def _live(self, line: socket.socket, closing: Iterable[OpenFile]) -> NoReturn:
        def report(result: object = None, failure: str = "") -> None:
            line.sendall(f"{json.dumps([failure, result])}\n".encode())

        code = 1
        try:
            for file in closing:
                if file is not self.keeps:
                    file.close()
            _leave_the_terminal()
            _show_name(self.name)
            threading.Thread(target=_end_with_the_supervisor, args=[line], daemon=True).start()
            self.run(ready=report)
            code = 0
        except SystemExit as end:
            code = end.code if isinstance(end.code, int) else int(end.code is not None)
        except click.ClickException as error:
            report(failure=error.message)
        except Exception:
            traceback.print_exc()
        finally:
            # Never by returning: the frames above are the supervisor's, and would stop its other children.
            _flush()
            os._exit(code)


def _leave_the_terminal() -> None:
    # Ctrl-C reaches the supervisor alone, and one signal ends a child with all that it forked.
    os.setsid()
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _show_name(name: str) -> None:
    """Forks share a command line, so `top` on Linux could not otherwise tell them apart."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"turnmark-{name.split()[0]}")


def _end_with_the_supervisor(line: socket.socket) -> None:
    try:
        line.recv(1)
    finally:
        # The line closes even if the supervisor was killed outright. Nothing may outlive it.
        os.killpg(os.getpid(), signal.SIGKILL)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # The terminal may be gone.
            stream.flush()
