"""`turnmark export`: the exports page's work, with the file handed straight to the caller."""

import shutil

import click

from datasets.formats import WRITERS
from datasets.formats.writer import LABELS, SPLITS
from turnmark.commands.files import format_for, open_output, output_option
from turnmark.commands.progress import follow_job
from turnmark.startup import start_django


@click.command()
@click.option("--batch", "batch_id", type=int, metavar="ID", help="Export this batch's ratings.")
@click.option(
    "--dataset", "dataset_id", type=int, metavar="ID", help="Export this dataset and all its labels."
)
@click.option(
    "--format",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    help="The format to write. By default it follows the extension of --output, or is jsonl.",
)
@click.option(
    "--labels",
    type=click.Choice(LABELS),
    help="Raw answers, resolved labels or both. By default, the format's own choice.",
)
@click.option(
    "--splits", metavar="80/10/10", help="Divide it into train, validation and test, by these percentages."
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="The same seed gives the same splits.")
@click.option("--include-surplus", is_flag=True, help="Add the ratings that came in when no slot was left.")
@click.option("--include-excluded", is_flag=True, help="Add the ratings of excluded workers.")
@click.option("--include-gold", is_flag=True, help="Add the ratings of gold items.")
@output_option
def export(
    batch_id: int | None,
    dataset_id: int | None,
    format: str | None,
    labels: str | None,
    splits: str | None,
    seed: int | None,
    output: str,
    **includes: bool,
) -> None:
    """Write a batch or a dataset, with its labels, to a file."""
    if (batch_id is None) == (dataset_id is None):
        raise click.UsageError("Give either --batch ID or --dataset ID.")
    if seed is not None and splits is None:
        raise click.UsageError("--seed needs --splits, such as --splits 80/10/10.")
    start_django()
    from annotation.exports.services import start_export
    from annotation.exports.splits import parse_shares
    from annotation.http.downloads.files import open_export, record_download
    from annotation.models.batches import Batch
    from common.refusal import Refusal
    from datasets.models import Dataset

    batch = None if batch_id is None else Batch.objects.filter(pk=batch_id).first()
    dataset = None if dataset_id is None else Dataset.objects.filter(pk=dataset_id).first()
    if batch is None and dataset is None:
        missing = f"dataset {dataset_id}" if batch_id is None else f"batch {batch_id}"
        raise click.ClickException(f"There is no {missing}. The id is the number in its page's address.")
    try:
        # Opened first, so that a path that cannot be written costs no export.
        with open_output(output) as destination:
            started = start_export(
                dataset=dataset,
                batch=batch,
                format=format or format_for(output),
                labels=labels,
                splits=None if splits is None else parse_shares(splits),
                seed=seed or 0,
                actor=None,
                enqueue=False,
                **includes,
            )
            assert started.job is not None
            follow_job(started.job, "Exporting")
            done = started.project.exports.filter(pk=started.pk).first()
            if done is None:
                raise Refusal("The export was deleted before it could be copied.")
            with open_export(done) as file:
                record_download(done, None)
                shutil.copyfileobj(file, destination)
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        target = "standard output" if output == "-" else output
        raise click.ClickException(f"Could not export to {target}: {error.strerror}.") from None
    click.echo(
        f"Exported: conversations {done.conversation_count:,}, annotations {done.annotation_count:,}, "
        f"answers {done.answer_count:,}, SHA-256 {done.sha256}",
        err=True,
    )
    if done.split_counts:
        click.echo("Splits: " + ", ".join(f"{name} {done.split_counts[name]:,}" for name in SPLITS), err=True)
    for note in done.notes:
        click.echo(note, err=True)
    if done.left_out_count:
        click.echo(f"Left out, waiting for a privacy review: {done.left_out_count:,}", err=True)
