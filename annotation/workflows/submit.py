"""Ending work on an item: submit, skip and flag. Each can be repeated safely."""

from typing import Any

import orjson
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from annotation.labelling.answers.free_text import pasted_meta, replace_texts
from annotation.labelling.assignments import leases, statements
from annotation.labelling.assignments.drafts import Draft, ItemErased, NewerWorkExists
from annotation.labelling.assignments.masked_answers import (
    MaskedAnswers,
    drop_draft_texts,
    mask_answers,
    mask_reason,
)
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.models.assignments import Assignment, AssignmentState, Flag, FlagKind
from annotation.models.batches import BatchState, Standing
from annotation.quality.adjudication.returned_work import close_returns
from annotation.quality.workers.rules import after_submit
from annotation.studies.checks import hooks
from annotation.studies.flow import progress
from common.bulk import as_json
from common.refusal import Refusal
from datasets.formats.records import AnswerRecord
from datasets.models import Conversation, Review

LabelRow = tuple[int | None, str, str]


def submit(assignment: Assignment, answers: Any) -> None:
    """For scripts. It claims nothing."""
    task = AnnotationTask.for_script(assignment)
    checked = _checked(task, answers)
    with transaction.atomic():
        _store(task, checked, None)
        if not Assignment.objects.filter(pk=assignment.pk, text_version=assignment.text_version).exists():
            raise Refusal(_("The text was masked while these answers were stored. Send them again."))


def submit_and_claim(task: AnnotationTask, draft: Draft) -> Assignment | None:
    """For the page: one transaction stores this item and takes the next."""
    with hooks.requiring_checks(task, draft):
        checked = _checked(task, task.with_locked(draft.answers))
    with transaction.atomic():
        hooks.lock_if_failing(task, draft)
        was_held = _store(task, checked, draft) == AssignmentState.ACTIVE
        return (leases.take_next if was_held else leases.held_or_next)(task.assignment.enrolment)


@transaction.atomic
def skip(assignment: Assignment, reason: str) -> None:
    """Gives the item back for others. It is not offered to this worker again."""
    leases.lock_worker(assignment.enrolment)
    assignment.refresh_from_db(fields=["state"])
    if assignment.state == AssignmentState.SUBMITTED:
        raise Refusal(_("This conversation has been submitted, so it cannot be skipped."))
    if assignment.state != AssignmentState.SKIPPED:
        reason = mask_reason(assignment, reason)
        drop_draft_texts(assignment)
        leases.release_slot(assignment)
        assignment.state, assignment.skip_reason = AssignmentState.SKIPPED, reason
        assignment.finished_at = timezone.now()
        assignment.declined_warning = bool(AnnotationTask.of(assignment).content_warning)
        assignment.save(update_fields=["state", "skip_reason", "finished_at", "declined_warning"])
        if assignment.participation:
            progress.count_work(assignment.participation)


@transaction.atomic
def flag(assignment: Assignment, *, kind: str, reason: str) -> None:
    reason = mask_reason(assignment, reason, flag_kind=kind)
    Flag.objects.update_or_create(assignment=assignment, kind=kind, defaults={"reason": reason})
    if kind != FlagKind.PERSONAL_DATA:
        return
    conversation = assignment.item.conversation
    row = Conversation.objects.filter(pk=conversation.pk).exclude(review=Review.FLAGGED)
    if row.update(review=Review.FLAGGED):
        project = assignment.enrolment.batch.project
        audit.record("conversation.flagged", project=project, actor=None, conversation=conversation.pk)
    conversation.review = Review.FLAGGED
    leases.lock_worker(assignment.enrolment)
    leases.set_aside(assignment)


def _checked(task: AnnotationTask, answers: Any) -> list[AnswerRecord]:
    if task.has_hidden_turns:
        raise Refusal(_("This conversation has turns that are still to be revealed."))
    return task.accept(answers)


