"""Fills a batch of ten-turn conversations with answers, on either database."""

import random
from datetime import timedelta

TURNS = 10


def seed_answers(batch_id: int, workers: int) -> int:
    """Fills every slot as submits would, with workers who give the true label four times in five."""
    from django.utils import timezone

    from accounts.annotators import create_annotator
    from annotation.models import Annotation, Assignment, Batch, Enrolment, Label, Slot
    from annotation.schemes.catalogue import scheme_of
    from common.bulk import as_json, insert_rows

    batch, dice, now = Batch.objects.get(pk=batch_id), random.Random(0), timezone.now()
    by_turn = list(scheme_of(batch.scheme).leaves.values())
    crowd = [Enrolment(batch=batch, annotator=create_annotator(batch.project_id)) for _ in range(workers)]
    Enrolment.objects.bulk_create(crowd)
    items = list(batch.items.order_by("position"))
    work = [(item, enrolment) for item in items for enrolment in dice.sample(crowd, batch.raters)]
    batch.slots.all().delete()
    Slot.objects.bulk_create(
        (Slot(batch=batch, item=i, position=i.position, holder=e, is_filled=True) for i, e in work), 5000
    )
    assignments = [
        Assignment(item=item, enrolment=enrolment, state="submitted", active_seconds=dice.uniform(30, 90))
        for item, enrolment in work
    ]
    for age, assignment in enumerate(reversed(assignments)):
        assignment.claimed_at = assignment.finished_at = now - timedelta(seconds=age)
        assignment.enrolment.submitted += 1
    Assignment.objects.bulk_create(assignments, 2000)
    Enrolment.objects.bulk_update(crowd, ["submitted"])
    shared = {"batch": batch, "scheme": "crd", "scheme_version": 1, "source": "worker"}
    annotations = [
        Annotation(
            conversation_id=each.item.conversation_id,
            annotator=each.enrolment.annotator.pseudonym,
            assignment=each,
            **shared,
        )
        for each in assignments
    ]
    Annotation.objects.bulk_create(annotations, 2000)
    labels = []
    for annotation in annotations:
        truth = random.Random(annotation.conversation_id)
        for turn in range(TURNS):
            question = by_turn[turn % 2]
            value = truth.choice(question.values)
            value = value if dice.random() < 0.8 else dice.choice(question.values)
            labels.append((annotation.pk, turn, question.key, as_json(value)))
    insert_rows(Label, ("annotation_id", "turn", "question", "value"), labels)
    return len(labels)
