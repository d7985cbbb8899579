"""Erasing what a worker wrote and said of themselves. Their other labels and their counts stay."""

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Annotator, AuditEvent, User
from annotation.answers.free_text import change_value, takes_text, without_texts
from annotation.answers.models import Annotation, Label, PendingReason
from annotation.batches.models import Enrolment
from annotation.crowd.checks.models import Message, SurveyResponse
from annotation.crowd.models import Participation
from annotation.erasure.remnants import clear_remnants_on_commit
from annotation.exports.withdrawal import withdraw_exports
from annotation.feeds.events import announce_annotations
from annotation.privacy.models import ReviewStep
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from annotation.workbench.models import Assignment, Flag
from datasets.bulk import as_json

Assignments = QuerySet[Assignment]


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
    withdraw_exports(changed, reason=reason, actor=actor)
    for enrolment in enrolments.select_for_update(no_key=True, of=["self"]):
        scheme = scheme_of(enrolment.batch.scheme)
        _erase_labels(assignments.filter(enrolment=enrolment), scheme)
        _erase_drafts(assignments.filter(enrolment=enrolment), scheme)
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
    clear_remnants_on_commit()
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


def _erase_labels(assignments: Assignments, scheme: Scheme) -> None:
    """Earlier revisions too."""
    annotations = Annotation.objects.filter(assignment__in=assignments)
    annotations.exclude(text_digest="").update(text_digest="", awaits_masking=False)
    labels = Label.objects.filter(annotation__in=annotations)
    with_words = labels.filter(question__in=_personal_keys(scheme) + _text_keys(scheme)).values("annotation")
    announce_annotations("annotation.changed", annotations.filter(pk__in=with_words))
    labels.filter(question__in=_personal_keys(scheme)).delete()
    for label in labels.filter(question__in=_text_keys(scheme)):
        value = change_value(scheme.leaves[label.question], orjson.loads(label.value), lambda text: None)
        if value is None:
            label.delete()
        else:
            label.value = as_json(value)
            label.save(update_fields=["value"])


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
