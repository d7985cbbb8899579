"""Batches with gold."""

from annotation.models import Enrolment
from annotation.models.batches import Batch
from annotation.quality.gold.services import make_gold
from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from tests.factories.datasets import make_conversation
from tests.factories.labelling import label_next, make_batch

CHOICES = [{"key": key, "name": key.title()} for key in ("red", "green", "blue")]
QUESTIONS = [
    {"key": "quality", "type": "scale", "title": "Quality"},
    {"key": "count", "type": "number", "title": "Count", "max": 99},
    {"key": "colours", "type": "multi", "title": "Colours", "choices": CHOICES},
    {"key": "evidence", "type": "spans", "title": "Evidence"},
    {"key": "cause", "type": "turn", "title": "Cause"},
    {"key": "note", "type": "text", "title": "Note"},
    {"key": "overall", "type": "boolean", "title": "Overall", "about": "conversation"},
]


def own_scheme_batch(project, **settings):
    questions = [question | {"required": False, "prompt": "Say."} for question in QUESTIONS]
    scheme = Scheme.model_validate({"key": "own", "title": "Own", "questions": questions})
    create_scheme(project, scheme, actor=None)
    return make_batch(project, scheme="own", **settings)


def spare_conversation(batch, turns=2):
    """One of the batch's dataset that is no item of the batch."""
    name = f"spare{batch.dataset.conversations.count()}"
    return make_conversation(batch.dataset, turns=turns, name=name, fingerprint=name)


def add_gold(batch, conversation=None, turn=0, question="motive", accepted=("convo",), **settings):
    conversation = conversation or spare_conversation(batch)
    where = {"conversation": conversation, "turn": turn, "question": question}
    return make_gold(batch, **where, accepted=list(accepted), actor=None, **settings)


def with_rate(batch, rate):
    Batch.objects.filter(pk=batch.pk).update(gold_rate=rate)
    batch.refresh_from_db()
    return batch


def gold_batch(project, golds=1, rate=0.5, **settings):
    """At a rate of a half, a worker's second item is gold."""
    batch = make_batch(project, **settings)
    for _ in range(golds):
        add_gold(batch)
    return with_rate(batch, rate)


def label_all(worker):
    return list(iter(lambda: label_next(worker), None))


def set_standing(worker, standing):
    Enrolment.objects.filter(pk=worker.pk).update(standing=standing)