def _store(task: AnnotationTask, answers: list[AnswerRecord], draft: Draft | None) -> str:
    """Gives the state that the assignment was in."""
    assignment = task.assignment
    enrolment = assignment.enrolment
    masked = mask_answers(task, answers)
    answers = masked.answers
    leases.lock_worker(enrolment)
    # Read again under the lock, or both halves of a double click would see unsubmitted work.
    before, is_erased, is_gold = statements.read_again(assignment)
    if is_erased:
        raise ItemErased
    participation = assignment.participation
    if participation and participation.withdrawn_at:
        raise Refusal(_("You have withdrawn from this study, so these answers are not stored."))
    if before == AssignmentState.SKIPPED:
        raise Refusal(_("This conversation has been skipped, so it cannot be submitted."))

    labels = [(answer["turn"], answer["question"], as_json(answer["value"])) for answer in answers]
    columns: dict[str, Any] = {"draft": answers, "state": AssignmentState.SUBMITTED}
    if masked.texts:
        columns["locked_answers"] = replace_texts(task.scheme, assignment.locked_answers, masked.texts)
    if before == AssignmentState.SUBMITTED:
        close_returns(assignment)
        current = _current_labels(assignment)
        # The name model may have masked the stored words further since they were sent.
        same_words = Annotation.objects.current().filter(assignment=assignment, text_digest=masked.digest)
        if current == labels or (masked.digest and same_words.exists()):
            if masked.texts:
                # An autosave may have put the unmasked words back.
                Assignment.objects.filter(pk=assignment.pk).update(
                    draft=[{"turn": t, "question": q, "value": orjson.loads(v)} for t, q, v in current]
                )
            return before
        if enrolment.batch.state == BatchState.CLOSED:
            raise Refusal(_("This batch has closed, so its answers can no longer be changed."))
        Annotation.objects.filter(assignment=assignment).update(is_current=False)
    else:
        if enrolment.standing == Standing.EXCLUDED:
            leases.release_slot(assignment)
        elif not is_gold:
            assignment.is_surplus = not _fill_slot(assignment, was_held=before == AssignmentState.ACTIVE)
        columns |= {"is_surplus": assignment.is_surplus, "finished_at": timezone.now()}
        statements.count_submit(enrolment)

    if draft is None:
        Assignment.objects.filter(pk=assignment.pk).update(**columns, revision=F("revision") + 1, writer="")
    elif not draft.write(assignment, **columns):
        raise NewerWorkExists
    assignment.state = AssignmentState.SUBMITTED
    _write_annotation(task, labels, masked, draft, is_gold=is_gold)
    if participation:
        is_new = before != AssignmentState.SUBMITTED
        progress.count_work(participation, items=is_new, turns=is_new * _turns_in(assignment))
        if is_new:
            hooks.judge_first_submit(task, draft)
    after_submit(assignment)
    if participation:
        progress.end_at_quota(participation)
    return before


def _turns_in(assignment: Assignment) -> int:
    item = assignment.item
    return (item.end or item.conversation.turn_count) - item.start


def _fill_slot(assignment: Assignment, *, was_held: bool) -> bool:
    enrolment = assignment.enrolment
    if enrolment.batch.state == BatchState.CLOSED or (not was_held and leases.has_reached_cap(enrolment)):
        leases.release_slot(assignment)
        return False
    return leases.occupy_slot(assignment, is_filled=True, expires_at=None)


def _current_labels(assignment: Assignment) -> list[LabelRow]:
    labels = Label.objects.filter(annotation__assignment=assignment, annotation__is_current=True)
    return list(labels.order_by("pk").values_list("turn", "question", "value"))


def _write_annotation(
    task: AnnotationTask, labels: list[LabelRow], masked: MaskedAnswers, draft: Draft | None, *, is_gold: bool
) -> None:
    assignment, batch = task.assignment, task.batch
    annotation = Annotation(
        conversation_id=assignment.item.conversation_id,
        scheme=batch.scheme.key,
        scheme_version=batch.scheme.version,
        annotator=assignment.enrolment.annotator.pseudonym,
        source=AnnotationSource.SELF_REPORT if batch.is_self_report else AnnotationSource.WORKER,
        meta=task.conditions | pasted_meta(task.scheme, masked.answers, draft.asides if draft else []),
        batch=batch,
        assignment=assignment,
        is_surplus=assignment.is_surplus,
        is_excluded=assignment.enrolment.standing == Standing.EXCLUDED,
        is_gold=is_gold,
        is_by_members_token=draft is None and assignment.enrolment.annotator.user_id is not None,
        is_handed_back=bool(assignment.participation and assignment.participation.handed_back_at),
        awaits_masking=masked.awaits_masking,
        text_digest=masked.digest,
    )
    statements.insert_annotation(annotation, labels)
