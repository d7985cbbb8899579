"""The start of each supervised process. Its standard input is a socket, the line to the supervisor."""

import gc
import os
import signal
import sys
import threading
from importlib import import_module

from turnmark.commands.setup import load_django

LINE = 0


def main() -> None:
    part, *arguments = sys.argv[1:]
    released = threading.Event()
    # Or Celery would load every page's code into each worker, only to run Django's checks on it.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    threading.Thread(target=_listen, args=[released], daemon=True).start()
    # Loading makes little garbage, so collecting would only slow it.
    gc.disable()
    load_django()
    module = import_module(f"turnmark.server.{part}")
    # The collector need never walk the loaded code again: forks keep sharing it, and exit is quick.
    gc.freeze()
    gc.enable()
    released.wait()
    module.run(*arguments, ready=lambda: os.write(LINE, b"."))


def _listen(released: threading.Event) -> None:
    try:
        while os.read(LINE, 1):
            released.set()
    finally:
        # The line closes even if the supervisor was killed outright. Nothing may outlive it.
        os.killpg(os.getpid(), signal.SIGKILL)
