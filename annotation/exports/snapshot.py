"""Reading the database as it was at one moment, while others go on writing to it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from django.db import connection

_POLL_SECONDS = 0.1


def read_at_one_moment(steps: Iterator[None], meanwhile: Callable[[], None]) -> None:
    """Runs a generator, whose queries all see one moment and may not write.

    It runs in a thread, and so on a connection of its own. This one stays free for `meanwhile`, which can
    record progress, or raise to stop the reading. Inside a transaction the steps run here instead, since no
    other connection could see its rows, and the moment is then the caller's affair.
    """
    if connection.in_atomic_block:
        for _step in steps:
            meanwhile()
        return
    stop = Event()
    with ThreadPoolExecutor(1, "snapshot") as pool:
        reading = pool.submit(_read, steps, stop)
        try:
            while wait([reading], _POLL_SECONDS).not_done:
                meanwhile()
        finally:
            stop.set()
        reading.result()


def _read(steps: Iterator[None], stop: Event) -> None:
    try:
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                # Not `atomic`, which takes the write lock. In WAL mode a reader holds up nobody.
                cursor.execute("PRAGMA query_only=ON")
                cursor.execute("BEGIN DEFERRED")
            else:
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for _step in steps:
            if stop.is_set():
                return
    finally:
        connection.close()
