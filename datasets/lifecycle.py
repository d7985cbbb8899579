"""Renaming and deleting a dataset."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

from django.db import models, transaction
from django.db.models import QuerySet
from django.db.models.fields.files import FieldFile
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import Project, User
from common.refusal import Refusal
from datasets.chunks import in_chunks
from datasets.concurrency_keys import erasures_in
from datasets.formats.storable_text import is_storable
from datasets.models import AccountLink, Conversation, Dataset, Turn, Upload, UploadNote
from datasets.removal import delete_dependants, delete_in_steps, needs_job, start_removal
from datasets.storage import all_sent_with
from datasets.stores.deletion import delete_on_commit
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.runner import Run

MAX_NAME_LENGTH = 200
DELETE_DATASET = "delete_dataset"
# The app above this one adds its own steps. Each runs in the deletion's transaction, and may refuse it.
BEFORE_DELETION: list[Callable[[Dataset], None]] = []
# These run in the transaction that removes the last of a large one.
AFTER_DELETION: list[Callable[[], None]] = []


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not is_storable(name):
        raise Refusal(
            _("A dataset's name must be text of 1 to %(most)s characters.") % {"most": MAX_NAME_LENGTH}
        )
    return name


def free_name(project: Project, name: str) -> str:
    """The name, numbered if the project has it already, so that lists can tell the datasets apart."""
    name, taken = checked_name(name), set(project.datasets.values_list("name", flat=True))
    numbered = (f"{name[: MAX_NAME_LENGTH - 10]} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def lock_dataset(dataset: Dataset) -> Dataset:
    """Keeps it from being deleted, or given a file, until the transaction ends."""
    if not Dataset.objects.select_for_update().filter(pk=dataset.pk).values_list("pk"):
        raise Refusal(_("The dataset has been deleted."))
    return dataset


def lock_texts_of(dataset_ids: Iterable[int]) -> None:
    """Taken to change their text and to begin an export, so that it is either withdrawn or up to date."""
    datasets = Dataset.objects.filter(pk__in=dataset_ids).order_by("pk")
    list(datasets.select_for_update(no_key=True).values_list("pk"))


def conversation_chunks(conversations: QuerySet[Conversation]) -> Iterator[list[int]]:
    """Their pks, in order. All are read first, so the caller may change or delete the rows as it goes."""
    rows = list(conversations.order_by("pk").values_list("pk", "turn_count"))
    for chunk in in_chunks(rows, turns=lambda row: row[1]):
        yield [pk for pk, _turn_count in chunk]


@transaction.atomic
def rename_dataset(dataset: Dataset, *, name: str, actor: User | None) -> None:
    old_name, dataset.name = dataset.name, checked_name(name)
    lock_dataset(dataset).save(update_fields=["name"])
    audit.record("dataset.renamed", project=dataset.project, actor=actor, target=dataset, was=old_name)


@transaction.atomic
def delete_dataset(dataset: Dataset, *, actor: User | None) -> Job | None:
    """Deletes its conversations, their labels and originals, and the files of its exports.

    A large one is hidden, and the job removes it. Its files go at once.
    """
    lock_dataset(dataset)
    has_batches = Refusal(_("The dataset has batches, and their work would be lost. Delete them first."))
    files: list[FieldFile] = []
    # Batches and exports belong to the app above this one, so they are known here only by their fields.
    dependants = [
        (relation.on_delete, relation.related_model._default_manager.filter(**{relation.field.name: dataset}))
        for relation in Dataset._meta.related_objects
    ]
    for _on_delete, rows in dependants:
        _refuse_while_jobs_run(rows)
    for step in BEFORE_DELETION:
        step(dataset)
    for on_delete, rows in dependants:
        if on_delete is models.RESTRICT and rows.exists():
            raise has_batches
        files += _files_of(rows)
    names = {all_sent_with(file.name or "") for file in files}
    names.update(f"{folder}/" for folder in dataset.drafts.values_list("folder", flat=True))
    audit.record("dataset.deleted", project=dataset.project, actor=actor, target=dataset)
    delete_on_commit(sorted(names))
    turns, notes = (
        Turn.objects.filter(conversation__dataset=dataset),
        UploadNote.objects.filter(upload__dataset=dataset),
    )
    erasures = Job.objects.filter(erasures_in(dataset.project_id), state__in=UNFINISHED)
    if needs_job(dataset.project_id, turns, notes) or erasures.exists():
        batches = [rows.model for on_delete, rows in dependants if on_delete is models.RESTRICT]
        delete_dependants(dataset, sparing=[Conversation, Upload, *batches])
        dataset.uploads.update(file="", companions=[])
        dataset.deleted_at = timezone.now()
        dataset.save(update_fields=["deleted_at"])
        return start_removal(DELETE_DATASET, dataset.project, actor, dataset=dataset.pk)
    try:
        for chunk in conversation_chunks(dataset.conversations.all()):
            Conversation.objects.filter(pk__in=chunk).only("pk").delete()
        dataset.delete()
    except models.RestrictedError:
        raise has_batches from None
    return None


def _remove_dataset(run: Run) -> None:
    pk = run.params["dataset"]
    of_uploads = [model.objects.filter(upload__dataset=pk) for model in (UploadNote, AccountLink)]
    delete_in_steps(run, [Conversation.objects.filter(dataset=pk), *of_uploads])
    with run.last_step():
        Dataset.all_objects.filter(pk=pk).delete()
        for step in AFTER_DELETION:
            step()


DELETE_DATASET_JOB = JobKind(
    DELETE_DATASET,
    _remove_dataset,
    "bulk",
    title=gettext_lazy("the deletion of a dataset"),
    must_finish=True,
    # An erasure reads its conversations, so as to keep them from being imported again.
    waits_for=lambda job: erasures_in(job.project_id),
)


def _refuse_while_jobs_run(rows: QuerySet) -> None:
    """A job that went on would write a file or rows that nothing points to."""
    for field in rows.model._meta.fields:
        if field.related_model is Job and rows.filter(**{f"{field.name}__state__in": UNFINISHED}).exists():
            raise Refusal(_("An import or export of the dataset is not finished. Wait for it, or cancel it."))


def _files_of(rows: QuerySet) -> list[FieldFile]:
    names = [field.name for field in rows.model._meta.fields if isinstance(field, models.FileField)]
    return [file for name in names for row in rows if (file := getattr(row, name))]
