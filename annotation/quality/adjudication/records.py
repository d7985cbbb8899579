"""A reviewer's answer and note, kept as the labels of an expert's Annotation that is never current.

Nothing counts or exports such a row, but erasure, later masks and their undoing reach it like any answer.
"""

import hmac
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from annotation.labelling.answers.free_text import change_value
from annotation.labelling.answers.masks import mask_words, waiting_words
from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.models.batches import Batch
from annotation.models.quality import Dispute, Written
from annotation.schemes.engine import Question
from common.bulk import as_json
from datasets.formats.storable_text import storable
from datasets.models import MaskingMode

# No question can have this key.
NOTE = "(note)"
MAX_NOTE = 2000


@dataclass(frozen=True)
class Record:
    value: Any
    note: str


def digest(batch: Batch, *parts: Any) -> str:
    """Keyed, so that nobody can try pseudonyms or words against it."""
    return hmac.digest(batch.dataset.salt.encode(), ascii(parts).encode(), "sha256").hex()[:32]


def texts_of(question: Question | None, value: Any) -> list[str]:
    found: list[str] = []
    change_value(question, value, found.append)
    return found


def mask_now(dispute: Dispute, texts: list[str]) -> dict[str, str]:
    """All but the name model, which never runs in a web process."""
    dataset = dispute.batch.dataset
    mode = MaskingMode.OFF if dataset.masking == MaskingMode.OFF else MaskingMode.PATTERNS
    return mask_words(texts, dataset, dispute.conversation_id, mode=mode)


def write_record(dispute: Dispute, question: Question, *, note: str, value: Any = None) -> dict[str, Any]:
    """Gives the columns of a `Written` row."""
    batch, note = dispute.batch, storable(note).strip()
    masked = mask_now(dispute, [text for text in [note, *texts_of(question, value)] if text])
    record = Annotation.objects.create(
        conversation_id=dispute.conversation_id,
        batch=batch,
        scheme=batch.scheme.key,
        scheme_version=batch.scheme.version,
        annotator="reviewer",
        source=AnnotationSource.EXPERT,
        is_current=False,
    )
    values = {question.key: change_value(question, value, masked.get), NOTE: masked.get(note)}
    Label.objects.bulk_create(
        Label(annotation=record, turn=dispute.turn, question=key, value=as_json(each))
        for key, each in values.items()
        if each is not None
    )
    return {"record": record, "awaits_masking": bool(masked) and batch.dataset.masking == MaskingMode.FULL}


def read_records(rows: Iterable[Written], questions: dict[str, Question]) -> dict[int, Record]:
    """By each row's pk. Words that the name model has yet to see are held back."""
    by_record = {row.record_id: row for row in rows}
    found: dict[int, dict[bool, Any]] = defaultdict(dict)
    labels = Label.objects.filter(annotation__in=list(by_record))
    for record, key, text in labels.values_list("annotation", "question", "value"):
        value = orjson.loads(text)
        if by_record[record].awaits_masking:
            value = waiting_words() if key == NOTE else held_back(questions.get(key), value)
        found[record][key == NOTE] = value
    return {row.pk: Record(found[pk].get(False), found[pk].get(True, "")) for pk, row in by_record.items()}


def held_back(question: Question | None, value: Any) -> Any:
    return change_value(question, value, lambda text: waiting_words())
