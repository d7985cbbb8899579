"""`turnmark mask`: a chat log to masked Turnmark JSONL, with no database."""

import os
import secrets
from itertools import chain

import click

from datasets.formats import WRITERS
from datasets.formats.records import UnreadableFile
from datasets.masking import MODES, NAMES_ARE_MASKED, find_masks, mask_conversation
from turnmark.commands.files import format_for, open_output, read_records, refuse_overwriting, regular_file


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--spans", is_flag=True, help="Leave the text as it is, and list each turn's masks beside it.")
@click.option(
    "--mode",
    type=click.Choice([mode for mode in MODES if mode != "off"], case_sensitive=False),
    default="full",
    show_default=True,
    help="Which detectors to run.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="Write to this file instead of standard output.",
)
def mask(file: str, spans: bool, mode: str, output: str) -> None:
    """Mask the personal data in FILE (- for standard input) and write Turnmark JSONL."""
    refuse_overwriting(file, output)
    if format_for(output) != "jsonl":
        raise click.ClickException(
            f"{output}: `mask` writes JSONL. Use `convert` on that for another format."
        )
    secret = os.environ.get("TURNMARK_MASK_SECRET") or secrets.token_hex()
    try:
        with regular_file(file) as path:
            records = read_records(path, "stdin" if file == "-" else file, None)
            first = next(records, None)
            if first is None:
                raise click.ClickException(f"{file}: No conversation could be read.")
            results = (
                find_masks(record, mode=mode)
                if spans
                else mask_conversation(record, mode=mode, secret=secret)
                for record in chain([first], records)
            )
            with open_output(output) as destination:
                WRITERS["jsonl"].write(results, destination)
    except UnreadableFile as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        target = "standard output" if output == "-" else output
        raise click.ClickException(f"Could not mask {file} to {target}: {error.strerror}.") from None
    if spans:
        click.echo("Warning: with --spans, the output still holds all the personal data.", err=True)
    if mode == "patterns" or not NAMES_ARE_MASKED:
        click.echo("Warning: names and street addresses are not masked.", err=True)
