"""What a server must have to itself: its data folder and its port."""

import errno
import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import click

from turnmark.bootstrap import data_dir
from turnmark.startup import server_url

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def claim_data_folder(*, shared: bool) -> Iterator[IO[str]]:
    """Parts that were started with --only share the folder. A whole server does not."""
    data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data_dir() / "serve.lock").open("a+") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise click.ClickException(
                f"Turnmark is already running on {data_dir()}, at {server_url()}. "
                "Stop it first, or set TURNMARK_DATA to another folder."
            ) from None
        yield file


class Port:
    """Bound at once, so that a port in use is the first error, but closed to visitors until `open`."""

    def __init__(self, host: str, number: int) -> None:
        self.host, self.number = host, number
        with self._explained():
            self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.socket.bind((host, number))
        self.number = self.socket.getsockname()[1]

    def open(self) -> None:
        with self._explained():
            self.socket.listen(2048)

    @property
    def url_host(self) -> str:
        host = EVERY_ADDRESS.get(self.host, self.host)
        return f"[{host}]" if ":" in host else host

    @property
    def url(self) -> str:
        return f"http://{self.url_host}:{self.number}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                message = f"Port {self.number} is in use. Choose another with `serve --port N`."
            else:
                message = f"Cannot listen on {self.host}, port {self.number}: {error.strerror}."
            raise click.ClickException(message) from None
