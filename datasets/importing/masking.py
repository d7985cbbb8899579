"""The second half of an import: each Original is masked, and only then written where pages will read it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import orjson
from django.db import connection

from datasets.bulk import as_json, insert_rows
from datasets.formats.records import ConversationRecord
from datasets.importing.lookups import indexed_step
from datasets.importing.naming import name_conversations
from datasets.importing.report import write_report
from datasets.label_store import Imported, store_labels
from datasets.lifecycle import conversation_chunks
from datasets.masking import mask_conversation
from datasets.models import Conversation, NoteKind, Original, Turn, Upload
from datasets.records import json_text
from jobs.runner import Run

_TURN_COLUMNS = ("conversation_id", "index", "role", "speaker", "text", "masks", "alternatives", "meta")


def mask_upload(upload: Upload, run: Run, on_progress: Callable[[float], None]) -> None:
    dataset = upload.dataset
    total = upload.conversations.count()
    done = upload.conversations.filter(pk__lte=upload.masked_through).count()
    for chunk in conversation_chunks(upload.conversations.filter(pk__gt=upload.masked_through)):
        with indexed_step(run):
            staged = _load(chunk)
        masked, unchanged = [], []
        # Outside any transaction: this is the slow part.
        for conversation, original in staged:
            on_progress(done / total)
            record = mask_conversation(original, mode=dataset.masking, secret=dataset.salt)
            masked.append((conversation, record))
            if _without_masks(record) == _without_masks(original):
                unchanged.append(conversation.pk)
            done += 1
        with indexed_step(run):
            _store(upload, masked)
            Original.objects.filter(pk__in=unchanged).delete()
            Upload.objects.filter(pk=upload.pk).update(masked_through=chunk[-1])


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


def _store(upload: Upload, masked: Imported) -> None:
    write_report(upload, name_conversations(upload, masked))
    _fill_in_conversations(masked)
    insert_rows(Turn, _TURN_COLUMNS, _turn_rows(masked))
    remarks = store_labels(upload.dataset, masked)
    write_report(
        upload, [(conversation.line or 0, NoteKind.KEPT, remark) for conversation, remark in remarks]
    )


def _fill_in_conversations(masked: Imported) -> None:
    rows = []
    for conversation, record in masked:
        versions = (part for turn in record["turns"] for part in (turn, *turn["alternatives"]))
        mask_count = sum(len(part.get("masks", ())) for part in versions)
        contributor = as_json(record["contributor"]) if "contributor" in record else None
        meta, personas = as_json(record["meta"]), as_json(record["personas"])
        rows.append((conversation.name, meta, personas, contributor, mask_count, conversation.pk))
    # `bulk_update` spends longer compiling its CASE expressions than masking takes.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Conversation._meta.db_table}"
            " SET name = %s, meta = %s, personas = %s, contributor = %s, mask_count = %s WHERE id = %s",
            rows,
        )


def _turn_rows(masked: Imported) -> Iterator[tuple[Any, ...]]:
    for conversation, record in masked:
        for index, turn in enumerate(record["turns"]):
            alternatives = [
                {key: value for key, value in other.items() if key != "masks" or value}
                for other in turn["alternatives"]
            ]
            around = (turn.get("masks", []), alternatives, turn["meta"])
            yield conversation.pk, index, turn["role"], turn["speaker"], turn["text"], *map(as_json, around)
