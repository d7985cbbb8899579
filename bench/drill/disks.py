"""Two ways to leave the server no room for its files."""

import os
import resource
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

# Enough to begin a file, and too little to end it.
ROOM = 32 * 2**10
SIZE = "192m"


def mount_disks(data: Path, stack: ExitStack) -> list[Path]:
    """Makes the data folder and its `files` small disks of their own. Empty where mounting is not allowed."""
    disks = [data, data / "files"]
    for folder in disks:
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={SIZE},mode=700", "turnmark-drill", folder]
        if os.geteuid() != 0 or subprocess.run(command, capture_output=True).returncode:
            return []
        stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return disks


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    """Writes fail with ENOSPC."""
    ballast, status = disk / "ballast", os.statvfs(disk)
    try:
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, status.f_bavail * status.f_frsize - ROOM)
        yield
    finally:
        ballast.unlink()


@contextmanager
def limited(processes: list[psutil.Process]) -> Iterator[None]:
    """The stand-in. The kernel still cuts each write short, but with EFBIG, and by the size of each file."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (ROOM, usual[1]))
        yield
    finally:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, usual)
