"""`turnmark convert`: a chat log to Turnmark JSONL or another format, with no database."""

import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import click

from datasets.formats import READERS, WRITERS
from datasets.formats.records import ConversationRecord, UnreadableFile
from datasets.formats.writer import LABELS, SPLITS, Labels, Unwritable, WriteOptions
from turnmark.commands.files import (
    format_for,
    open_output,
    output_option,
    read_records,
    reader_options,
    refuse_overwriting,
    regular_file,
)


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
@output_option
@reader_options
@click.option(
    "--labels",
    type=click.Choice(LABELS),
    help="Raw answers, resolved labels or both. By default, the format's usual choice.",
)
@click.option("--keep-splits", is_flag=True, help="Write the split that each conversation has in FILE.")
@click.option("--title", default="", help="The data's name, for a format that describes itself.")
@click.option("--licence", default="", help="Its licence, such as CC-BY-4.0.")
def convert(
    file: str,
    from_format: str | None,
    to_format: str | None,
    output: str,
    labels: Labels | None,
    keep_splits: bool,
    title: str,
    licence: str,
    **options: object,
) -> None:
    """Convert FILE to Turnmark JSONL or another format. Nothing is masked.

    FILE may be a folder, a zip or gzip archive, or - for standard input.
    """
    options = {key: value for key, value in options.items() if value}
    refuse_overwriting(file, output)
    key = to_format or format_for(output)
    writer = WRITERS[key]
    if labels and labels not in writer.labels:
        raise click.UsageError(f"For {key}, --labels can only be {' or '.join(writer.labels)}.")
    if output == "-" and writer.extension in ("parquet", "xlsx", "zip") and sys.stdout.isatty():
        raise click.UsageError(f"{key} is not text. Give -o FILE.{writer.extension}, or redirect the output.")
    wanted = WriteOptions(labels=labels or writer.labels[0], splits=keep_splits, title=title, licence=licence)
    try:
        with (
            regular_file(file) as path,
            closing(
                read_records(path, "stdin" if file == "-" else file, from_format, options, may_quote=True)
            ) as found,
        ):
            records = _with_splits(found) if keep_splits else found
            # Read before opening the output, so that an unreadable file writes not even a header.
            first = next(records, None)
            if first is None:
                raise click.ClickException(f"{file}: No conversation could be read.")
            with open_output(output) as destination:
                notes = writer.export(chain([first], records), destination, wanted)
        for note in notes:
            click.echo(f"{key}: {note}", err=True)
    except (UnreadableFile, Unwritable) as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        target = "standard output" if output == "-" else output
        raise click.ClickException(f"Could not convert {file} to {target}: {error.strerror}.") from None


def _with_splits(records: Iterator[ConversationRecord]) -> Iterator[ConversationRecord]:
    for number, record in enumerate(records, 1):
        # Readers put every key that they do not know in `meta`.
        record["split"] = record.get("split") or record["meta"].pop("split", "")
        if record["split"] not in SPLITS:
            raise Unwritable(f"Conversation {number} has no split. It needs one of: {', '.join(SPLITS)}.")
        yield record
