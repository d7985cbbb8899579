"""Making a submission's labels, chats, slots and files follow from whether it counts."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.exports.withdrawal import files_holding, withdraw_exports, withdraw_files
from annotation.labelling.assignments import leases
from annotation.labelling.assignments.statements import lock_worker
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.feed.events import announce_annotations, announce_conversations
from annotation.models.answers import Annotation
from annotation.models.assignments import AssignmentState
from annotation.models.batches import Standing
from annotation.models.collections import Contribution
from annotation.models.counted import LeftOut, why_left_out
from annotation.models.exports import Export
from annotation.models.releases import Release
from annotation.models.studies import Participation, Study
from annotation.quality.workers.status import reopen_slots, take_back_slots
from common.refusal import Refusal
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation

MAX_NOTE = 300


def lock_for_recount(participation: Participation) -> None:
    """The batch, its dataset and then the worker, which is the order that an erasure keeps."""
    batch = participation.study.batch
    lock_batch(batch)
    lock_texts_of([batch.dataset_id])
    lock_worker(participation.enrolment)
    participation.refresh_from_db(fields=[f.name for f in Participation._meta.fields if not f.is_relation])


def recount(participation: Participation, *, actor: User | None = None) -> None:
    """Call with the worker locked, after any change that `why_left_out` reads."""
    stored = Participation.objects.select_related("study__batch", "enrolment__annotator")
    now = stored.get(pk=participation.pk)
    before, reason = now.left_out, why_left_out(now)
    if reason == before:
        return
    labels = _labels_of(now)
    if reason:
        # Only an export that asked for excluded work can hold what was left out already.
        is_in_files = not before or now.in_files_until is not None
        files = files_holding(now.study.batch, labels=labels, only_with_excluded=not is_in_files)
        withdraw_files(files, reason=why_withdrawn(), actor=actor)
    changes = {"left_out": reason, "keeps_place": False, "in_files_until": None}
    Participation.objects.filter(pk=now.pk).update(**changes)
    participation.refresh_from_db(fields=list(changes))
    counts = {"labelled": labels.filter(is_current=True).count()}
    labels.update(left_out=reason)
    if not (before and reason):
        news = "annotation.excluded" if reason else "annotation.readmitted"
        announce_annotations(news, labels.filter(is_excluded=False))
    chats = _chats_of(now)
    recount_chats(chats, actor=actor)
    if reason:
        if now.in_files_until:
            withdraw_files(_old_files(now), reason=why_withdrawn(), actor=actor)
        for held in now.assignments.filter(state=AssignmentState.ACTIVE):
            leases.set_aside(held)
        counts["reopened"] = reopen_slots(now.enrolment, now.assignments.all())
    elif now.enrolment.standing != Standing.EXCLUDED:
        counts |= take_back_slots(now.enrolment, now.assignments.all())
    action = "submission.left_out" if reason else "submission.counts_again"
    _record(action, now, actor, reason=reason or before, chats=len(chats), **counts)


def recount_chats(ids: Iterable[int], *, actor: User | None = None) -> None:
    """A chat is left out while anyone who gave it is. Call it for a newly stored one too."""
    chats = Conversation.objects.filter(pk__in=list(ids))
    barred = Contribution.objects.filter(conversation__in=chats).exclude(participation__left_out="")
    is_barred = Q(pk__in=barred.values("conversation"))
    if leaving := list(chats.filter(is_barred, is_left_out=False).values_list("pk", flat=True)):
        withdraw_exports(leaving, reason=why_withdrawn(), actor=actor)
        chats.filter(pk__in=leaving).update(is_left_out=True)
        announce_annotations("annotation.excluded", _counted_on(leaving))
    if back := list(chats.filter(~is_barred, is_left_out=True).values_list("pk", flat=True)):
        chats.filter(pk__in=back).update(is_left_out=False)
        announce_conversations("conversation.changed", back)
        announce_annotations("annotation.readmitted", _counted_on(back))


def leave_out_late_work(participation: Participation) -> None:
    """A tab that was still open may submit afterwards. Call with the worker locked."""
    late = _labels_of(participation).filter(left_out="")
    reopen_slots(participation.enrolment, participation.assignments.filter(pk__in=late.values("assignment")))
    late.update(left_out=participation.left_out)


def can_bring_back(participation: Participation) -> bool:
    return participation.left_out == LeftOut.RETURNED and not why_left_out(participation, has_agreed=True)


@transaction.atomic
def bring_back(participation: Participation, *, note: str, actor: User) -> None:
    """`note` says how and when the person agreed that their returned work may be used."""
    if not (note := note.strip()) or len(note) > MAX_NOTE:
        raise Refusal(_("Say how the person agreed, in at most %(most)d characters.") % {"most": MAX_NOTE})
    lock_for_recount(participation)
    if not participation.left_out:
        raise Refusal(_("This participation counts already."))
    if not can_bring_back(participation):
        reason = LeftOut(why_left_out(participation, has_agreed=True)).label
        raise Refusal(_("%(reason)s, so this work cannot be brought back.") % {"reason": reason})
    participation.agreed_at = timezone.now()
    participation.save(update_fields=["agreed_at"])
    _record("submission.brought_back", participation, actor, person_agreed=True, note=note)
    recount(participation, actor=actor)


@transaction.atomic
def take_back_agreement(participation: Participation, *, actor: User) -> None:
    lock_for_recount(participation)
    if participation.agreed_at is None:
        raise Refusal(_("This participation has not been brought back."))
    participation.agreed_at = None
    participation.save(update_fields=["agreed_at"])
    _record("submission.agreement_removed", participation, actor)
    recount(participation, actor=actor)


@dataclass(frozen=True)
class Backlog:
    """What an upgrade left for a lead to decide."""

    places: int
    files: list[Export | Release]

    def __bool__(self) -> bool:
        return bool(self.places or self.files)

    @property
    def exports(self) -> list[Export]:
        return [file for file in self.files if isinstance(file, Export)]

    @property
    def releases(self) -> list[Release]:
        return [file for file in self.files if isinstance(file, Release)]


def backlog_of(study: Study) -> Backlog:
    waiting = list(study.participations.filter(Q(keeps_place=True) | Q(in_files_until__isnull=False)))
    files = (file for each in waiting if each.in_files_until for file in _old_files(each))
    return Backlog(sum(each.keeps_place for each in waiting), list(dict.fromkeys(files)))


@transaction.atomic
def clear_backlog(study: Study, *, reopens: bool, withdraws: bool, actor: User) -> Backlog:
    """Gives what was done."""
    batch = study.batch
    lock_batch(batch)
    lock_texts_of([batch.dataset_id])
    files = backlog_of(study).files if withdraws else []
    withdraw_files(files, reason=why_withdrawn(), actor=actor)
    if withdraws:
        study.participations.exclude(in_files_until=None).update(in_files_until=None)
    kept = list(study.participations.filter(keeps_place=True).order_by("enrolment")) if reopens else []
    for each in kept:
        lock_for_recount(each)
        reopen_slots(each.enrolment, each.assignments.all())
        Participation.objects.filter(pk=each.pk).update(keeps_place=False)
    if kept:
        details = {"batch": batch.pk, "count": len(kept)}
        audit.record("study.places_reopened", project=batch.project, actor=actor, target=batch, **details)
    return Backlog(len(kept), files)


def why_withdrawn() -> str:
    """Outsiders read it, so it does not say which person or why."""
    return _("It held work that a participant took back, or that no longer counts.")


def _old_files(participation: Participation) -> list[Export | Release]:
    batch, until = participation.study.batch, participation.in_files_until
    labels, chats = _labels_of(participation), _chats_of(participation)
    # A withdrawn worker's labels were excluded even then.
    files = files_holding(batch, labels=labels, chats=chats, made_before=participation.withdrawn_at or until)
    return files + files_holding(batch, labels=labels, made_before=until, only_with_excluded=True)


def _labels_of(participation: Participation) -> QuerySet[Annotation]:
    return Annotation.objects.filter(assignment__participation=participation)


def _chats_of(participation: Participation) -> list[int]:
    return list(participation.contributions.values_list("conversation", flat=True))


def _counted_on(chats: list[int]) -> QuerySet[Annotation]:
    return Annotation.objects.counted_with_runs(despite=["conversation"]).filter(conversation__in=chats)


def _record(action: str, participation: Participation, actor: User | None, **details: object) -> None:
    batch, worker = participation.study.batch, participation.enrolment.annotator
    details |= {"batch": batch.pk, "participation": participation.pk}
    audit.record(action, project=batch.project, actor=actor, target=worker.pseudonym, **details)
