"""What a batch trains on, and the lead's ways to change it."""

import random
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.assignments.task import AnnotationTask
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch
from annotation.models.quality import Gold, GoldQuerySet
from annotation.models.training import OwnTraining, TrainingSource
from annotation.quality.gold.services import retire_gold
from annotation.schemes.catalogue import parse_source, scheme_of
from annotation.schemes.engine.yaml_syntax import decode
from annotation.studies.training.builtin import origin_of, shipped_file, shipped_set
from annotation.studies.training.exercises import Exercise, Known, TrainingSet
from annotation.studies.training.parser import STEPS, Faults, read_training
from common.refusal import Refusal
from datasets.content_warnings import warning_of
from datasets.models import withheld

MOST_FAULTS = 100


class FileRefused(Refusal):
    def __init__(self, faults: Faults) -> None:
        self.faults = faults[:MOST_FAULTS]
        self.lines = [_("Line %(line)d: %(fault)s") % {"line": n, "fault": words} for n, words in self.faults]
        super().__init__(" ".join(self.lines[:5]))


def source_of(batch: Batch) -> TrainingSource:
    own = OwnTraining.objects.filter(batch=batch).values_list("source", flat=True).first()
    return TrainingSource(own or TrainingSource.SHIPPED)


def own_set_of(batch: Batch) -> tuple[Any, ...] | None:
    """What is stored, to tell one set from another."""
    return OwnTraining.objects.filter(batch=batch).values_list("source", "file", "golds").first()


def training_of(batch: Batch) -> TrainingSet:
    own = OwnTraining.objects.filter(batch=batch).first()
    found = shipped = shipped_set(batch.scheme.source)
    if own and own.source == TrainingSource.FILE:
        found = _uploaded_set(own.file, batch.scheme.source)
    elif own:
        practice, qualification = (_gold_exercises(batch, step, own.golds[step]) for step in STEPS)
        found = TrainingSet("", practice, qualification)
    found = replace(found, instructions=found.instructions or shipped.instructions)
    return found.under(scheme_of(batch.scheme), batch.options)


def file_of(batch: Batch) -> str:
    """To edit and upload again. It never holds a dataset's text."""
    if own := OwnTraining.objects.filter(batch=batch, source=TrainingSource.FILE).first():
        return own.file
    origin = origin_of(scheme_of(batch.scheme))
    return shipped_file(origin.key if origin else "crd")


@lru_cache(maxsize=16)
def _uploaded_set(file: str, source: str) -> TrainingSet:
    return read_training(file, parse_source(source))[0]


def _showable(batch: Batch) -> GoldQuerySet:
    golds = Gold.objects.filter(batch=batch, item__is_erased=False).exclude(withheld("conversation__"))
    return golds.select_related("item__conversation").order_by("item__position", "turn", "pk")


def _gold_exercises(batch: Batch, step: str, ids: list[int]) -> list[Exercise]:
    golds = _showable(batch).filter(pk__in=ids)
    by_item = defaultdict(list)
    for gold in golds if step == "practice" else golds.in_use():
        by_item[gold.item].append(gold)
    return [
        Exercise(
            f"gold{item.pk}",
            AnnotationTask(batch, item, Assignment(locked_turns=item.conversation.turn_count))
            .with_pending_masks()
            .turns,
            [Known(g.turn, g.question, g.accepted, g.explanation, g.tolerance) for g in its_golds],
            item.conversation.personas,
        )
        for item, its_golds in by_item.items()
    ]


def gold_supply(batch: Batch) -> dict[int, list[Gold]]:
    """By conversation. Training cannot be skipped, so none with a content warning of its own."""
    own = OwnTraining.objects.filter(batch=batch, source=TrainingSource.GOLD).first()
    practised = set(own.golds["practice"]) if own else set()
    supply = defaultdict(list)
    for gold in _showable(batch):
        if (not gold.retired_at or gold.pk in practised) and not warning_of(gold.item.conversation.meta):
            supply[gold.conversation_id].append(gold)
    return dict(supply)


@transaction.atomic
def train_on_gold(batch: Batch, *, practice: int, qualification: int, actor: User | None) -> None:
    """Counts are of conversations. Practice gives its answers away, so its golds are retired."""
    lock_batch(batch)
    supply = list(gold_supply(batch).values())
    if not practice + qualification:
        raise Refusal(_("Take at least one conversation."))
    if practice + qualification > len(supply):
        words = _("That takes %(wanted)d conversations with gold, and the batch has %(has)d to use.")
        raise Refusal(words % {"wanted": practice + qualification, "has": len(supply)})
    random.Random(batch.seed).shuffle(supply)
    # Practice takes those already given away, then those with reasons to show.
    supply.sort(key=lambda golds: (not golds[0].retired_at, not all(gold.explanation for gold in golds)))
    unseen = [golds for golds in supply[practice:] if not any(gold.retired_at for gold in golds)]
    if qualification > len(unseen):
        words = _("Only %d of the conversations can test workers, since the others were used for practice.")
        raise Refusal(words % len(unseen))
    drawn = {"practice": supply[:practice], "qualification": unseen[:qualification]}
    for golds in drawn["practice"]:
        for gold in golds:
            retire_gold(gold, actor=actor)
    ids = {step: [gold.pk for golds in each for gold in golds] for step, each in drawn.items()}
    _store(batch, actor, source=TrainingSource.GOLD, golds=ids, file="")


@transaction.atomic
def train_on_file(batch: Batch, file: bytes | str, *, actor: User | None) -> None:
    if faults := read_training(file, scheme_of(batch.scheme))[1]:
        raise FileRefused(faults)
    lock_batch(batch)
    _store(batch, actor, source=TrainingSource.FILE, golds={}, file=decode(file))


@transaction.atomic
def train_on_shipped(batch: Batch, *, actor: User | None) -> None:
    if OwnTraining.objects.filter(batch=batch).delete()[0]:
        _record(batch, actor, TrainingSource.SHIPPED)


def _store(batch: Batch, actor: User | None, **fields: Any) -> None:
    OwnTraining.objects.update_or_create(batch=batch, defaults=fields)
    _record(batch, actor, fields["source"])


def _record(batch: Batch, actor: User | None, source: str) -> None:
    audit.record(
        "training.changed", project=batch.project, actor=actor, target=batch, batch=batch.pk, source=source
    )
