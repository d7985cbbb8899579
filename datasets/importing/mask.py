"""The second half of an import: each Original is masked, and only then written where pages will read it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import orjson
from django.db import connection
from django.db.models import Q, Sum
from django.db.models.functions import Length

from common.bulk import as_json
from datasets.chunks import in_chunks
from datasets.formats.records import ConversationRecord
from datasets.importing.lookups import indexed_step
from datasets.importing.store import first_review, store_masked
from datasets.lifecycle import conversation_chunks, lock_texts_of
from datasets.masking import mask_conversation
from datasets.masking.finder import Check
from datasets.masking.pool import for_seconds, in_parallel
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Conversation, Dataset, MaskingMode, Original, Upload
from datasets.passed_texts import store_passed
from datasets.policy import policy_of
from datasets.records import json_text
from jobs.runner import Run

Hidden = dict[str, list[str]]


class Secrets(NamedTuple):
    """What masking adds to a record for review and for releases."""

    least_confidence: float | None
    # By "turn.version", the text under each of its masks.
    hidden: Hidden
    passed: set[str]


def mask_upload(upload: Upload, run: Run, on_progress: Callable[[float], None]) -> None:
    sizes = upload.conversations.aggregate(
        total=Sum("turn_count", default=0),
        done=Sum("turn_count", filter=Q(pk__lte=upload.masked_through), default=0),
    )
    done = sizes["done"]
    for chunk in _chunks_left(upload):
        with indexed_step(run):
            staged = _load(chunk)
        while staged:
            count = _mask_some(upload, staged, run, partial(on_progress, done / (sizes["total"] or 1)))
            done += sum(conversation.turn_count for conversation, _original in staged[:count])
            del staged[:count]
            run.give_way()


def _chunks_left(upload: Upload) -> Iterator[list[int]]:
    for pks in conversation_chunks(upload.conversations.filter(pk__gt=upload.masked_through)):
        sizes = Original.objects.filter(pk__in=pks).values_list("pk", Length(json_text("record")))
        yield from in_chunks(pks, turns=lambda pk: 0, size=dict(sizes).__getitem__)


def _mask_some(
    upload: Upload, staged: list[tuple[Conversation, ConversationRecord]], run: Run, waiting: Check
) -> int:
    """Masks and stores the first few, and gives their number. It is 0 if the settings changed meanwhile."""
    dataset, policy = upload.dataset, policy_of(upload.dataset)

    def mask(original: ConversationRecord, check: Check) -> ConversationRecord:
        return mask_conversation(
            original, mode=upload.masking, secret=dataset.salt, policy=policy, keep_hidden=True, check=check
        )

    # The threads end before the transaction begins. Taking turns with them, it would hold its lock for long.
    originals = for_seconds(original for _conversation, original in staged)
    records = list(in_parallel(mask, originals, mode=upload.masking, waiting=waiting))
    with indexed_step(run):
        lock_texts_of([dataset.pk])
        dataset.refresh_from_db()
        if policy_of(dataset) != policy:
            return 0
        masked, kept, passed = [], {}, {}
        for (conversation, original), record in zip(staged, records, strict=False):
            conversation.review = first_review(dataset)
            conversation.least_confidence, hidden, passed[conversation.pk] = take_out_secrets(record)
            masked.append((conversation, record))
            if is_kept(dataset, original, record):
                kept[conversation.pk] = hidden
        store_masked(upload, masked)
        _keep_originals(list(passed), kept)
        store_passed(passed)
        Upload.objects.filter(pk=upload.pk).update(masked_through=max(passed))
    return len(records)


def with_given_masks(conversation: Conversation, record: Any) -> ConversationRecord:
    """All that masking does when it is off: each token in the text becomes a mask."""
    parts = (part for turn in record["turns"] for part in (turn, *turn["alternatives"]))
    # Every token has a bracket, which is found many times faster than the pattern.
    if any(each.get("masks") or ("[" in each["text"] and ANY_TOKEN.search(each["text"])) for each in parts):
        record = mask_conversation(record, mode=MaskingMode.OFF, keep_hidden=True)
        conversation.least_confidence = take_out_secrets(record).least_confidence
    return cast(ConversationRecord, record)


def is_kept(dataset: Dataset, original: ConversationRecord, masked: ConversationRecord) -> bool:
    # A review needs the originals, whatever becomes of them afterwards.
    keeps_originals = dataset.keep_originals_days != 0 or dataset.requires_review
    return keeps_originals and _without_masks(masked) != _without_masks(original)


def take_out_secrets(record: Any) -> Secrets:
    hidden: Hidden = {}
    for index, turn in enumerate(record["turns"]):
        for version, part in enumerate((turn, *turn["alternatives"])):
            if masks := part.get("masks"):
                hidden[f"{index}.{version}"] = [mask.pop("was", mask["token"]) for mask in masks]
    return Secrets(record.pop("least_confidence", None), hidden, record.pop("passed", set()))


def _keep_originals(pks: list[int], kept: dict[int, Hidden]) -> None:
    Original.objects.filter(pk__in=[pk for pk in pks if pk not in kept]).delete()
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Original._meta.db_table} SET hidden = %s WHERE conversation_id = %s",
            [(as_json(hidden), pk) for pk, hidden in kept.items()],
        )


def _load(pks: list[int]) -> list[tuple[Conversation, ConversationRecord]]:
    originals = dict(Original.objects.filter(pk__in=pks).values_list("pk", json_text("record")))
    conversations = Conversation.objects.filter(pk__in=pks).order_by("pk")
    return [(conversation, orjson.loads(originals[conversation.pk])) for conversation in conversations]


def _without_masks(record: Mapping[str, Any]) -> dict[str, Any]:
    turns = [
        turn | {"masks": None, "alternatives": [other | {"masks": None} for other in turn["alternatives"]]}
        for turn in record["turns"]
    ]
    return {**record, "turns": turns}
