"""The input and output files of commands."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import click

from datasets.formats import WRITERS, read
from datasets.formats.records import ConversationRecord, Found


def format_for(output: str) -> str:
    extension = Path(output).suffix.lower().lstrip(".")
    return next((key for key, writer in WRITERS.items() if writer.extension == extension), "jsonl")


def read_records(path: Path, name: str, format: str | None) -> Iterator[ConversationRecord]:
    for item in read(path, name=name, format=format):
        if isinstance(item, Found):
            yield item.record
        else:
            click.echo(f"{name}: line {item.line}: {item.kind}: {item.message}", err=True)


@contextmanager
def regular_file(file: str) -> Iterator[Path]:
    """Readers pass over a file more than once, so a pipe is copied first."""
    if file != "-" and not Path(file).is_fifo():
        yield Path(file)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "input")
        with click.open_file(file, "rb") as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield path


@contextmanager
def open_output(output: str) -> Iterator[BinaryIO]:
    """A file is replaced only once it is whole, so a failure leaves the old one as it was."""
    path = Path(output)
    if output == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
    else:
        path = path.resolve()
        partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
