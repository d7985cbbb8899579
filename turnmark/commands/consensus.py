"""`turnmark consensus`: one label for each item of a CSV of ratings, with no database."""

from typing import Any

import click

from datasets.formats.files.csv_writer import csv_lines
from turnmark.commands.files import encoding_option, open_output, output_option, refuse_overwriting
from turnmark.commands.ratings_file import read_ratings_file


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--method",
    # Spelt out, since importing them would load numpy for every `turnmark --help`.
    type=click.Choice(["dawid-skene", "majority", "median"], case_sensitive=False),
    default="dawid-skene",
    show_default=True,
    help="dawid-skene weighs each worker by their record. median needs labels that are numbers.",
)
@encoding_option
@output_option
def consensus(file: str, method: str, encoding: str, output: str) -> None:
    """Turn an item,worker,label CSV into item,label,confidence. A tie has no label."""
    from annotation.quality.stats.consensus import find_consensus

    refuse_overwriting(file, output)
    try:
        ratings = read_ratings_file(file, numeric=method == "median", encoding=encoding)
    except click.ClickException as error:
        # The reader's advice names an option of `turnmark agreement`.
        raise click.ClickException(error.message.replace("--level nominal", "--method majority")) from None
    values: list[Any] = ratings.numbers if method == "median" else ratings.labels
    spellings = dict(zip(reversed(values), reversed(ratings.labels), strict=True))
    verdicts = find_consensus(ratings.items, ratings.workers, values, method=method)
    rows = [
        (item, spellings.get(each.value, ""), round(each.confidence, 6)) for item, each in verdicts.items()
    ]
    with open_output(output) as destination:
        # A label such as -1 must come out as it went in.
        destination.writelines(csv_lines([("item", "label", "confidence"), *rows], guard=False, end="\n"))
    if ties := sum(verdict.value is None for verdict in verdicts.values()):
        click.echo(f"Tied, and so left with no label: {ties:,} of {len(verdicts):,} items.", err=True)
