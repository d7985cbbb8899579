"""`turnmark mask`: a chat log to masked Turnmark JSONL, with no database."""

import os
import secrets
import sys
from contextlib import closing
from itertools import chain, islice

import click

from datasets.formats import WRITERS
from datasets.formats.records import ConversationRecord, UnreadableFile
from datasets.masking import MODES, Policy, find_masks, mask_conversation
from datasets.masking.finder import Check
from datasets.masking.model import ModelUnavailable, ensure_model
from datasets.masking.names import name_reader
from datasets.masking.pool import in_parallel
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
@click.option("--spans", is_flag=True, help="Leave the text as it is, and list each turn's masks beside it.")
@click.option(
    "--mode",
    type=click.Choice([mode for mode in MODES if mode != "off"], case_sensitive=False),
    default="full",
    show_default=True,
    help="`full` finds names with a model, which it downloads once. `patterns` leaves names.",
)
@click.option("--always", multiple=True, metavar="TEXT", help="Always mask this word or phrase. Repeatable.")
@click.option("--never", multiple=True, metavar="TEXT", help="Never mask this word or phrase. Repeatable.")
@click.option("--places", is_flag=True, help="Mask all places and organisations too.")
@click.option("--public-names", is_flag=True, help="Mask public figures and well-known characters too.")
@reader_options
@output_option
def mask(
    file: str,
    spans: bool,
    mode: str,
    always: tuple[str, ...],
    never: tuple[str, ...],
    places: bool,
    public_names: bool,
    output: str,
    **options: object,
) -> None:
    """Mask the personal data in FILE (- for standard input) and write Turnmark JSONL."""
    options = {key: value for key, value in options.items() if value}
    refuse_overwriting(file, output)
    if format_for(output) != "jsonl":
        raise click.ClickException(
            f"{output}: `mask` writes JSONL. Use `convert` on that for another format."
        )
    if (places or public_names) and mode != "full":
        option = "--places" if places else "--public-names"
        raise click.ClickException(f"{option} needs the name model, so it needs --mode full.")
    policy = Policy(always=always, never=never, places=places, public_names=public_names)
    secret = os.environ.get("TURNMARK_MASK_SECRET") or secrets.token_hex()

    def mask_one(record: ConversationRecord, check: Check) -> ConversationRecord:
        if spans:
            return find_masks(record, mode=mode, policy=policy, check=check)
        return mask_conversation(record, mode=mode, policy=policy, secret=secret, check=check)

    try:
        with (
            regular_file(file) as path,
            closing(read_records(path, "stdin" if file == "-" else file, None, options)) as records,
        ):
            first = list(islice(records, 1))
            if not first:
                raise click.ClickException(f"{file}: No conversation could be read.")
            if mode == "full":
                _load_model()
            results = in_parallel(mask_one, chain(first, records), mode=mode)
            with closing(results), open_output(output) as destination:
                WRITERS["jsonl"].export(results, destination)
    except (UnreadableFile, ModelUnavailable) as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        target = "standard output" if output == "-" else output
        raise click.ClickException(f"Could not mask {file} to {target}: {error.strerror}.") from None
    if spans:
        click.echo("Warning: with --spans, the output still holds all the personal data.", err=True)
    if mode == "patterns":
        click.echo("Warning: with --mode patterns, names are not masked.", err=True)


def _load_model() -> None:
    tenths_shown = -1

    def show(done: int, total: int) -> None:
        nonlocal tenths_shown
        if tenths_shown == 10:
            return
        line = f"Downloading the name model, once: {done // 10**6} of {total // 10**6} MB"
        if sys.stderr.isatty():
            click.echo(f"\r{line}", err=True, nl=done == total)
        elif done * 10 // total > tenths_shown:
            click.echo(line, err=True)
        tenths_shown = done * 10 // total

    ensure_model(show)
    name_reader()
