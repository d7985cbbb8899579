"""`turnmark convert`: a chat log to Turnmark JSONL or another format, with no database."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import click

from datasets.formats import READERS, WRITERS, read
from datasets.formats.records import ConversationRecord, Found, UnreadableFile


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option(
    "--from",
    "from_format",
    type=click.Choice(list(READERS), case_sensitive=False),
    help="The format of FILE. By default it is recognised by content.",
)
@click.option(
    "--to",
    "to_format",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    help="The format to write. By default it follows the extension of --output, or is jsonl.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="Write to this file instead of standard output.",
)
def convert(file: str, from_format: str | None, to_format: str | None, output: str) -> None:
    """Convert FILE (- for standard input) to Turnmark JSONL or another format. Nothing is masked."""
    writer = WRITERS[to_format or _format_for(output)]
    try:
        with _regular_file(file) as path:
            records = _records(path, "stdin" if file == "-" else file, from_format)
            # Read before opening the output, so that an unreadable file writes not even a header.
            first = next(records, None)
            if first is None:
                raise click.ClickException(f"{file}: No conversation could be read.")
            with _destination(output) as destination:
                writer.write(chain([first], records), destination)
    except UnreadableFile as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        target = "standard output" if output == "-" else output
        raise click.ClickException(f"Could not convert {file} to {target}: {error.strerror}.") from None


def _format_for(output: str) -> str:
    extension = Path(output).suffix.lower().lstrip(".")
    return next((key for key, writer in WRITERS.items() if writer.extension == extension), "jsonl")


def _records(path: Path, name: str, format: str | None) -> Iterator[ConversationRecord]:
    for item in read(path, name=name, format=format):
        if isinstance(item, Found):
            yield item.record
        else:
            click.echo(f"{name}: line {item.line}: {item.kind}: {item.message}", err=True)


@contextmanager
def _regular_file(file: str) -> Iterator[Path]:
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
def _destination(output: str) -> Iterator[BinaryIO]:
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
