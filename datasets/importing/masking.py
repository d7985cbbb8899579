"""The second half of an import: each Original is masked, and only then written where pages will read it."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import orjson
from django.db import connection
from django.db.models import Q, Sum

from datasets.bulk import as_json
from datasets.chunks import in_chunks
from datasets.formats.records import ConversationRecord
from datasets.importing.lookups import indexed_step
from datasets.importing.storing import first_review, store_masked
from datasets.label_store import Imported
from datasets.lifecycle import conversation_chunks
from datasets.masking import mask_conversation, mask_conversations
from datasets.masking.languages import uncovered
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Conversation, Dataset, MaskingMode, Original, Upload
from datasets.policy import policy_of
from datasets.records import json_text
from jobs.runner import Run

# A few seconds of the model's work, so that progress moves and a cancel is heard.
_TURNS_AT_ONCE = 250
_LANGUAGE_SAMPLE = 300

Hidden = dict[str, list[str]]


def mask_upload(upload: Upload, run: Run, on_progress: Callable[[float], None]) -> None:
    dataset, policy = upload.dataset, policy_of(upload.dataset)
    sizes = upload.conversations.aggregate(
        total=Sum("turn_count", default=0),
        done=Sum("turn_count", filter=Q(pk__lte=upload.masked_through), default=0),
    )
    done = sizes["done"]
    for chunk in conversation_chunks(upload.conversations.filter(pk__gt=upload.masked_through)):
        with indexed_step(run):
            staged = _load(chunk)
        _check_language(upload, staged)
        masked, kept = [], {}
        # Outside any transaction: this is the slow part.
        for part in in_chunks(staged, turns=lambda pair: pair[0].turn_count, most_turns=_TURNS_AT_ONCE):
            on_progress(done / (sizes["total"] or 1))
            originals = [original for _conversation, original in part]
            records = mask_conversations(
                originals, mode=upload.masking, secret=dataset.salt, policy=policy, keep_hidden=True
            )
            for (conversation, original), record in zip(part, records, strict=True):
                conversation.review = first_review(dataset)
                conversation.least_confidence, hidden = take_out_secrets(record)
                masked.append((conversation, record))
                if is_kept(dataset, original, record):
                    kept[conversation.pk] = hidden
                done += conversation.turn_count
        with indexed_step(run):
            store_masked(upload, masked)
            _keep_originals(chunk, kept)
            Upload.objects.filter(pk=upload.pk).update(
                masked_through=chunk[-1], language_warning=upload.language_warning
            )


def with_given_masks(conversation: Conversation, record: Any) -> ConversationRecord:
    """All that masking does when it is off: each token in the text becomes a mask."""
    versions = (part for turn in record["turns"] for part in (turn, *turn["alternatives"]))
    if any(part.get("masks") or ANY_TOKEN.search(part["text"]) for part in versions):
        record = mask_conversation(record, mode=MaskingMode.OFF, keep_hidden=True)
        conversation.least_confidence, _hidden = take_out_secrets(record)
    return cast(ConversationRecord, record)


def is_kept(dataset: Dataset, original: ConversationRecord, masked: ConversationRecord) -> bool:
    # A review needs the originals, whatever becomes of them afterwards.
    keeps_originals = dataset.keep_originals_days != 0 or dataset.requires_review
    return keeps_originals and _without_masks(masked) != _without_masks(original)


def _check_language(upload: Upload, staged: Imported) -> None:
    if upload.masking == MaskingMode.FULL and not upload.language_warning:
        texts = [turn["text"] for _conversation, record in staged for turn in record["turns"]]
        # An odd step, or the sample would hold one side of each conversation only.
        upload.language_warning = uncovered(texts[:: len(texts) // _LANGUAGE_SAMPLE | 1]) or ""


def take_out_secrets(record: Any) -> tuple[float | None, Hidden]:
    """Removes what masking added for the review: its least confidence, and the text under each mask."""
    hidden: Hidden = {}
    for index, turn in enumerate(record["turns"]):
        for version, part in enumerate((turn, *turn["alternatives"])):
            if masks := part.get("masks"):
                hidden[f"{index}.{version}"] = [mask.pop("was", mask["token"]) for mask in masks]
    return record.pop("least_confidence", None), hidden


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
