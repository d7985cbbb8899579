"""A real `turnmark serve`, on a free loopback port with a data folder of its own."""

import os
import subprocess
import sys
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from tests.stack.services import Service

ROOT = Path(__file__).resolve().parents[2]
TURNMARK = [sys.executable, "-m", "turnmark"]
NOT_INHERITED = ("TURNMARK_", "EMAIL_", "DJANGO_", "CELERY_", "DATABASE_URL", "REDIS_URL", "SECRET_KEY")


def clean_env(**variables):
    """This process's environment, less whatever could point Turnmark at real data or a real mail server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    return {**kept, "PYTHONPATH": str(ROOT), **{name: str(value) for name, value in variables.items()}}


class Server(Service):
    """In `Server("--demo", DATABASE_URL=...)`, arguments go to `serve`, keywords to its environment."""

    def __init__(self, *arguments, **variables):
        super().__init__()
        self.arguments = arguments
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = clean_env(**{"TURNMARK_DATA": self.folder / "data", **variables})
        self.data = Path(self.env["TURNMARK_DATA"])

    @property
    def output(self):
        """What the latest start printed on standard output. Standard error, of every start, is `log`."""
        return (self.folder / "output").read_text()

    def launch(self):
        """Starts the server without waiting for it."""
        with (self.folder / "output").open("w") as output:
            self._launch(
                [*TURNMARK, "serve", "--port", self.port, *self.arguments], env=self.env, stdout=output
            )
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def answers(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def attempt(self, *arguments):
        """Runs a `turnmark` command on this server's data, and returns the finished process."""
        command = [*TURNMARK, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
        )

    def run(self, *arguments):
        """Runs a `turnmark` command that must succeed, and returns its standard output."""
        result = self.attempt(*arguments)
        if result.returncode:
            raise RuntimeError(f"turnmark {arguments[0]} failed:\n{result.stderr}")
        return result.stdout
