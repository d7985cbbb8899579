"""Erasing conversations. Each leaves an empty, hidden row, to which the record of work done still points.

All are hidden in the request. A few are emptied there too, and more by a job that must finish.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import CharField, Exists, F, ForeignObjectRel, OuterRef, Sum, Value
from django.db.models.functions import Cast, Concat, Greatest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import AuditEvent, Project, User
from annotation.exports.id_ranges import as_runs, ids_in
from annotation.exports.withdrawal import withdraw_exports
from annotation.labelling.feed.events import announce_annotations, announce_conversations
from annotation.models.answers import Annotation, PendingReason
from annotation.models.assignments import Assignment, AssignmentState, Flag
from annotation.models.batches import Enrolment, Item, Slot
from annotation.models.reports import StoredReport
from annotation.privacy.erasure.copies import copies_of, traces_of
from annotation.privacy.erasure.mask_lists import ListChange, erase_from_lists, list_changes
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from common.bulk import among
from datasets.concurrency_keys import ERASE, erasures_in
from datasets.importing.drafts import discard_drafts_of
from datasets.importing.report import forget_in_reports
from datasets.lifecycle import lock_texts_of
from datasets.models import (
    Conversation,
    Dataset,
    ErasedConversation,
    ErasedFingerprint,
    Review,
    Upload,
    UploadNote,
)
from datasets.stored_counts import scrub_counts
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run
from jobs.write_lock import in_steps

# Above any that a page may send, so that an autosave already on its way stores nothing.
LAST_REVISION = 2**31 - 2
MOST_IN_REQUEST = 50
_MOST_TURNS_IN_REQUEST = 2000
# In a project with more conversations, `traces_of` reads for too long to do so under a lock.
_MOST_READ_UNDER_LOCK = 2000
_TRACED_AT_ONCE = 1000
_IDS_A_QUERY = 10_000
# The part of the progress bar that tracing fills.
_TRACING = 0.3


@dataclass
class Erasure:
    """The slow reading that an erasure needs, done before its transaction."""

    project: Project
    ids: list[int]
    list_changes: list[ListChange]
    # None leaves these, and the emptying, to a job.
    traces: list[ErasedConversation] | None


def plan_erasure(
    project: Project, ids: Iterable[int], names: Iterable[str] = (), *, is_under_lock: bool = False
) -> Erasure:
    """`names` are the ids of the person whose conversations these are."""
    ready = _ready_among(sorted(set(ids)))
    is_small = len(ready) <= MOST_IN_REQUEST
    if is_small:
        turns = Conversation.objects.filter(pk__in=ready).aggregate(n=Sum("turn_count", default=0))["n"]
        is_small = turns <= _MOST_TURNS_IN_REQUEST
    if is_small and is_under_lock:
        is_small = not Conversation.objects.filter(dataset__project=project)[_MOST_READ_UNDER_LOCK:].exists()
    traces = traces_of(project.pk, ready, ready) if is_small else None
    return Erasure(project, ready, list_changes(project.pk, ready, names), traces)


def erase_conversation(conversation: Conversation, *, actor: User | None, copies: bool = False) -> int:
    """With `copies`, also the same chat wherever else the project has it. Gives the number erased."""
    dataset = conversation.dataset

    def plan(*, is_under_lock: bool) -> Erasure:
        others = copies_of(dataset.project_id, [conversation.pk]) if copies else []
        return plan_erasure(dataset.project, [conversation.pk, *others], is_under_lock=is_under_lock)

    changes, erasure = dataset_changes(dataset.project_id), plan(is_under_lock=False)
    with transaction.atomic():
        lock_project_texts(dataset.project_id)
        if dataset_changes(dataset.project_id) != changes:
            erasure = plan(is_under_lock=True)
        if count := erase_unrecorded(erasure, actor):
            audit.record(
                "conversation.erased",
                project=dataset.project,
                actor=actor,
                target=dataset,
                conversation=conversation.pk,
                **({"copies": count - 1} if count > 1 else {}),
            )
    return count


@transaction.atomic
def erase_conversations(dataset: Dataset, ids: Sequence[int], *, actor: User | None) -> None:
    if ids and (count := erase_unrecorded(plan_erasure(dataset.project, ids, is_under_lock=True), actor)):
        audit.record(
            "contributor.erased", project=dataset.project, actor=actor, target=dataset, conversations=count
        )


def lock_project_texts(project_id: int) -> None:
    """No import is published, and no list changed, until the transaction ends."""
    lock_texts_of(Dataset.objects.filter(project=project_id).values_list("pk", flat=True))


def dataset_changes(project_id: int) -> int:
    """Rises with each import, so a plan that was made before the lock can be told to be out of date."""
    return AuditEvent.objects.filter(project=project_id, action__startswith="dataset.").count()


def unfinished_erasure(project_id: int) -> Job | None:
    """The newest. They run in turn, so all are done when it is."""
    return Job.objects.filter(erasures_in(project_id), state__in=UNFINISHED).order_by("pk").last()


def erase_unrecorded(erasure: Erasure, actor: User | None) -> int:
    """The caller holds the transaction and writes the audit event. Gives the number erased."""
    project = erasure.project
    lock_project_texts(project.pk)
    ids = _ready_among(erasure.ids)
    withdraw_exports(ids, reason=_("A conversation in it was erased."), actor=actor, announce=False)
    erase_from_lists(erasure.list_changes)
    discard_drafts_of(project.pk)
    # A group of a report may be named after a conversation's metadata.
    StoredReport.objects.filter(dataset__project=project.pk).delete()
    for start in range(0, len(ids), _IDS_A_QUERY):
        _hide(ids[start : start + _IDS_A_QUERY])
    if erasure.traces is not None:
        ErasedConversation.objects.bulk_create(erasure.traces)
        _empty_hidden(project.pk, ids)
        vacuum_on_commit()
    elif ids:
        start_job(
            ERASE,
            project=project,
            actor=actor,
            concurrency_key=f"erase-{project.pk}",
            conversations=as_runs(ids),
        )
    return len(ids)


def _ready_among(ids: list[int]) -> list[int]:
    parts = (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
    rows = (Conversation.objects.filter(among("pk", part)).values_list("pk", "is_ready") for part in parts)
    return sorted(pk for part in rows for pk, is_ready in part if is_ready)


def _hide(ids: list[int]) -> None:
    """From then on nothing shows, hands out or counts them. It changes as few rows as will do that."""
    conversations = Conversation.objects.filter(among("pk", ids))
    items = Item.objects.filter(among("conversation", ids))
    # As a submit does, so that one under way ends first and a later one finds the item erased.
    workers = Enrolment.objects.filter(batch__in=items.values("batch")).order_by("pk")
    list(workers.select_for_update(no_key=True).values_list("pk"))
    items.update(is_erased=True)
    assignments = Assignment.objects.filter(item__in=items)
    for model in (PendingReason, Flag):
        model.objects.filter(assignment__in=assignments).delete()
    assignments.filter(state=AssignmentState.ACTIVE).update(state=AssignmentState.LAPSED)
    assignments.exclude(skip_reason="").update(skip_reason="")
    # Withheld and left out too, for the queries that come to a conversation by its slots or its labels.
    conversations.update(is_ready=False, review=Review.NEEDED, is_left_out=True)
    owners = set(conversations.values_list("dataset", "upload").distinct())
    _forget_emptied_files({upload for _dataset, upload in owners if upload})
    for dataset_id in {dataset for dataset, _upload in owners}:
        scrub_counts(dataset_id)


def _finish_erasure(run: Run) -> None:
    project_id, ids = run.job.project_id, ids_in(run.params["conversations"])
    for start in range(run.params.get("traced", 0), len(ids), _TRACED_AT_ONCE):
        run.report(_TRACING * start / len(ids), _("Erasing"))
        # A run that dies here stores some of them twice, which does no harm.
        for traces in in_steps(traces_of(project_id, ids[start : start + _TRACED_AT_ONCE], ids)):
            with run.step():
                ErasedConversation.objects.bulk_create(traces)
        with run.step():
            run.remember(traced=start + _TRACED_AT_ONCE)
        run.give_way()
    done = run.job.result.get("conversations", 0)
    for part in in_steps(ids[done:], first=10):
        run.report(_TRACING + (1 - _TRACING) * done / len(ids), _("Erasing"))
        with run.step():
            lock_project_texts(project_id)
            _empty_hidden(project_id, part)
            run.count(conversations=len(part))
        done += len(part)
        run.give_way()
    vacuum_on_commit()


def _empty_hidden(project_id: int, ids: Sequence[int]) -> None:
    conversations = list(Conversation.objects.filter(pk__in=ids).select_related("dataset").order_by("pk"))
    items = Item.objects.filter(conversation__in=ids)
    # Again, for a batch that was being made as they were hidden.
    items.filter(is_erased=False).update(is_erased=True)
    Slot.objects.filter(item__in=items).delete()
    assignments = Assignment.objects.filter(item__in=items)
    assignments.update(draft=[], locked_answers=[], locked_turns=0, skip_reason="", revision=LAST_REVISION)
    announce_conversations("conversation.changed", ids)
    announce_annotations("annotation.erased", Annotation.objects.filter(conversation__in=ids))
    announce_conversations("conversation.erased", ids)
    _delete_dependants(conversations)
    for dataset_id in {conversation.dataset_id for conversation in conversations}:
        scrub_counts(dataset_id)
        forget_in_reports(dataset_id, [each for each in conversations if each.dataset_id == dataset_id])
    # A lead may have let one in as someone else's. That no longer holds.
    allowed = UploadNote.objects.filter(upload__dataset__project=project_id, allowed_at__isnull=False)
    allowed.filter(fingerprint__in=[each.fingerprint for each in conversations]).update(allowed_at=None)
    _empty(conversations)


def _delete_dependants(conversations: list[Conversation]) -> None:
    """Turns, originals, labels and all else but items. Found by relation, so that no new table is missed."""
    for relation in Conversation._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.related_model is not Item:
            rows = relation.field.model._default_manager
            rows.filter(**{f"{relation.field.name}__in": conversations}).delete()


def _empty(conversations: list[Conversation]) -> None:
    ErasedFingerprint.objects.bulk_create(
        ErasedFingerprint(
            project_id=each.dataset.project_id, salt=each.dataset.salt, fingerprint=each.fingerprint
        )
        for each in conversations
    )
    by_upload: defaultdict[int, list[Conversation]] = defaultdict(list)
    for conversation in conversations:
        by_upload[conversation.upload_id or 0].append(conversation)
    for upload_id, own in by_upload.items():
        Upload.objects.filter(pk=upload_id).update(
            conversation_count=Greatest(F("conversation_count") - len(own), 0),
            erased_count=F("erased_count") + len(own),
            turn_count=Greatest(F("turn_count") - sum(each.turn_count for each in own), 0),
            mask_count=Greatest(F("mask_count") - sum(each.mask_count for each in own), 0),
        )
    name = Concat(Value(f"erased-{secrets.token_hex(6)}-"), Cast("pk", CharField()))
    Conversation.objects.filter(pk__in=[each.pk for each in conversations]).update(
        name=name,
        fingerprint=name,
        labels_fingerprint="",
        id_hash="",
        text_hash="",
        person_hash="",
        is_left_out=False,
        meta={},
        personas=[],
        contributor=None,
        turn_count=0,
        mask_count=0,
        review=Review.OPTIONAL,
        least_confidence=None,
    )


def _forget_emptied_files(upload_ids: set[int]) -> None:
    """A file of one person's chats is often named after them."""
    left = Conversation.objects.ready().filter(upload=OuterRef("pk"))
    emptied = Upload.objects.filter(~Exists(left), pk__in=upload_ids)
    UploadNote.objects.filter(upload__in=emptied).delete()
    emptied.update(name=_("Erased file"))


ERASE_JOB = JobKind(ERASE, _finish_erasure, "bulk", title=gettext_lazy("an erasure"), must_finish=True)
