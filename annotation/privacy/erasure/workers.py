"""Erasing what a worker wrote, gave and said of themselves. Their other labels and their counts stay."""

from typing import Any

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Annotator, AuditEvent, User
from annotation.exports.id_ranges import as_runs, ids_in
from annotation.exports.withdrawal import withdraw_exports
from annotation.labelling.answers.free_text import change_value, takes_text, without_texts
from annotation.labelling.feed.events import announce_annotations, announce_conversations
from annotation.models.answers import Annotation, Label, PendingReason
from annotation.models.assignments import Assignment, AssignmentState, Flag
from annotation.models.batches import Enrolment
from annotation.models.checks import Message, SurveyResponse
from annotation.models.collections import Handover
from annotation.models.privacy import ReviewStep
from annotation.models.studies import Participation
from annotation.privacy.erasure.conversations import erase_conversations
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from common.bulk import as_json
from datasets.models import Conversation
from jobs.kinds import JobKind
from jobs.queue import start_job
from jobs.runner import Run
from jobs.write_lock import in_steps

Assignments = QuerySet[Assignment]
MOST_IN_REQUEST = 200


@transaction.atomic
def erase_worker(annotator: Annotator, *, actor: User | None, among: Assignments | None = None) -> int:
    """In the whole project, or only `among` some work. Gives how many conversations' answers changed."""
    assignments = Assignment.objects.filter(enrolment__annotator=annotator) if among is None else among
    enrolments = annotator.enrolments.select_related("batch__scheme").order_by("pk")
    if among is not None:
        enrolments = enrolments.filter(pk__in=among.values("enrolment"))
    # The exports first, since an erasure of conversations takes its locks in that order.
    changed = {pk for enrolment in enrolments for pk in _conversations_with_words(enrolment, assignments)}
    reason = _("A worker's own words in it were erased.")
    # Only the worker is shown their drafts, so those of much finished work are left to a job, with the feed.
    is_large = among is None and assignments.count() > MOST_IN_REQUEST
    withdraw_exports(changed, reason=reason, actor=actor, announce=not is_large)
    reworded: list[int] = []
    for enrolment in enrolments.select_for_update(no_key=True, of=["self"]):
        scheme = scheme_of(enrolment.batch.scheme)
        own = assignments.filter(enrolment=enrolment)
        reworded += _erase_labels(own, scheme)
        _erase_drafts(own.filter(state=AssignmentState.ACTIVE) if is_large else own, scheme)
    if is_large:
        params: dict[str, Any] = {"annotator": annotator.pk, "annotations": as_runs(sorted(reworded))}
        start_job(DRAFTS_JOB.name, project=annotator.project, actor=actor, **params)
    else:
        announce_annotations("annotation.changed", Annotation.objects.filter(pk__in=reworded))
    PendingReason.objects.filter(assignment__in=assignments).delete()
    Flag.objects.filter(assignment__in=assignments).update(reason="")
    assignments.exclude(skip_reason="").update(skip_reason="")
    # What a reviewer could take back holds a copy of the answers.
    ReviewStep.objects.filter(conversation__items__assignments__in=assignments).delete()
    if among is None:
        erase_survey_texts_and_messages(Participation.objects.filter(enrolment__annotator=annotator))
        _erase_name(annotator)
        annotator.invitees.all().delete()
    audit.record("worker.erased", project=annotator.project, actor=actor, target=annotator)
    vacuum_on_commit()
    return len(changed)


def _personal_keys(scheme: Scheme) -> list[str]:
    return [key for key, question in scheme.leaves.items() if question.about == "person"]


def _text_keys(scheme: Scheme) -> list[str]:
    return [key for key, question in scheme.leaves.items() if takes_text(question)]


def _conversations_with_words(enrolment: Enrolment, assignments: Assignments) -> set[int]:
    scheme = scheme_of(enrolment.batch.scheme)
    labels = Label.objects.filter(
        annotation__assignment__in=assignments.filter(enrolment=enrolment),
        question__in=_personal_keys(scheme) + _text_keys(scheme),
    )
    return set(labels.values_list("annotation__conversation", flat=True))


