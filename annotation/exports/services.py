"""Asking for an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.exports.formats import HOLDS_ANNOTATION_META, LABEL_NAMES
from annotation.exports.options import UNCOUNTED
from annotation.exports.splits import check_shares
from annotation.models.batches import Batch
from annotation.models.collections import refuse_collection
from annotation.models.exports import Export
from common.refusal import Refusal
from datasets.formats import WRITERS
from datasets.models import Dataset
from jobs.queue import start_job


@transaction.atomic
def start_export(
    *,
    dataset: Dataset | None = None,
    batch: Batch | None = None,
    format: str,
    actor: User | None,
    labels: str | None = None,
    splits: Sequence[int] | None = None,
    seed: int = 0,
    include_surplus: bool = False,
    include_excluded: bool = False,
    include_gold: bool = False,
    enqueue: bool = True,
) -> Export:
    """Queues the export of a batch or dataset. With `enqueue` off, the caller runs `export.job` itself."""
    if batch is not None and dataset is None:
        dataset = batch.dataset
    elif batch is not None or dataset is None:
        raise Refusal(_("Choose either a batch or a dataset to export."))
    refuse_collection(batch)
    asked: dict[str, Any] = {
        "labels": labels,
        "splits": list(splits or ()),
        "seed": seed if splits else 0,
        "include_surplus": include_surplus,
        "include_excluded": include_excluded,
        "include_gold": include_gold,
    }
    check_format(format, asked)
    check_labels(format, asked)
    if splits:
        check_shares(splits)
    options = {name: value for name, value in asked.items() if value}
    job = start_job("export", project=dataset.project, actor=actor, enqueue=enqueue)
    export = Export.objects.create(
        project=dataset.project, dataset=dataset, batch=batch, job=job, format=format, options=options
    )
    audit.record(
        "export.started", project=export.project, actor=actor, target=export, export=export.pk, **options
    )
    return export


def check_labels(format: str, options: Mapping[str, Any]) -> None:
    writer, labels = WRITERS[format], options.get("labels")
    if labels and labels not in writer.labels:
        offered = ", ".join(f"{key} ({LABEL_NAMES[key]})" for key in writer.labels)
        message = _("“%(format)s” cannot hold that choice of labels. It offers: %(offered)s.")
        raise Refusal(message % {"format": writer.title, "offered": offered})
    if labels == "resolved" and any(options.get(f"include_{kind}") for kind in UNCOUNTED):
        raise Refusal(_("Surplus, excluded and gold ratings are raw answers. Ask for those too."))


def check_format(format: str, options: Mapping[str, Any]) -> None:
    if format not in WRITERS:
        raise Refusal(_("Choose one of these formats: %(known)s.") % {"known": ", ".join(WRITERS)})
    if format in HOLDS_ANNOTATION_META:
        return
    if options.get("include_surplus"):
        raise Refusal(_("This format cannot mark surplus ratings. Choose JSONL, or leave them out."))
    if options.get("include_excluded") or options.get("include_gold"):
        raise Refusal(_("This format cannot mark excluded or gold ratings. Choose JSONL, or leave them out."))
