"""The job that writes an export."""

import hashlib
from collections.abc import Iterator
from tempfile import TemporaryFile

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.access import EXPORT_READERS
from accounts.refusal import Refusal
from annotation.answers.models import Annotation
from annotation.answers.pending import mask_annotations
from annotation.exports.contents import Contents
from annotation.exports.formats import HOLDS_RESOLUTIONS
from annotation.exports.models import Export
from annotation.exports.storage import delete_attempts, stored_name
from annotation.exports.withdrawal import lock_exports_of
from annotation.quality.consensus.resolving import resolve_batch
from datasets.formats import WRITERS
from datasets.formats.records import ConversationRecord
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run


def write_export(run: Run) -> None:
    export = Export.objects.filter(job=run.job).first()
    if export is None:
        raise _deleted()
    delete_attempts(run.job.pk, run.job.attempt - 1)
    waiting = Annotation.objects.current().filter(batch__dataset=export.dataset_id)
    if export.batch_id:
        waiting = waiting.filter(batch=export.batch_id)
    mask_annotations(waiting, export.dataset, lambda done: run.report(0, _("Masking answers")))
    if export.format in HOLDS_RESOLUTIONS:
        stage = _("Counting the votes")
        for batch in [export.batch] if export.batch else export.dataset.batches.select_related("scheme"):
            resolve_batch(batch, on_progress=lambda share: run.report(0, stage))
    with transaction.atomic():
        lock_exports_of([export.dataset_id])
        contents = Contents(export)
        Export.objects.filter(pk=export.pk).update(held=contents.held)
    # It has no name, so a killed worker leaves nothing. It is not in /tmp, which may be memory.
    with TemporaryFile("w+b", dir=settings.DATA_DIR) as draft:
        WRITERS[export.format].write(_reporting(contents, run), draft)
        draft.seek(0)
        sha256 = hashlib.file_digest(draft, "sha256").hexdigest()
        size = draft.tell()
        # Copied before the transaction, which on SQLite holds up every autosave. No row names it yet.
        name = default_storage.save(stored_name(run.job.pk, run.job.attempt), File(draft))
    try:
        with run.last_step():
            published = Export.objects.filter(pk=export.pk, withdrawn_at=None).update(
                file=name,
                size=size,
                sha256=sha256,
                conversation_count=contents.conversation_count,
                left_out_count=contents.left_out_count,
                annotation_count=contents.annotation_count,
                answer_count=contents.answer_count,
            )
            if not published:
                raise _deleted()
    except Exception:
        default_storage.delete(name)
        raise


def _reporting(contents: Contents, run: Run) -> Iterator[ConversationRecord]:
    stage = _("Writing the file")
    for record in contents:
        run.report(contents.conversation_count / max(contents.expected_count, 1), stage)
        yield record


def _deleted() -> Refusal:
    return Refusal(_("The export was deleted before its file was written."))


def _clean_up(job: Job) -> None:
    delete_attempts(job.pk, job.attempt)


EXPORT_JOB = JobKind("export", write_export, "quick", clean_up=_clean_up, watchers=EXPORT_READERS)
