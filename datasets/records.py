"""Stored conversations as masked records, in the shape of Turnmark JSONL."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import OuterRef, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Cast, Length

from common.bulk import among, plain_rows
from datasets.chunks import CHUNK_CONVERSATIONS, in_chunks
from datasets.formats.records import ConversationRecord, TurnRecord
from datasets.models import Conversation, Turn


def json_text(field: str) -> Cast:
    """A JSON column left as text: orjson parses it several times faster than Django would."""
    return Cast(field, TextField())


def record_size(record: ConversationRecord) -> int:
    return len(orjson.dumps(record))


class _TextSize(Length):
    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # It is known without unpacking the text.
        return self.as_sql(compiler, connection, function="OCTET_LENGTH", **extra)


def _turns_size() -> Subquery:
    size = _TextSize("text") + _TextSize(json_text("alternatives")) + _TextSize(json_text("meta"))
    turns = Turn.objects.filter(conversation=OuterRef("pk")).values("conversation")
    return Subquery(turns.annotate(size=Sum(size)).values("size"))


def load_records(
    conversations: QuerySet[Conversation], *, unready: bool = False
) -> Iterator[tuple[int, ConversationRecord]]:
    """Each ready conversation's pk and record, in pk order, a chunk in memory at a time. No annotations."""
    rows = (
        (conversations if unready else conversations.filter(is_ready=True))
        .order_by("pk")
        .values_list(
            "pk", "turn_count", _turns_size(), "name", *map(json_text, ("meta", "personas", "contributor"))
        )
    )
    last = 0
    while page := list(rows.filter(pk__gt=last)[:CHUNK_CONVERSATIONS]):
        for chunk in in_chunks(page, turns=lambda row: row[1], size=lambda row: row[2] or 0):
            yield from _with_turns(chunk).items()
        if len(page) < CHUNK_CONVERSATIONS:
            return
        last = page[-1][0]


def _with_turns(rows: list[Any]) -> dict[int, ConversationRecord]:
    records: dict[int, ConversationRecord] = {}
    for pk, _turn_count, _size, name, meta, personas, contributor in rows:
        records[pk] = {
            "id": name,
            "meta": orjson.loads(meta),
            "personas": orjson.loads(personas),
            "turns": [],
            "annotations": [],
        }
        if contributor not in (None, "null"):
            records[pk]["contributor"] = orjson.loads(contributor)
    turns = (
        Turn.objects.filter(among("conversation", records))
        .order_by("conversation", "index")
        .values_list(
            "conversation", "role", "text", "speaker", *map(json_text, ("alternatives", "meta", "masks"))
        )
    )
    for pk, role, text, speaker, alternatives, meta, masks in plain_rows(turns):
        turn: TurnRecord = {
            "role": role,
            "text": text,
            "speaker": speaker,
            "alternatives": [] if alternatives == "[]" else orjson.loads(alternatives),
            "meta": {} if meta == "{}" else orjson.loads(meta),
        }
        if masks != "[]":
            turn["masks"] = orjson.loads(masks)
        records[pk]["turns"].append(turn)
    return records
