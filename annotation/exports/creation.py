"""Asking for an export."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.batches.models import Batch
from annotation.exports.formats import HOLDS_ANNOTATION_META
from annotation.exports.models import Export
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
    include_surplus: bool = False,
    ring: bool = True,
) -> Export:
    """Queues the export of a batch or of a dataset. With `ring` off, the caller runs `export.job` itself."""
    if batch is not None and dataset is None:
        dataset = batch.dataset
    elif batch is not None or dataset is None:
        raise Refusal(_("Choose either a batch or a dataset to export."))
    check_format(format, include_surplus=include_surplus)
    options = {"include_surplus": True} if include_surplus else {}
    job = start_job("export", project=dataset.project, actor=actor, ring=ring)
    export = Export.objects.create(
        project=dataset.project, dataset=dataset, batch=batch, job=job, format=format, options=options
    )
    audit.record(
        "export.started", project=export.project, actor=actor, target=export, export=export.pk, **options
    )
    return export


def check_format(format: str, *, include_surplus: bool) -> None:
    if format not in WRITERS:
        raise Refusal(_("Choose one of these formats: %(known)s.") % {"known": ", ".join(WRITERS)})
    if include_surplus and format not in HOLDS_ANNOTATION_META:
        raise Refusal(_("This format cannot mark surplus ratings. Choose JSONL, or leave them out."))
