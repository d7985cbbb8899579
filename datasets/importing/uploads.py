"""Making a dataset and handing it files."""

import re
import secrets
from pathlib import PurePath

from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from accounts.refusal import Refusal
from datasets.importing.job import IMPORT
from datasets.lifecycle import free_name, lock_dataset
from datasets.models import Dataset, MaskingMode, Upload
from jobs.queue import start_job


@transaction.atomic
def create_dataset(*, project: Project, name: str, masking: str, actor: User | None) -> Dataset:
    if masking not in MaskingMode.values:
        raise Refusal(_("Masking must be one of %(modes)s.") % {"modes": ", ".join(MaskingMode.values)})
    dataset = Dataset.objects.create(project=project, name=free_name(project, name), masking=masking)
    audit.record("dataset.created", project=project, actor=actor, target=dataset, masking=masking)
    return dataset


def add_file(dataset: Dataset, file: File, *, actor: User | None, ring: bool = True) -> Upload:
    """Stores a copy of the file and queues its import. With `ring` off, the caller runs the job itself."""
    upload = Upload(dataset=dataset, name=_shown_name(file.name or ""), size=file.size)
    stored_name = secrets.token_hex(16)
    try:
        # Outside the transaction: copying a large file must not hold SQLite's write lock.
        upload.file.save(stored_name, file, save=False)
        _queue(upload, actor, ring)
    except BaseException as error:
        upload.file.storage.delete(upload.file.field.generate_filename(upload, stored_name))
        if isinstance(error, OSError):
            message = _("%(name)s could not be stored on the server: %(cause)s.")
            raise Refusal(message % {"name": upload.name, "cause": error.strerror}) from None
        raise
    return upload


@transaction.atomic
def _queue(upload: Upload, actor: User | None, ring: bool) -> None:
    dataset = lock_dataset(upload.dataset)
    upload.save()
    # One lane a dataset: two imports at once could not tell each other's conversations for duplicates.
    upload.job = start_job(
        IMPORT.name,
        project=dataset.project,
        actor=actor,
        lane=f"dataset-{dataset.pk}",
        ring=ring,
        upload=upload.pk,
    )
    upload.save(update_fields=["job"])
    audit.record("dataset.file_added", project=dataset.project, actor=actor, target=dataset, upload=upload.pk)


def _shown_name(path: str) -> str:
    name = re.sub("[\0-\x1f\ud800-\udfff]", "\ufffd", PurePath(path).name)
    return name[-255:] or "file"
