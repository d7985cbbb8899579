"""Loads a workbook once in a process of its own, under caps, before the real reading.

A few hundred bytes can describe a sheet of many gigabytes, by a far cell, a repeated row or a shared text.
Calamine would build it all, and when memory runs out it ends the process instead of raising.
This file is also that process's program, so it imports nothing of Turnmark.
"""

import subprocess
import sys
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

# Beyond these, the allowance grows with the workbook's unpacked size.
LEAST_MEMORY = 384 << 20
LEAST_SECONDS = 20


class Trial(IntEnum):
    """The process's exit status."""

    LOADED = 0
    FAILED = 1
    TOO_MUCH_TEXT = 3


def try_loading(path: Path, unpacked_size: int, most_text: int) -> Trial:
    status = path.stat()
    return _try(path, unpacked_size, most_text, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=32)
def _try(path: Path, unpacked_size: int, most_text: int, _version: tuple[int, ...]) -> Trial:
    memory, seconds = (
        LEAST_MEMORY + min(10 * unpacked_size, most_text),
        LEAST_SECONDS + unpacked_size // 2**20,
    )
    command = [sys.executable, "-P", __file__, str(path), str(memory), str(seconds), str(most_text)]
    # Windows has neither cap, so the clock stands in for them.
    timeout = seconds if sys.platform == "win32" else None
    try:
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=timeout)
    except subprocess.TimeoutExpired:
        return Trial.FAILED
    return Trial(trial.returncode) if trial.returncode in list(Trial) else Trial.FAILED


def _cap(memory: int, seconds: int) -> None:
    try:
        import resource
    except ImportError:
        return
    caps = {resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
    for kind, cap in caps.items():
        # A lower cap may be in force already, and macOS has none for memory.
        with suppress(ValueError):
            resource.setrlimit(kind, (cap, cap))


def _load(path: str, memory: int, seconds: int, most_text: int) -> Trial:
    from python_calamine import CalamineError, CalamineWorkbook

    _cap(memory, seconds)
    # What calamine can refuse by itself, the real reading explains.
    with suppress(CalamineError), open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            with suppress(CalamineError):
                if (sheet := book.get_sheet_by_name(name)).start is not None:
                    for row in sheet.iter_rows():
                        most_text -= sum(len(cell) for cell in row if type(cell) is str)
                        if most_text < 0:
                            return Trial.TOO_MUCH_TEXT
    return Trial.LOADED


if __name__ == "__main__":
    sys.exit(_load(sys.argv[1], *map(int, sys.argv[2:])))
