"""Time, CPU and memory. One product runs at a time, so every process below this one is that product's."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

SAMPLE_SECONDS = 0.05


def server_cpu_seconds() -> float:
    """With the database's, and with that of processes that have ended."""
    own = os.times()
    seconds = own.children_user + own.children_system
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


@contextmanager
def timed() -> Iterator[dict[str, float]]:
    """The figures are there once the block has ended."""
    figures: dict[str, float] = {}
    cpu, began = server_cpu_seconds(), time.perf_counter()
    yield figures
    figures["seconds"] = round(time.perf_counter() - began, 2)
    figures["cpu_seconds"] = round(server_cpu_seconds() - cpu, 2)


@contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """The resident peak of the process that works hardest during the block, the database aside."""
    first_cpu: dict[int, float] = {}
    spent: dict[int, float] = {}
    peaks: dict[int, int] = {}
    is_over = threading.Event()

    def sample() -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error), process.oneshot():
                if process.name() != "postgres":
                    pid, cpu = process.pid, sum(process.cpu_times()[:2])
                    peaks[pid] = max(peaks.get(pid, 0), process.memory_info().rss)
                    spent[pid] = cpu - first_cpu.setdefault(pid, cpu)

    def watch() -> None:
        while not is_over.wait(SAMPLE_SECONDS):
            sample()

    figures: dict[str, float] = {}
    sample()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield figures
    finally:
        is_over.set()
        watcher.join()
    sample()
    figures["peak_mb"] = round(peaks[max(spent, key=spent.__getitem__)] / 1e6)
