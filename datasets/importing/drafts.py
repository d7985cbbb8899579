"""Files that wait, with a preview, for their sender to import or discard them."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Project, User
from common.refusal import Refusal
from datasets.importing.preview import is_quick, preview_of
from datasets.importing.uploads import UploadPlan, create_dataset, queue_imports
from datasets.lifecycle import lock_dataset
from datasets.models import Dataset, DraftFile, ImportDraft
from datasets.storage import StoredFile, folder_of, local_path, storing
from datasets.stores.deletion import delete_on_commit
from jobs.kinds import JobKind
from jobs.queue import start_job
from jobs.runner import Run


def start_draft(
    project: Project,
    files: Sequence[File],
    *,
    actor: User,
    dataset: Dataset | None = None,
    new_dataset: Mapping[str, Any] | None = None,
) -> ImportDraft:
    """For `dataset`, or else for one that `create_dataset` will make from `new_dataset`."""
    with storing(files) as stored:
        quick = is_quick(stored)
        previews = [preview_of(UploadPlan(file), stored) if quick else None for file in stored]
        with transaction.atomic():
            draft = ImportDraft.objects.create(
                project=project,
                dataset=dataset and lock_dataset(dataset),
                new_dataset=dict(new_dataset or {}),
                created_by=actor,
                folder=folder_of(stored[0].stored_name),
            )
            for file, preview in zip(stored, previews, strict=True):
                _show(
                    draft.files.create(name=file.name, stored_name=file.stored_name, size=file.size), preview
                )
    return draft


def change_reading(file: DraftFile, *, format: str, options: Mapping[str, Any]) -> None:
    """Previews the file again, in another format or with other columns."""
    file.format, file.options = format, dict(options)
    with local_path(_together(file.draft)) as together:
        preview = preview_of(_reading(file, together), together) if is_quick(together) else None
    with transaction.atomic():
        _lock(file.draft)
        _show(file, preview)


@transaction.atomic
def import_draft(draft: ImportDraft) -> Dataset:
    """Queues every file but those that cannot be read and those that only serve another."""
    _lock(draft)
    files = list(draft.files.select_related("job").order_by("pk"))
    if any(is_being_previewed(file) for file in files):
        raise Refusal(_("The preview is not ready. Wait for it, then import."))
    together = _together(draft)
    if not (readings := [_reading(file, together) for file in files if will_be_imported(file)]):
        raise Refusal(_("None of the files can be imported."))
    actor = draft.created_by
    dataset = draft.dataset or create_dataset(project=draft.project, actor=actor, **draft.new_dataset)
    queue_imports(dataset, readings, together, actor=actor)
    draft.delete()
    return dataset


@transaction.atomic
def discard_draft(draft: ImportDraft) -> None:
    # A draft that was imported a moment ago has handed its folder on.
    if ImportDraft.objects.select_for_update().filter(pk=draft.pk).values_list("pk"):
        draft.delete()
        delete_on_commit([f"{draft.folder}/"])


@transaction.atomic
def discard_drafts_of(project_id: int) -> None:
    """For a purge or an erasure: a preview that was left open holds a whole file, unmasked.

    The row stays, so that its sender learns what became of the files.
    """
    for draft in open_drafts_of(project_id).select_for_update():
        draft.files.all().delete()
        # The settings include the always-mask list.
        ImportDraft.objects.filter(pk=draft.pk).update(
            is_discarded=True, new_dataset={}, created_at=timezone.now()
        )
        delete_on_commit([f"{draft.folder}/"])


def open_drafts_of(project_id: int) -> QuerySet[ImportDraft]:
    return ImportDraft.objects.filter(project=project_id, is_discarded=False)


def is_being_previewed(file: DraftFile) -> bool:
    return file.preview is None and file.job is not None and not file.job.is_finished


def will_be_imported(file: DraftFile) -> bool:
    """A file whose preview was cancelled may still be sound."""
    return not (file.preview and (file.preview["error"] or file.preview["is_companion"]))


def _lock(draft: ImportDraft) -> None:
    current = ImportDraft.objects.select_for_update().filter(pk=draft.pk).first()
    if current is None:
        raise _handed_on()
    if current.is_discarded:
        raise Refusal(_("Nothing was imported: an erasure or a purge in this project discarded the files."))


def _handed_on() -> Refusal:
    return Refusal(_("These files have already been imported or discarded."))


def _show(file: DraftFile, preview: dict[str, Any] | None) -> None:
    """With no preview given, a job makes one."""
    file.preview, file.job = preview, None
    if preview is None:
        draft = file.draft
        file.job = start_job(PREVIEW.name, project=draft.project, actor=draft.created_by, file=file.pk)
    file.save()


def _reading(file: DraftFile, together: Sequence[StoredFile]) -> UploadPlan:
    for stored in together:
        if stored.stored_name == file.stored_name:
            return UploadPlan(stored, file.format, file.options)
    raise _handed_on()


def _together(draft: ImportDraft) -> list[StoredFile]:
    return [StoredFile(*row) for row in draft.files.order_by("pk").values_list("stored_name", "name", "size")]


def _preview(run: Run) -> None:
    # By its job: the lead may have chosen another format meanwhile, or discarded the file.
    wanted = DraftFile.objects.filter(job=run.job)
    if file := wanted.first():
        with local_path(_together(file.draft)) as together:
            preview = preview_of(
                _reading(file, together), together, on_progress=lambda done: run.report(done, _("Reading"))
            )
        with run.last_step():
            wanted.update(preview=preview)


PREVIEW = JobKind("import_preview", _preview, queue="quick")
