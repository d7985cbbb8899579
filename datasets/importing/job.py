"""The import job. It can die at any line: reading then starts afresh, and masking goes on where it was."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db.models import Count, F, Sum
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.access import STAFF
from datasets.concurrency_keys import ERASE, erasures_in
from datasets.importing.erased import ErasedFilter
from datasets.importing.file_names import masked_file_name
from datasets.importing.mask import mask_upload
from datasets.importing.name_model import LacksModel, prepare_model
from datasets.importing.read import read_upload
from datasets.importing.report import forget_in_reports, write_kept_out
from datasets.importing.store import first_review
from datasets.lifecycle import conversation_chunks, lock_texts_of
from datasets.models import Conversation, MaskingMode, Upload
from datasets.records import load_records
from datasets.storage import all_sent_with, folder_of, unpacking_in_data_folder
from datasets.stores.deletion import delete_now
from jobs.estimates import blockers
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Blocked, Run
from jobs.write_lock import short_write

# The part of the progress bar that reading fills.
_READING: dict[str, float] = {MaskingMode.FULL: 0.02, MaskingMode.PATTERNS: 0.3, MaskingMode.OFF: 1}


def _import(run: Run) -> None:
    upload = Upload.objects.select_related("dataset__project").get(job=run.job)
    try:
        prepare_model(run, upload.masking)
    except LacksModel:
        with run.step():
            Upload.objects.filter(pk=upload.pk).update(lacks_model=True)
        raise
    _read_and_mask(upload, run)
    upload.name = masked_file_name(upload.name, upload.dataset, mode=upload.masking or MaskingMode.PATTERNS)
    release_file(upload)
    erased = ErasedFilter(upload, is_for_staged=True)
    _drop_erased(upload, erased, run.step)
    with run.last_step():
        # An erasure takes this lock too. So it is either known here, or finds the conversations published.
        lock_texts_of([upload.dataset_id])
        if blockers(run.job).filter(kind=ERASE).exists():
            raise Blocked
        if (latest := ErasedFilter(upload, is_for_staged=True)).stamp != erased.stamp:
            _drop_erased(upload, latest, nullcontext)
        _publish(upload, run.job)


def _drop_erased(
    upload: Upload, erased: ErasedFilter, step: Callable[[], AbstractContextManager[Any]]
) -> None:
    """Takes out what was erased while the file was read and masked."""
    for chunk in () if erased.is_empty else conversation_chunks(upload.conversations.all()):
        rows = Conversation.objects.filter(pk__in=chunk)
        staged = rows.in_bulk()
        doomed = [
            (staged[pk], verdict.message)
            for pk, record in load_records(rows, unready=True)
            if (verdict := erased.judge_staged(staged[pk], record)).is_kept_out
        ]
        with step():
            if doomed:
                forget_in_reports(upload.dataset_id, [each for each, _message in doomed])
                write_kept_out(upload, [(each.line or 0, why, each.fingerprint) for each, why in doomed])
                rows.filter(pk__in=[each.pk for each, _message in doomed]).only("pk").delete()
                Upload.objects.filter(pk=upload.pk).update(kept_out_count=F("kept_out_count") + len(doomed))


def _read_and_mask(upload: Upload, run: Run) -> None:
    share = _READING[upload.masking]
    if not upload.is_read:
        _discard_conversations(upload, run.step)
        with run.step():
            upload.notes.all().delete()
        with unpacking_in_data_folder:
            read_upload(upload, run, lambda done: run.report(done * share, _("Reading")))
    if upload.masking != MaskingMode.OFF:
        mask_upload(
            upload, run, lambda done: run.report(share + done * (1 - share), _("Masking"), timed=True)
        )


def _publish(upload: Upload, job: Job) -> None:
    totals = upload.conversations.aggregate(
        conversation_count=Count("pk"),
        turn_count=Sum("turn_count", default=0),
        mask_count=Sum("mask_count", default=0),
    )
    # The lead may have changed whether to review since the import began.
    upload.dataset.refresh_from_db()
    upload.refresh_from_db(fields=["kept_out_count"])
    if upload.kept_out_count and not (totals["conversation_count"] or upload.duplicate_count):
        # A file of one person's chats is often named after them.
        upload.name = _("Erased file")
    upload.conversations.update(is_ready=True, review=first_review(upload.dataset))
    Upload.objects.filter(pk=upload.pk).update(**totals, name=upload.name, lacks_model=False)
    dataset = upload.dataset
    audit.record(
        "dataset.file_imported",
        project=dataset.project,
        actor=job.created_by,
        target=dataset,
        upload=upload.pk,
        conversations=totals["conversation_count"],
    )


def _clean_up(job: Job) -> None:
    """Keeps the upload's row and its report, which say what went wrong."""
    if upload := Upload.objects.filter(job=job).first():
        # If the clean-up dies half way, the next run must not publish the half that is left.
        Upload.objects.filter(pk=upload.pk).update(
            is_read=False, masked_through=0, duplicate_count=0, kept_out_count=0
        )
        if not upload.lacks_model:
            release_file(upload)
        _discard_conversations(upload, short_write)


def _discard_conversations(upload: Upload, step: Callable[[], AbstractContextManager[Any]]) -> None:
    with step():
        upload.account_links.all().delete()
    for chunk in conversation_chunks(upload.conversations.all()):
        with step():
            Conversation.objects.filter(pk__in=chunk).only("pk").delete()


def release_file(upload: Upload) -> None:
    """Deletes it with the files that came with it, once none of those needs it as a sidecar file."""
    if not upload.file:
        return
    folder = folder_of(upload.file.name or "")
    others = Upload.objects.filter(dataset=upload.dataset_id, file__startswith=f"{folder}/")
    if not others.exclude(pk=upload.pk).exists():
        delete_now(all_sent_with(upload.file.name or ""))
    # The options can name speakers.
    Upload.objects.filter(pk=upload.pk).update(file="", options={}, companions=[])


IMPORT = JobKind(
    "import",
    _import,
    queue="bulk",
    clean_up=_clean_up,
    watchers=STAFF,
    waits_for=lambda job: erasures_in(job.project_id),
    title=gettext_lazy("an earlier import"),
)
