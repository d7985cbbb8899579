"""From what a participant gave to an ordinary conversation, through the dataset's masking.

What they chose to hide is cut out before anything is stored, so no original holds it.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import orjson
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import STAFF
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.collections import Collection, CollectionMode, Contribution, Handover
from annotation.models.studies import Participation
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.studies.flow.recount import recount_chats
from common.refusal import Refusal
from datasets.formats.normalise import Normaliser
from datasets.formats.records import BadRecord, Candidate, Found
from datasets.formats.storable_text import clean
from datasets.importing.name_model import prepare_model
from datasets.importing.single import add_masked, mask_one
from datasets.lifecycle import lock_texts_of
from datasets.masking.conversation import move_evidence
from datasets.masking.spans import Rewrite, Span, merge_overlaps
from datasets.masking.tokens import KIND_OF_TOKEN, USER_CONTENT
from datasets.models import Conversation, Original, Upload
from jobs.kinds import JobKind
from jobs.models import UNFINISHED
from jobs.queue import start_job
from jobs.runner import Run

# By a turn's index: {"start", "end"} in code points of its text, and a "token" unless it is USER_CONTENT.
OwnMasks = Mapping[int, Sequence[Mapping[str, Any]]]


def cut_out(record: Any, own_masks: OwnMasks) -> None:
    """Changes the record. Masks that a turn already has, and answers that point into it, move with it."""
    for index, masks in own_masks.items():
        if not 0 <= index < len(record["turns"]):
            raise Refusal(_("A mask is on turn %(turn)d, which the conversation lacks.") % {"turn": index})
        turn = record["turns"][index]
        spans = merge_overlaps(_span(mask, turn["text"], index) for mask in [*masks, *turn.get("masks", ())])
        rewrite = Rewrite(turn["text"], spans)
        turn["text"] = rewrite.text
        turn["masks"] = [
            {"start": span.start, "end": span.end, "token": span.token} for span in rewrite.after
        ]
        for annotation in record["annotations"]:
            for answer in annotation["answers"]:
                if answer["turn"] == index:
                    answer["value"] = move_evidence(answer["value"], rewrite)


def _span(mask: Mapping[str, Any], text: str, index: int) -> Span:
    token = mask.get("token") or USER_CONTENT
    if token not in KIND_OF_TOKEN or not 0 <= mask["start"] < mask["end"] <= len(text):
        raise Refusal(_("A mask on turn %(turn)d does not fit its text.") % {"turn": index})
    return Span(mask["start"], mask["end"], KIND_OF_TOKEN[token], token)


@transaction.atomic
def store_collected(
    collection: Collection,
    record: Mapping[str, Any],
    participations: Iterable[Participation],
    *,
    own_masks: OwnMasks | None = None,
) -> Handover:
    """Takes charge of a Turnmark JSONL record, so the caller may delete its own copy in this transaction.

    The same `id` from the same participations is stored once, however often it comes. A lone participant
    becomes the `contributor`, by pseudonym, if the record names none. The job is the result's `job_id`.
    """
    givers = sorted(participations, key=lambda each: each.pk)
    checked = _checked(record)
    cut_out(checked, own_masks or {})
    identity = [[each.pk for each in givers], record.get("id") or checked]
    key = hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()
    if not record.get("id"):
        checked["id"] = f"{collection.way}-{givers[0].pk}"
    if len(givers) == 1:
        checked.setdefault("contributor", {}).setdefault("id", givers[0].enrolment.annotator.pseudonym)
    handover, is_new = collection.handovers.get_or_create(key=key, defaults={"record": checked})
    if is_new:
        handover.participations.set(givers)
        _start(handover, None)
    return handover


def _checked(record: Mapping[str, Any]) -> Any:
    try:
        cleaned, _alterations = clean(Candidate(line=0, position=1, data=deepcopy(dict(record))))
        return next(each.record for each in Normaliser().normalise(cleaned) if isinstance(each, Found))
    except BadRecord as fault:
        raise Refusal(_("The conversation cannot be stored: %(cause)s.") % {"cause": fault}) from None


def _start(handover: Handover, actor: User | None) -> None:
    batch = handover.collection.study.batch
    concurrency_key = f"collected-{batch.dataset_id}"
    handover.job = start_job(
        STORE_JOB.name,
        project=batch.project,
        actor=actor,
        concurrency_key=concurrency_key,
        handover=handover.pk,
    )
    handover.save(update_fields=["job"])


def waiting_in(collection: Collection) -> QuerySet[Handover]:
    return collection.handovers.filter(record__isnull=False).defer("record")


def failed_in(collection: Collection) -> QuerySet[Handover]:
    """Cancelled ones too."""
    return waiting_in(collection).exclude(job__state__in=UNFINISHED)


@transaction.atomic
def retry_storing(collection: Collection, *, actor: User | None) -> int:
    batch = collection.study.batch
    lock_batch(batch)
    failed = list(failed_in(collection).order_by("pk"))
    for handover in failed:
        _start(handover, actor)
    if failed:
        details = {"batch": batch.pk, "conversations": len(failed)}
        audit.record("collection.retried", project=batch.project, actor=actor, target=batch, **details)
    return len(failed)


def _store(run: Run) -> None:
    """Writes nothing before its last step, so a run that dies leaves nothing to clear away."""
    waiting = Handover.objects.filter(pk=run.params["handover"], record__isnull=False)
    handover = waiting.select_related("collection__study__batch__dataset").first()
    if handover is None:
        return
    batch = handover.collection.study.batch
    dataset = batch.dataset
    prepare_model(run, dataset.masking)
    masked = mask_one(dataset, handover.record, partial(run.report, 0, _("Masking")))
    with run.last_step():
        # A withdrawal takes this lock too, so it finds the conversation either waiting or stored.
        lock_batch(batch)
        lock_texts_of([dataset.pk])
        givers = list(handover.participations.all())
        if waiting.update(record=None) and not any(each.withdrawn_at for each in givers):
            conversation = add_masked(
                _upload_of(handover.collection, dataset.masking), handover.record, masked
            )
            if handover.collection.way == CollectionMode.DONATION:
                # Donors are told that nothing is kept but what they saw.
                Original.objects.filter(pk=conversation.pk).delete()
            Contribution.objects.bulk_create(
                Contribution(participation=each, conversation=conversation) for each in givers
            )
            recount_chats([conversation.pk])
            _count_in(conversation, name=batch.name)
        vacuum_on_commit()


def _upload_of(collection: Collection, masking: str) -> Upload:
    """All of a collection is one entry among its dataset's files."""
    collection.refresh_from_db(fields=["upload"])
    if collection.upload is None or collection.upload.masking != masking:
        collection.upload = collection.study.batch.dataset.uploads.create(masking=masking, is_read=True)
        collection.save(update_fields=["upload"])
    return collection.upload


def _count_in(conversation: Conversation, *, name: str) -> None:
    Upload.objects.filter(pk=conversation.upload_id or 0).update(
        name=name,
        conversation_count=F("conversation_count") + 1,
        turn_count=F("turn_count") + conversation.turn_count,
        mask_count=F("mask_count") + conversation.mask_count,
    )


STORE_JOB = JobKind("store-collected", _store, queue="bulk", watchers=STAFF)
