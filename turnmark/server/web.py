"""Gunicorn, on the socket that the supervisor holds, so that a restart refuses no connection."""

import gc
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from importlib import import_module
from typing import Any

from django.conf import settings
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from turnmark.metrics import FOLDER_VARIABLE
from turnmark.server.database import limit_connections

# Loaded before the fork, so that no visitor waits for it and the workers share its memory.
import_module(settings.ROOT_URLCONF)


class PrivateLog(Logger):
    """Errors go through Turnmark's formatter. There is no access log, since paths hold sign-in secrets."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True


class Web(BaseApplication):
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            if name in self.cfg.settings:  # Older versions have no control socket.
                self.cfg.set(name, value)

    def load(self) -> Any:
        from turnmark.wsgi import application

        # What is loaded by now lives as long as the process, so no collection need look at it again.
        gc.freeze()
        gc.set_threshold(10_000)
        return application


def run(listener: socket.socket, *, ready: Callable[[], object]) -> None:
    # Or gunicorn would look for systemd's sockets in place of ours.
    os.environ.pop("LISTEN_FDS", None)
    # For web processes only: a worker needs one connection at a time.
    if settings.WEB_DB_POOL:
        limit_connections(settings.WEB_DB_POOL, threads=settings.WEB_THREADS)
    options = {
        "bind": f"fd://{listener.detach()}",
        "worker_class": "gthread",
        "workers": settings.WEB_WORKERS,
        "threads": settings.WEB_THREADS,
        "preload_app": True,
        "keepalive": 15,
        "graceful_timeout": 4,
        "limit_request_line": 8190,
        "logger_class": PrivateLog,
        "control_socket_disable": True,
        "when_ready": lambda arbiter: ready(),
    }
    if settings.METRICS_TOKEN:
        # In memory where possible: on a full disk, a write to a mapped file kills the process.
        memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        folder = os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="turnmark-metrics-", dir=memory)
        options["on_exit"] = lambda arbiter: shutil.rmtree(folder, ignore_errors=True)
    Web(options).run()
