"""Golds in bulk, from the labels that came with a dataset."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.models.batches import Batch
from annotation.models.quality import Gold
from annotation.quality.gold.places import Places, can_be_gold
from annotation.quality.gold.services import candidates, items_for, lock_golds
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from common.refusal import Refusal
from datasets.models import Conversation

MAX_SEED = 2**31 - 1

MAX_CONVERSATIONS = 200
# The dataset is locked meanwhile, so the search for labels that fit must end.
MAX_TRIED = 1000


@dataclass(frozen=True)
class Made:
    conversations: int
    golds: int


def bulk_questions(batch: Batch) -> dict[str, Question]:
    """A derived answer is left out, or one slip would count twice."""
    leaves = scheme_of(batch.scheme).leaves
    return {key: each for key, each in leaves.items() if can_be_gold(each) and each.type != "derived"}


def imported_labels(batch: Batch, questions: Sequence[str]) -> QuerySet[Label]:
    """By question alone: a file may name another scheme that asks the same thing."""
    imported = Annotation.objects.counted().filter(batch=None, conversation__in=candidates(batch))
    return Label.objects.filter(
        annotation__in=imported.exclude(source=AnnotationSource.MODEL), question__in=questions
    )


@transaction.atomic
def make_golds_from_labels(
    batch: Batch, *, conversations: int, seed: int = 0, questions: Sequence[str] = (), actor: User | None
) -> Made:
    """Takes conversations that have no gold yet, and first those that are no ordinary item of the batch."""
    if not 1 <= conversations <= MAX_CONVERSATIONS:
        raise Refusal(_("Choose from 1 to %(most)d conversations.") % {"most": MAX_CONVERSATIONS})
    possible = bulk_questions(batch)
    if not set(questions) <= set(possible):
        raise Refusal(_("The questions must be among these: %(keys)s.") % {"keys": ", ".join(possible)})
    lock_golds(batch)
    labels = imported_labels(batch, list(questions or possible))
    made: list[list[Gold]] = []
    for pk in _in_order(batch, labels, seed)[:MAX_TRIED]:
        places = Places(batch, Conversation.objects.get(pk=pk))
        if golds := _golds_on(places, labels.filter(annotation__conversation=pk)):
            made.append(Gold.objects.bulk_create(golds))
        if len(made) == conversations:
            break
    if not made:
        raise Refusal(_("No conversation is left whose imported labels fit this batch's questions."))
    outcome = Made(len(made), sum(map(len, made)))
    details = {"batch": batch.pk, "seed": seed, **vars(outcome)}
    audit.record("gold.made_from_labels", project=batch.project, actor=actor, target=batch, **details)
    return outcome


def _in_order(batch: Batch, labels: QuerySet[Label], seed: int) -> list[int]:
    labelled = set(labels.values_list("annotation__conversation", flat=True).distinct())
    ids = sorted(labelled - set(batch.golds.values_list("conversation", flat=True)))
    random.Random(seed).shuffle(ids)
    in_batch = set(batch.items.filter(is_gold=False).values_list("conversation", flat=True))
    return sorted(ids, key=in_batch.__contains__)


def _golds_on(places: Places, labels: QuerySet[Label]) -> list[Gold]:
    given = defaultdict(list)
    for turn, key, text in labels.order_by("pk").values_list("turn", "question", "value"):
        given[turn, key].append(orjson.loads(text))
    scheme = places.task(None).scheme
    scores = {part.key for each in scheme.questions if each.type == "scores" for part in each.questions}
    golds, items = [], {}
    for (turn, key), values in given.items():
        try:
            accepted, tolerance = places.checked(turn, key, values, 0)
        except Refusal:
            continue
        # Where the file's raters disagree there is no known answer. A score of 0 is no choice at all.
        if len(accepted) > 1 or (key in scores and accepted == [0]):
            continue
        if (window := places.window_of(turn)) not in items:
            items[window] = items_for(places, window)
        item, twin = items[window]
        where = {"batch": places.batch, "conversation": places.conversation, "item": item, "twin": twin}
        golds.append(Gold(**where, turn=turn, question=key, accepted=accepted, tolerance=tolerance))
    return golds
