"""Mask again: today's detectors and settings add their masks to a dataset, as a reviewer would."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.access import MEMBERS
from accounts.models import User
from annotation.labelling.answers.masks import mask_words
from annotation.models.answers import Annotation, Resolution
from annotation.models.batches import Item
from annotation.privacy.review import services
from annotation.privacy.review.answers import AnswerUpdate
from annotation.privacy.review.conversation import ReviewedConversation, record_of
from common.refusal import Refusal
from datasets.concurrency_keys import MASK_AGAIN, import_concurrency_key
from datasets.importing.mask import take_out_secrets
from datasets.importing.name_model import prepare_model
from datasets.lifecycle import lock_dataset
from datasets.masking import mask_conversation
from datasets.masking.finder import Check
from datasets.masking.phrases import Phrases, token_for
from datasets.masking.pool import for_seconds, in_parallel
from datasets.models import Conversation, Dataset, MaskingMode
from datasets.passed_texts import replace_passed
from datasets.policy import policy_of
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run

_AT_ONCE = 50


@transaction.atomic
def start_remasking(dataset: Dataset, *, actor: User | None) -> Job:
    """Asking again while it runs gives the same job."""
    lock_dataset(dataset)
    if dataset.masking == MaskingMode.OFF:
        raise Refusal(_("Masking is off for this dataset. Import its files into a new one to mask them."))
    if running := remaskings_of(dataset).filter(state__in=UNFINISHED, cancel_requested=False).first():
        return running
    audit.record("dataset.mask_again_started", project=dataset.project, actor=actor, target=dataset)
    concurrency_key = import_concurrency_key(dataset.pk)
    return start_job(
        MASK_AGAIN, project=dataset.project, actor=actor, concurrency_key=concurrency_key, dataset=dataset.pk
    )


def remaskings_of(dataset: Dataset) -> QuerySet[Job]:
    return Job.objects.filter(
        project=dataset.project_id, kind=MASK_AGAIN, concurrency_key=import_concurrency_key(dataset.pk)
    )


def _remask(run: Run) -> None:
    dataset = _dataset(run)
    prepare_model(run, dataset.masking)
    conversations = Conversation.objects.ready().filter(dataset=dataset).select_related("dataset__project")
    conversations = conversations.order_by("pk")
    total, done = conversations.count(), conversations.filter(pk__lte=run.params.get("through", 0)).count()
    while waiting := list(conversations.filter(pk__gt=run.params.get("through", 0))[:_AT_ONCE]):
        report = partial(run.report, done / max(total, 1), _("Masking again"), timed=True)
        cases = (ReviewedConversation(conversation) for conversation in for_seconds(waiting))
        for found in list(in_parallel(_find, cases, mode=dataset.masking, waiting=report)):
            if not _apply(run, found):
                break
            done += 1
        run.give_way()
    with run.last_step():
        lock_dataset(dataset)
        Dataset.objects.filter(pk=dataset.pk).update(has_old_masks=False)
        earlier = dataset.uploads.filter(Q(job=None) | Q(job__lt=run.job.pk), conversation_count__gt=0)
        earlier.update(masking=dataset.masking, language_warning="")
        run.count(places=0, conversations=0)
        actor = run.job.created_by
        audit.record(
            "dataset.masked_again", project=dataset.project, actor=actor, target=dataset, **run.job.result
        )


def _dataset(run: Run) -> Dataset:
    if dataset := Dataset.objects.filter(pk=run.params["dataset"]).first():
        return dataset
    raise Refusal(_("The dataset has been deleted."))


@dataclass
class _Found:
    case: ReviewedConversation
    masked: Any


def _find(case: ReviewedConversation, check: Check) -> _Found:
    dataset = case.conversation.dataset
    names = [mask["was"] for text in case.texts for mask in text.masks if mask.get("kind") == "name"]
    masked = mask_conversation(
        record_of(case),
        mode=dataset.masking,
        secret=dataset.salt,
        policy=policy_of(dataset),
        keep_hidden=True,
        names_for_ids=names,
        check=check,
    )
    return _Found(case, masked)


def _apply(run: Run, found: _Found) -> bool:
    """False if the conversation changed or went while the model read it."""
    conversation, actor = found.case.conversation, run.job.created_by
    with run.step():
        case = services.lock_case(conversation)
        if case is None or case.version != found.case.version:
            return False
        action, before = services.Action(case, actor), case.snapshot()
        _add_masks(action, found.masked)
        _finish_listed_phrases(action)
        services.store(action, before)
        run.count(places=action.places, conversations=int(action.places > 0))
    # Afterwards, so that the answers lose the names which the conversation has just lost.
    masked = mask_words(
        _written_about(case), conversation.dataset, conversation.pk, mode=conversation.dataset.masking
    )
    with run.step():
        if any(old != new for old, new in masked.items()) and (case := services.lock_case(conversation)):
            later = services.Action(case, actor, written=lambda text: masked.get(text, text))
            # Where no scheme says what an answer is, one plain word is taken for a choice.
            later.unknown = lambda text: masked.get(text, text) if " " in text or not text.isascii() else text
            services.store(later, case.snapshot())
            run.count(places=later.places, conversations=int(later.places > 0 and not action.places))
        run.remember(through=conversation.pk)
    return True


def _add_masks(action: services.Action, masked: Any) -> None:
    case, secrets = action.case, take_out_secrets(masked)
    parts = [part for turn in masked["turns"] for part in (turn, *turn["alternatives"])]
    for text, part in zip(case.texts, parts, strict=True):
        # From the start, so that each mask comes to lie where the masked copy has it.
        for mask, was in zip(part["masks"], secrets.hidden.get(text.key, []), strict=True):
            if was != mask["token"]:
                how = {key: mask[key] for key in ("kind", "origin", "confidence")}
                text.cover(mask["start"], mask["start"] + len(was), mask["token"], case.entity_number, **how)
                action.places += 1
    fields = case.fields | {
        "name": masked["id"],
        "meta": masked["meta"],
        "personas": masked["personas"],
        "contributor": case.fields["contributor"] and masked["contributor"],
        "speakers": [turn["speaker"] for turn in masked["turns"]],
        "replies": [[part["meta"] for part in (turn, *turn["alternatives"])] for turn in masked["turns"]],
    }
    action.places += _differences(case.fields, fields)
    case.fields = fields
    replace_passed(case.conversation.pk, secrets.passed)
    confidences = [
        each for each in (secrets.least_confidence, case.conversation.least_confidence) if each is not None
    ]
    Conversation.objects.filter(pk=case.conversation.pk).update(
        least_confidence=min(confidences, default=None)
    )


def _finish_listed_phrases(action: services.Action) -> None:
    """Detectors do not see across a mask, and so miss a phrase that is already partly masked."""
    listed = Phrases(action.case.conversation.dataset.always_mask)
    hidden = [mask["was"] for text in action.case.texts for mask in text.masks]
    everything = json.dumps([record_of(action.case), hidden], ensure_ascii=False)
    for phrase in listed.half_in(everything) if listed else ():
        services.mask_words(action, phrase, token_for(phrase))


def _differences(old: Any, new: Any) -> int:
    if isinstance(old, dict) and isinstance(new, dict):
        return sum(_differences(item, new[key]) if key in new else 1 for key, item in old.items())
    return sum(map(_differences, old, new)) if isinstance(old, list) else int(old != new)


def _written_about(case: ReviewedConversation) -> list[str]:
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    if any(
        rows.objects.filter(conversation=case.conversation).exists()
        for rows in (Item, Annotation, Resolution)
    ):
        AnswerUpdate(case, [], written=note).finds_text()
    return texts


REMASK_JOB = JobKind(MASK_AGAIN, _remask, "bulk", watchers=MEMBERS, title=gettext_lazy("Mask again"))
