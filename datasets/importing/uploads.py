"""Making a dataset and handing it files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from common.refusal import Refusal
from datasets import formats
from datasets.concurrency_keys import import_concurrency_key
from datasets.formats.people import named_person
from datasets.importing.file_names import masked_file_name
from datasets.importing.job import IMPORT
from datasets.lifecycle import free_name, lock_dataset
from datasets.models import Dataset, DraftFile, MaskingMode, Upload
from datasets.policy import checked_settings
from datasets.storage import StoredFile, storing
from jobs.models import JobState
from jobs.queue import start_job


def is_only_sidecar(file: StoredFile, together: Sequence[StoredFile]) -> bool:
    """Where none of the files holds a chat, they are left to fail and so to say why."""
    return _accompanies(file, together) and not all(_accompanies(each, together) for each in together)


def _accompanies(file: StoredFile, together: Sequence[StoredFile]) -> bool:
    others = [(other, other.name) for other in together if other != file]
    # A request should not wait while an archive is unpacked.
    if not others or file.is_packed:
        return False
    return formats.only_accompanies(file.path, name=file.name, sidecars=others)


@dataclass(frozen=True)
class UploadPlan:
    """A file, and how to read it. With no format, its content decides."""

    file: StoredFile
    format: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)


@transaction.atomic
def create_dataset(
    *, project: Project, name: str, masking: str, actor: User | None, **settings: Any
) -> Dataset:
    """`settings` are any of `policy.SETTINGS`."""
    if masking not in MaskingMode.values:
        raise Refusal(_("Masking must be one of %(modes)s.") % {"modes": ", ".join(MaskingMode.values)})
    dataset = Dataset.objects.create(
        project=project, name=free_name(project, name), masking=masking, **checked_settings(settings)
    )
    audit.record("dataset.created", project=project, actor=actor, target=dataset, masking=masking)
    return dataset


def name_person(file: DraftFile, typed: str) -> None:
    """Says whose chats a previewed file holds. With "", the file decides."""
    try:
        person = named_person(typed)
    except ValueError as error:
        raise Refusal(f"{file.name}: {error}") from None
    DraftFile.objects.filter(pk=file.pk).update(options=file.options | {"person": person})


def add_file(dataset: Dataset, file: File, *, actor: User | None, enqueue: bool = True) -> Upload:
    return add_files(dataset, [file], actor=actor, enqueue=enqueue)[0]


def add_files(
    dataset: Dataset,
    files: Sequence[File],
    *,
    actor: User | None,
    format: str = "",
    options: Mapping[str, Any] | None = None,
    enqueue: bool = True,
) -> list[Upload]:
    """Stores copies and queues an import for each that is more than another's sidecar file.

    With `enqueue` off, the caller runs the jobs itself.
    """
    with storing(files) as stored:
        readings = [
            UploadPlan(file, format, options or {}) for file in stored if not is_only_sidecar(file, stored)
        ]
        return queue_imports(dataset, readings, stored, actor=actor, enqueue=enqueue)


@transaction.atomic
def queue_imports(
    dataset: Dataset,
    readings: Sequence[UploadPlan],
    together: Sequence[StoredFile],
    *,
    actor: User | None,
    enqueue: bool = True,
) -> list[Upload]:
    lock_dataset(dataset)
    uploads = []
    for reading in readings:
        file = reading.file
        upload = Upload.objects.create(
            dataset=dataset,
            name=masked_file_name(file.name, dataset),
            file=file.stored_name,
            size=file.size,
            format=reading.format,
            options=dict(reading.options),
            companions=[[other.stored_name, other.name] for other in together if other != file],
            masking=dataset.masking,
        )
        _start(upload, actor, enqueue)
        audit.record(
            "dataset.file_added", project=dataset.project, actor=actor, target=dataset, upload=upload.pk
        )
        uploads.append(upload)
    return uploads


def waits_for_model(upload: Upload) -> bool:
    return bool(upload.lacks_model and upload.file and upload.job and upload.job.state == JobState.FAILED)


@transaction.atomic
def retry_imports(dataset: Dataset, *, masking: str, actor: User | None) -> list[Upload]:
    """Starts again the imports that stopped for want of the name model, with it or with patterns only."""
    if masking not in (MaskingMode.FULL, MaskingMode.PATTERNS):
        raise Refusal(_("Masking must be “full” or “patterns”."))
    uploads = list(
        filter(waits_for_model, lock_dataset(dataset).uploads.select_related("job").order_by("pk"))
    )
    if not uploads:
        raise Refusal(_("No file is waiting for the name model. Files are kept for a day: add them again."))
    for upload in uploads:
        upload.masking, upload.lacks_model = masking, False
        upload.save(update_fields=["masking", "lacks_model"])
        _start(upload, actor, enqueue=True)
    # Where the model has masked nothing, later files and free-text answers should not ask for it either.
    has_used_model = dataset.uploads.filter(masking=MaskingMode.FULL, job__state=JobState.DONE).exists()
    if masking == MaskingMode.FULL or not has_used_model:
        dataset.masking = masking
        dataset.save(update_fields=["masking"])
    audit.record(
        "dataset.import_retried", project=dataset.project, actor=actor, target=dataset, masking=masking
    )
    return uploads


def _start(upload: Upload, actor: User | None, enqueue: bool) -> None:
    # In turn: two imports at once could not tell each other's conversations for duplicates.
    upload.job = start_job(
        IMPORT.name,
        project=upload.dataset.project,
        actor=actor,
        concurrency_key=import_concurrency_key(upload.dataset_id),
        enqueue=enqueue,
        upload=upload.pk,
    )
    upload.save(update_fields=["job"])
