"""The input and output files of commands."""

import os
import shutil
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import click

from datasets.formats import WRITERS, read
from datasets.formats.bundles import siblings
from datasets.formats.files.encoding import named_encoding
from datasets.formats.files.source import EncodingNote
from datasets.formats.people import named_person
from datasets.formats.records import ConversationRecord, Found

OTHER_FORMATS = ("gz", "tsv", "xls")

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="Write to this file instead of standard output.",
)


def format_for(output: str) -> str:
    """The format that an output's extension names. A known extension is never given other contents."""
    extension = Path(output).suffix.lower().lstrip(".")
    keys = [key for key, writer in WRITERS.items() if writer.extension == extension]
    # JSONL and CSV have a plain form, which is listed first. Zip and JSON have none.
    if len(keys) > 1 and extension not in ("csv", "jsonl"):
        raise click.ClickException(
            f"{output}: several formats are .{extension}. Name one of: {', '.join(keys)}."
        )
    key = keys[0] if keys else None
    if key is None and extension in OTHER_FORMATS:
        raise click.ClickException(
            f"{output}: .{extension} cannot be written. Use one of: {', '.join(WRITERS)}."
        )
    return key or "jsonl"


def refuse_overwriting(file: str, output: str) -> None:
    with suppress(OSError):
        if "-" not in (file, output) and Path(file).samefile(output):
            raise click.ClickException(f"{output} is the input, which would be lost. Write to another file.")


def read_records(
    path: Path,
    name: str,
    format: str | None,
    options: Mapping[str, Any] | None = None,
    *,
    may_quote: bool = False,
) -> Generator[ConversationRecord, None, None]:
    """Close it before its file is deleted, which Windows refuses while the file is open."""
    # Readers know some files, such as an export's conversations.json, by what follows the last slash.
    name = name.replace(os.sep, "/")
    with closing(
        read(path, name=name, format=format, options=options, sidecars=list(siblings(path)))
    ) as items:
        for item in items:
            if isinstance(item, Found):
                yield item.record
            else:
                place = f"line {item.line}: " if item.line else ""
                click.echo(f"{name}: {place}{item.kind}: {item.message}", err=True)
                if may_quote and isinstance(item, EncodingNote):
                    click.echo(f"{name}: {place}{item.encoding.sample}", err=True)


def parse_pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """The callback of an option that is repeated as KEY=VALUE."""
    pairs = [pair.partition("=") for pair in given]
    if not all(key.strip() and sign for key, sign, _ in pairs):
        raise click.BadParameter("Write it as KEY=VALUE.")
    return {key.strip(): value for key, _, value in pairs}


def _person(_context: click.Context, _option: click.Parameter, given: str) -> str:
    try:
        return named_person(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _encoding(_context: click.Context, _option: click.Parameter, given: str) -> str:
    try:
        return named_encoding(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    default="",
    callback=_encoding,
    help="Of a file that is not Unicode, such as cp1250.  [default: guessed]",
)


def reader_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `columns`, `roles`, `sheet`, `encoding`, `person` and `force`, as readers name them."""
    options = (
        click.option(
            "--column",
            "columns",
            metavar="PART=TITLE",
            multiple=True,
            callback=parse_pairs,
            help="For a table: the column that holds a part, such as person=Email. May be repeated.",
        ),
        click.option(
            "--role",
            "roles",
            metavar="SPEAKER=ROLE",
            multiple=True,
            callback=parse_pairs,
            help="For a table or a transcript: a speaker's role, such as Tutor=assistant. May be repeated.",
        ),
        click.option("--sheet", metavar="NAME", help="For a workbook: the sheet to read."),
        encoding_option,
        click.option(
            "--person",
            metavar="ID",
            default="",
            callback=_person,
            help="Whose chats these are: for an account export, or a file that names nobody.",
        ),
        click.option("--force", is_flag=True, help="Go on even if the file looks misread."),
    )
    for option in reversed(options):
        command = option(command)
    return command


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
