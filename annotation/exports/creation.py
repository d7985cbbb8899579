"""Asking for an export."""

from collections.abc import Mapping
from typing import Any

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
    include_excluded: bool = False,
    include_gold: bool = False,
    ring: bool = True,
) -> Export:
    """Queues the export of a batch or of a dataset. With `ring` off, the caller runs `export.job` itself."""
    if batch is not None and dataset is None:
        dataset = batch.dataset
    elif batch is not None or dataset is None:
        raise Refusal(_("Choose either a batch or a dataset to export."))
    asked = {
        "include_surplus": include_surplus,
        "include_excluded": include_excluded,
        "include_gold": include_gold,
    }
    check_format(format, asked)
    options = {name: True for name, is_asked in asked.items() if is_asked}
    job = start_job("export", project=dataset.project, actor=actor, ring=ring)
    export = Export.objects.create(
        project=dataset.project, dataset=dataset, batch=batch, job=job, format=format, options=options
    )
    audit.record(
        "export.started", project=export.project, actor=actor, target=export, export=export.pk, **options
    )
    return export


def check_format(format: str, options: Mapping[str, Any]) -> None:
    if format not in WRITERS:
        raise Refusal(_("Choose one of these formats: %(known)s.") % {"known": ", ".join(WRITERS)})
    if format in HOLDS_ANNOTATION_META:
        return
    if options.get("include_surplus"):
        raise Refusal(_("This format cannot mark surplus ratings. Choose JSONL, or leave them out."))
    if options.get("include_excluded") or options.get("include_gold"):
        raise Refusal(_("This format cannot mark excluded or gold ratings. Choose JSONL, or leave them out."))
