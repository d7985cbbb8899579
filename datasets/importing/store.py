"""Writes imported conversations, turns and labels, giving each conversation an id of its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _

from common.bulk import as_json, insert_rows
from datasets.formats.records import ConversationRecord
from datasets.hooks import Imported, store_labels
from datasets.importing.lookups import conversations_with
from datasets.importing.report import ReportLine, write_report
from datasets.models import Conversation, Dataset, NoteKind, Original, Review, Turn, Upload

_NUMBERED = ("", *(f"~{number}" for number in range(2, 10)))


def name_conversations(upload: Upload, masked: Imported) -> list[ReportLine]:
    """Sets `name` on each conversation, unsaved, and reports those whose own id was taken."""
    taken: set[str] = set()
    waiting = list(masked)
    for suffix in _NUMBERED:
        wanted = [record["id"] + suffix for _conversation, record in waiting]
        taken.update(conversations_with(upload.dataset, "name", wanted).values_list("name", flat=True))
        unlucky = []
        for (conversation, record), name in zip(waiting, wanted, strict=True):
            if name in taken:
                unlucky.append((conversation, record))
            else:
                conversation.name = name
                taken.add(name)
        if not (waiting := unlucky):
            break
    # Counting on would cost a query for each file that ever used the id.
    for conversation, record in waiting:
        conversation.name = f"{record['id']}~{conversation.fingerprint}"
    return _report(upload, masked)


def _report(upload: Upload, masked: Imported) -> list[ReportLine]:
    renamed = [
        (conversation, record["id"]) for conversation, record in masked if conversation.name != record["id"]
    ]
    message = _("A different conversation has the id “%(id)s”, so this one was given “%(new)s”.")
    lines: list[ReportLine] = [
        (conversation.line or 0, NoteKind.ALTERED, message % {"id": id, "new": conversation.name})
        for conversation, id in renamed
        if conversation.has_own_id
    ]
    # Nobody relies on an id that the file did not give, so one line serves for them all.
    numbered = [conversation for conversation, _id in renamed if not conversation.has_own_id]
    once = _(
        "Conversations without an id were numbered, with a suffix such as “~2” where the number was taken."
    )
    if numbered and not upload.notes.filter(message=once).exists():
        lines.append((numbered[0].line or 0, NoteKind.KEPT, once))
    return lines


_ON_ARRIVAL = (
    *("dataset_id", "upload_id", "has_own_id", "line", "fingerprint", "labels_fingerprint"),
    *("id_hash", "text_hash", "person_hash", "turn_count", "is_ready"),
)
_ONCE_MASKED = ("name", "meta", "personas", "contributor", "mask_count", "review", "least_confidence")
_TURN_COLUMNS = ("conversation_id", "index", "role", "speaker", "text", "masks", "alternatives", "meta")


def first_review(dataset: Dataset) -> str:
    return str(Review.NEEDED if dataset.requires_review else Review.OPTIONAL)


def stage_originals(upload: Upload, arrived: Imported) -> None:
    """For unsaved conversations. Even the id waits for masking, so the fingerprint stands in for it."""
    blanks = (
        (each.fingerprint, "{}", "[]", None, 0, str(Review.OPTIONAL), None) for each, _record in arrived
    )
    _insert(upload, [conversation for conversation, _record in arrived], blanks)
    rows = ((conversation.pk, as_json(record)) for conversation, record in arrived)
    insert_rows(Original, ("conversation_id", "record"), rows)


def store_new(upload: Upload, masked: Imported) -> None:
    """For unsaved conversations that need no more masking."""
    write_report(upload, name_conversations(upload, masked))
    _insert(upload, [each for each, _record in masked], (_once_masked(*pair) for pair in masked))
    _store_contents(upload, masked)


def store_masked(upload: Upload, masked: Imported) -> None:
    """For conversations that were staged."""
    write_report(upload, name_conversations(upload, masked))
    changes = ", ".join(f"{column} = %s" for column in _ONCE_MASKED)
    # `bulk_update` spends longer compiling its CASE expressions than masking takes.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Conversation._meta.db_table} SET {changes} WHERE id = %s",
            [(*_once_masked(conversation, record), conversation.pk) for conversation, record in masked],
        )
    _store_contents(upload, masked)


def _insert(upload: Upload, conversations: Sequence[Conversation], rest: Iterable[Sequence[Any]]) -> None:
    rows = (
        (*(getattr(conversation, column) for column in _ON_ARRIVAL), *more)
        for conversation, more in zip(conversations, rest, strict=True)
    )
    insert_rows(Conversation, (*_ON_ARRIVAL, *_ONCE_MASKED), rows)
    stored = conversations_with(upload.dataset, "fingerprint", [each.fingerprint for each in conversations])
    pks = dict(stored.values_list("fingerprint", "pk"))
    for conversation in conversations:
        conversation.pk = pks[conversation.fingerprint]


def _once_masked(conversation: Conversation, record: ConversationRecord) -> tuple[Any, ...]:
    versions = (part for turn in record["turns"] for part in (turn, *turn["alternatives"]))
    mask_count = sum(len(part.get("masks", ())) for part in versions)
    contributor = as_json(record["contributor"]) if "contributor" in record else None
    about = (as_json(record["meta"]), as_json(record["personas"]), contributor)
    return conversation.name, *about, mask_count, str(conversation.review), conversation.least_confidence


def _store_contents(upload: Upload, masked: Imported) -> None:
    insert_rows(Turn, _TURN_COLUMNS, _turn_rows(masked))
    remarks = store_labels(upload.dataset, masked)
    write_report(
        upload, [(conversation.line or 0, NoteKind.KEPT, remark) for conversation, remark in remarks]
    )


def _turn_rows(masked: Imported) -> Iterator[tuple[Any, ...]]:
    for conversation, record in masked:
        pk = conversation.pk
        for index, turn in enumerate(record["turns"]):
            masks, others, meta = turn.get("masks"), turn["alternatives"], turn["meta"]
            yield (
                *(pk, index, turn["role"], turn["speaker"], turn["text"]),
                as_json(masks) if masks else "[]",
                as_json([_without_empty_masks(other) for other in others]) if others else "[]",
                as_json(meta) if meta else "{}",
            )


def _without_empty_masks(alternative: Any) -> dict[str, Any]:
    return {key: value for key, value in alternative.items() if key != "masks" or value}
