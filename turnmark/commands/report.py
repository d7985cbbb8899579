"""`turnmark report`: the report page's figures as a file, worked out here however large they are."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnmark.commands.files import open_output, output_option
from turnmark.startup import start_django

if TYPE_CHECKING:
    from annotation.reports.services import Report, Spec

FORMAT_OF_SUFFIX = {".json": "json", ".html": "html", ".csv": "csv", ".tex": "latex"}


@click.command()
@click.option("--batch", "batch_id", type=int, metavar="ID", help="Report on this batch.")
@click.option(
    "--dataset",
    "dataset_ids",
    type=int,
    metavar="ID",
    multiple=True,
    help="Report on this dataset. Repeat it to set several side by side.",
)
@click.option(
    "--source",
    default="",
    metavar="SOURCE",
    help="consensus, imported, self_report, model, model.RUN_ID for one run, or workers.  "
    "[default: imported for a dataset, consensus for a batch]",
)
@click.option("--split", default="", metavar="FIELD", help="A metadata key, or `dataset`.")
@click.option(
    "--format",
    type=click.Choice(list(FORMAT_OF_SUFFIX.values()), case_sensitive=False),
    help="The format to write. By default it follows the extension of --output, or is json.",
)
@click.option("--table", "keys", metavar="KEY", multiple=True, help="Only this table. It can be repeated.")
@output_option
def report(
    batch_id: int | None,
    dataset_ids: tuple[int, ...],
    source: str,
    split: str,
    format: str | None,
    keys: tuple[str, ...],
    output: str,
) -> None:
    """Write the tables and charts of a batch or a dataset to a file."""
    if (batch_id is None) == (not dataset_ids):
        raise click.UsageError("Give either --batch ID or --dataset ID.")
    start_django()
    from annotation.models.batches import Batch
    from annotation.reports.services import Spec, build_report
    from datasets.models import Dataset

    subject: Batch | Dataset | None
    if batch_id is None:
        subject, name = Dataset.objects.filter(pk=dataset_ids[0]).first(), f"dataset {dataset_ids[0]}"
    else:
        subject, name = Batch.objects.filter(pk=batch_id).first(), f"batch {batch_id}"
    if subject is None:
        raise click.ClickException(f"There is no {name}. The id is the number in its page's address.")
    # Opened first, so that a path that cannot be written costs no report.
    with open_output(output) as destination:
        spec = Spec(subject, source.replace("-", "_"), split, dataset_ids[1:]).settled()
        made = build_report(spec)
        format = format or FORMAT_OF_SUFFIX.get(Path(output).suffix.lower(), "json")
        destination.write(_render(spec, _only(made, keys), format).encode())
    for warning in made.warnings:
        click.echo(warning, err=True)


def _only(made: "Report", keys: tuple[str, ...]) -> "Report":
    if not keys:
        return made
    if unknown := [key for key in keys if key not in made.tables]:
        raise click.ClickException(f"There is no table {unknown[0]}. Choose from: {', '.join(made.tables)}.")
    sections = [
        section.model_copy(update={"tables": tables})
        for section in made.sections
        if (tables := [table for table in section.tables if table.key in keys])
    ]
    return made.model_copy(update={"sections": sections})


def _render(spec: "Spec", made: "Report", format: str) -> str:
    from annotation.http.downloads.reports import (
        labelled_batches,
        methods_for,
        table_csv,
        table_latex,
        whole_html,
    )
    from annotation.quality.agreement.freshness import measure_now
    from annotation.quality.consensus.resolutions import resolve_batch

    if format == "json":
        return made.model_dump_json(indent=1) + "\n"
    if format == "html":
        for batch in labelled_batches(spec):
            resolve_batch(batch)
            measure_now(batch)
        return whole_html(made, methods_for(spec))
    if format == "latex":
        return "\n".join(map(table_latex, made.tables.values()))
    if len(made.tables) == 1:
        return table_csv(*made.tables.values())
    return "\r\n".join(f"Table: {key}\r\n{table_csv(table)}" for key, table in made.tables.items())
