"""Writes a finished batch straight into Turnmark's database. Django must be set up."""

from django.db import transaction
from django.utils import timezone

from accounts.annotators import create_annotator
from annotation.models import Annotation, Assignment, Batch, Enrolment, Label, Slot
from bench.side_by_side.work import FINISHED_WORKERS, Work, question_at
from common.bulk import as_json, insert_rows


@transaction.atomic
def write_ratings(batch_id: int, work: Work) -> None:
    """Fills every slot as submits would."""
    batch, now = Batch.objects.get(pk=batch_id), timezone.now()
    crowd = Enrolment.objects.bulk_create(
        Enrolment(batch=batch, annotator=create_annotator(batch.project_id)) for _ in range(FINISHED_WORKERS)
    )
    rated = [
        (item, crowd[rater], choices)
        for item, given in zip(batch.items.order_by("conversation_id"), work.ratings(), strict=True)
        for rater, choices in given.items()
    ]
    batch.slots.all().delete()
    Slot.objects.bulk_create(
        (Slot(batch=batch, item=i, position=i.position, holder=e, is_filled=True) for i, e, _ in rated), 5000
    )
    ended = {"state": "submitted", "active_seconds": 40, "claimed_at": now, "finished_at": now}
    assignments = Assignment.objects.bulk_create(
        (Assignment(item=item, enrolment=enrolment, **ended) for item, enrolment, _ in rated), 2000
    )
    for assignment in assignments:
        assignment.enrolment.submitted += 1
    Enrolment.objects.bulk_update(crowd, ["submitted"])
    shared = {"batch": batch, "scheme": batch.scheme.key, "scheme_version": batch.scheme.version}
    annotations = [
        Annotation(
            conversation_id=each.item.conversation_id,
            annotator=each.enrolment.annotator.pseudonym,
            assignment=each,
            source="worker",
            **shared,
        )
        for each in assignments
    ]
    Annotation.objects.bulk_create(annotations, 2000)
    labels = [
        (annotation.pk, turn, question_at(turn).key, as_json(choice))
        for annotation, (_, _, choices) in zip(annotations, rated, strict=True)
        for turn, choice in enumerate(choices)
    ]
    insert_rows(Label, ("annotation_id", "turn", "question", "value"), labels)
