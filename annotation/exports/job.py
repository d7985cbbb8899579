"""The job that writes an export."""

import hashlib
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeVar

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.access import EXPORT_READERS
from annotation.exports.contents import Contents
from annotation.exports.storage import delete_attempts, stored_name
from annotation.labelling.feed.events import announce
from annotation.models.exports import Export
from common.refusal import Refusal
from datasets.concurrency_keys import changes_to_masks
from datasets.formats import WRITERS, Writer, jsonl
from datasets.formats.writer import Unwritable
from datasets.lifecycle import lock_texts_of
from datasets.stores import store
from datasets.stores.deletion import delete_now
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run

T = TypeVar("T")
_READING_SHARE = 0.7


def write_export(run: Run) -> None:
    export = Export.objects.filter(job=run.job).first()
    if export is None:
        raise _deleted()
    delete_attempts(run.job.pk, run.job.attempt - 1)
    writer = WRITERS[export.format]
    options = {"labels": export.labels, "names_batch": export.format != "jsonl"} | export.options
    with transaction.atomic():
        lock_texts_of([export.dataset_id])
        contents = Contents(export.subject, options)
        Export.objects.filter(pk=export.pk).update(held=contents.held)
    contents.take(lambda done, stage: run.report(done * _READING_SHARE, stage))
    # It has no name, so a killed worker leaves nothing. It is not in /tmp, which may be memory.
    with contents, TemporaryFile("w+b", dir=settings.DATA_DIR) as blank:
        ready = contents.as_file() if writer.write is jsonl.write else None
        draft: Any = ready or blank
        notes = [] if ready else _write(writer, contents, draft, run)
        run.report(1, _("Storing the file"))
        draft.seek(0)
        sha256 = hashlib.file_digest(draft, "sha256").hexdigest()
        size = draft.tell()
        # Copied before the transaction, which on SQLite holds up every autosave. No row names it yet.
        name = store.save(stored_name(run.job.pk, run.job.attempt), File(draft))
    with run.last_step(otherwise=lambda: delete_now(name)):
        published = Export.objects.filter(pk=export.pk, withdrawn_at=None).update(
            file=name,
            size=size,
            sha256=sha256,
            conversation_count=contents.conversation_count,
            left_out_count=contents.left_out_count,
            annotation_count=contents.annotation_count,
            answer_count=contents.answer_count,
            resolution_count=contents.resolution_count,
            split_counts=dict(contents.split_counts),
            notes=notes,
        )
        if not published:
            raise _deleted()
        announce(export.project_id, "export.done", export=export.pk)


def _write(writer: Writer, contents: Contents, file: BinaryIO, run: Run) -> list[str]:
    if writer.write is jsonl.write:
        file.writelines(_reporting(contents.lines(), contents, run))
        return []
    try:
        return writer.export(_reporting(contents, contents, run), file, contents.write_options())
    except Unwritable as error:
        raise Refusal(str(error)) from None


def _reporting(records: Iterable[T], contents: Contents, run: Run) -> Iterator[T]:
    stage = _("Writing the file")
    for done, record in enumerate(records):
        run.report(_READING_SHARE + (1 - _READING_SHARE) * done / contents.conversation_count, stage)
        yield record


def _waits_for(job: Job) -> Q:
    return changes_to_masks(Export.objects.filter(job=job).values_list("dataset", flat=True).first())


def _deleted() -> Refusal:
    return Refusal(_("The export was deleted before its file was written."))


def _clean_up(job: Job) -> None:
    delete_attempts(job.pk, job.attempt)


EXPORT_JOB = JobKind(
    "export", write_export, "quick", clean_up=_clean_up, watchers=EXPORT_READERS, waits_for=_waits_for
)