def _erase_labels(assignments: Assignments, scheme: Scheme) -> set[int]:
    """Earlier revisions too. Gives the annotations that had any words."""
    annotations = Annotation.objects.filter(assignment__in=assignments)
    annotations.exclude(text_digest="").update(text_digest="", awaits_masking=False)
    labels = Label.objects.filter(annotation__in=annotations)
    with_words = labels.filter(question__in=_personal_keys(scheme) + _text_keys(scheme))
    reworded = set(with_words.values_list("annotation", flat=True))
    all_text = [key for key, question in scheme.leaves.items() if question.is_free_text]
    labels.filter(question__in=_personal_keys(scheme) + all_text).delete()
    groups = [
        (as_json(change_value(scheme.leaves[question], orjson.loads(value), lambda text: None)), pk)
        for pk, question, value in with_words.values_list("pk", "question", "value")
    ]
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {Label._meta.db_table} SET value = %s WHERE id = %s", groups)
    return reworded


def _finish_erasure(run: Run) -> None:
    for part in in_steps(ids_in(run.params["annotations"])):
        annotations = Annotation.objects.filter(pk__in=part)
        with run.step():
            announce_conversations(
                "conversation.changed", sorted({each.conversation_id for each in annotations})
            )
            announce_annotations("annotation.changed", annotations)
    for enrolment in Enrolment.objects.filter(annotator=run.params["annotator"]).select_related(
        "batch__scheme"
    ):
        # Not what they have written since.
        finished = enrolment.assignments.exclude(state=AssignmentState.ACTIVE)
        finished = finished.exclude(annotations__created_at__gt=run.job.created_at)
        ids = list(finished.values_list("pk", flat=True))
        for part_ids in in_steps(ids):
            with run.step():
                _erase_drafts(finished.filter(pk__in=part_ids), scheme_of(enrolment.batch.scheme))
    vacuum_on_commit()


def _erase_drafts(assignments: Assignments, scheme: Scheme) -> None:
    personal = _personal_keys(scheme)
    for assignment in assignments.select_for_update(of=["self"]):
        before = [assignment.draft, assignment.locked_answers]
        after = [
            [answer for answer in without_texts(scheme, answers) if answer.get("question") not in personal]
            for answers in before
        ]
        if after != before:
            assignment.draft, assignment.locked_answers = after
            # A tab that is still open must take up this draft before it saves again.
            assignment.revision, assignment.writer = assignment.revision + 1, ""
            assignment.save(update_fields=["draft", "locked_answers", "revision", "writer"])


def _erase_name(annotator: Annotator) -> None:
    """A script's tokens bear its name, and so do the audit events about them."""
    names = list(annotator.tokens.values_list("name", flat=True))
    events = AuditEvent.objects.filter(project=annotator.project_id, action__startswith="token.")
    events.filter(target__in=names).update(target=annotator.pseudonym)
    annotator.tokens.update(name=annotator.pseudonym)
    annotator.name = ""
    annotator.save(update_fields=["name"])


def erase_survey_texts_and_messages(participations: QuerySet[Participation]) -> None:
    """Call in the erasure's transaction. Replies go too, since they may repeat what was asked."""
    Message.objects.filter(participation__in=participations).delete()
    responses = SurveyResponse.objects.filter(participation__in=participations)
    for response in responses.select_for_update(of=["self"]):
        texts = response.texts
        response.answers = {key: value for key, value in response.answers.items() if key not in texts}
        response.pasted, response.awaits_masking = [], False
        response.save(update_fields=["answers", "pasted", "awaits_masking"])


DRAFTS_JOB = JobKind("erase_drafts", _finish_erasure, "bulk", must_finish=True)


def take_back(participation: Participation) -> None:
    """Erases all that they gave, a partner's half too. Call with the batch and the worker locked."""
    # Whoever holds an unproven submission may not be the person who did the earlier ones.
    theirs = (
        list(participation.enrolment.participations.all()) if participation.is_proven else [participation]
    )
    Handover.objects.filter(participations__in=theirs).update(record=None)
    given = Conversation.objects.filter(contributions__participation__in=theirs)
    erase_conversations(
        participation.study.batch.dataset, list(given.values_list("pk", flat=True)), actor=None
    )
    vacuum_on_commit()
