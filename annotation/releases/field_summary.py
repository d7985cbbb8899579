"""What a lead is shown before choosing: the opt-in fields that the data has, and whom they tell apart."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.db.models import Min
from django.utils.text import Truncator

from annotation.exports.annotations import ratings_of
from annotation.exports.contents import Contents
from annotation.exports.resolutions import imported_resolutions
from annotation.models.batches import Batch
from annotation.releases.details import MOST_FIELDS
from annotation.releases.fields import GROUPS, IDS, TEXTS, AllowList
from annotation.releases.generalisation import Selection, Uniqueness
from annotation.releases.ids import chunks_of, pks_in
from common.bulk import among
from datasets.models import Conversation, Dataset
from datasets.records import load_records
from datasets.stored_counts import synchronous_conversations

MOST_SAMPLES = 3
SAMPLE_LENGTH = 80


@dataclass
class FoundField:
    name: str
    # How many of those that were read have it.
    conversations: int = 0
    samples: list[str] = field(default_factory=list)

    @property
    def group(self) -> str:
        if self.name in IDS or self.name in TEXTS:
            return "ids" if self.name in IDS else "texts"
        return next(prefix for prefix in GROUPS if self.name.startswith(prefix))

    @property
    def description(self) -> str:
        return str((IDS | TEXTS).get(self.name) or GROUPS[self.group])


@dataclass(frozen=True)
class Survey:
    conversations: int
    conversations_read: int
    fields: list[FoundField]
    # Whether the data can have no field but these.
    is_complete: bool


def survey_fields(subject: Batch | Dataset) -> Survey:
    """Of many conversations, it reads an even spread and the first of each file."""
    contents = Contents(subject)
    every = pks = pks_in(contents.held)
    if len(every) > synchronous_conversations():
        firsts = contents.dataset.conversations.released().values("upload").annotate(first=Min("pk"))
        spread = every[:: len(every) // synchronous_conversations() + 1]
        pks = sorted({*spread, *{row["first"] for row in firsts}.intersection(every)})
    found: dict[str, FoundField] = {}
    in_this_one: set[str] = set()

    def note(name: str, value: Any, person: str) -> Any:
        known = found.get(name) or found.setdefault(name, FoundField(name))
        known.conversations += name not in in_this_one
        in_this_one.add(name)
        if len(known.samples) < MOST_SAMPLES and (sample := _sample(value)) not in ("", *known.samples):
            known.samples.append(sample)
        # As if chosen, since an edited prompt has fields of its own.
        return value

    allowed = AllowList(contents.dataset)
    for pk, record in _records(subject, contents, pks):
        in_this_one.clear()
        allowed.apply(pk, record, note)
    commonest = sorted(found.values(), key=lambda each: -each.conversations)[:MOST_FIELDS]
    order = ["ids", "texts", *GROUPS]
    fields = sorted(commonest, key=lambda each: (order.index(each.group), each.name))
    return Survey(len(every), len(pks), fields, len(pks) == len(every) and len(fields) == len(found))


def count_people(
    subject: Batch | Dataset, fields: Sequence[str], coarsen: Sequence[str]
) -> Uniqueness | None:
    """Over every conversation, since more people look unique in a sample than are."""
    contents = Contents(subject)
    records = _records(
        subject,
        contents,
        pks_in(contents.held),
        with_turns=any(name.startswith(("turns.", "alternatives.")) for name in fields),
        with_labels=any(name.startswith(("person.", "answers.", "contributor.id")) for name in fields),
    )
    return Selection(fields, coarsen).count_people(AllowList(contents.dataset), records)


def _records(
    subject: Batch | Dataset,
    contents: Contents,
    pks: Sequence[int],
    *,
    with_turns: bool = True,
    with_labels: bool = True,
) -> Iterator[tuple[int, Any]]:
    """As a build would find them, but with nothing written, and so without the consensus."""
    batch_id = subject.pk if isinstance(subject, Batch) else None
    for chunk in chunks_of(pks):
        rows = Conversation.objects.filter(among("pk", chunk))
        records: dict[int, Any] = dict(load_records(rows)) if with_turns else _without_turns(rows)
        if with_labels:
            for rating in ratings_of(list(records), batch_id, contents.options):
                if not rating.awaits_masking:
                    annotation = orjson.loads(orjson.dumps(rating.record))
                    records[rating.conversation]["annotations"].append(annotation)
            for pk, resolution in () if batch_id else imported_resolutions(list(records)):
                records[pk].setdefault("resolutions", []).append(resolution)
        yield from records.items()


def _without_turns(conversations: Any) -> dict[int, Any]:
    rows = conversations.ready().values_list("pk", "name", "meta", "contributor")
    return {
        pk: {"id": name, "meta": meta, "contributor": person, "personas": [], "turns": [], "annotations": []}
        for pk, name, meta, person in rows
    }


def _sample(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return Truncator(" ".join(text[: 4 * SAMPLE_LENGTH].split())).chars(SAMPLE_LENGTH)
