"""What an erasure does to the always-mask and never-mask lists, whose entries are often the person's name."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from datasets.erased_phrases import hash_phrase
from datasets.masking.phrases import Phrases, pattern_of
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Conversation, Dataset, MaskingMode, Original, Turn
from datasets.records import load_records

_A_STEP = 500


@dataclass
class ListChange:
    dataset: Dataset
    # Entries of the always-mask list, to be hashed.
    hidden: set[str]
    # Entries of the never-mask list that no other conversation needs.
    removed: set[str]


def list_changes(project_id: int, ids: Sequence[int], names: Iterable[str] = ()) -> list[ListChange]:
    """For erasing these conversations, and the person who goes by `names`."""
    listing = [
        each for each in Dataset.objects.filter(project=project_id) if each.always_mask or each.never_mask
    ]
    if not listing:
        return []
    listed = Phrases(entry for each in listing for entry in (*each.always_mask, *each.never_mask))
    found: set[str] = set()
    # The datasets where masks hide something that can no longer be looked up.
    unknown: set[int] = set()

    def search(value: Any) -> str:
        text = "\n|\n".join(_strings(value))
        found.update(text[start:end] for start, end in listed.places(text))
        return text

    search(list(names))
    for start in range(0, len(ids), _A_STEP):
        chosen = Conversation.objects.filter(pk__in=ids[start : start + _A_STEP])
        owners = dict(chosen.values_list("pk", "dataset"))
        originals = Original.objects.filter(pk__in=list(owners))
        for original in originals.values_list("record", "hidden").iterator(50):
            search(original)
        kept = set(originals.values_list("pk", flat=True))
        for pk, record in load_records(chosen):
            if ANY_TOKEN.search(search(record)) and pk not in kept:
                unknown.add(owners[pk])

    erased = "\n|\n".join(found)
    masked = (each for each in listing if each.pk in unknown and each.masking != MaskingMode.OFF)
    suspects = {entry.casefold() for each in masked for entry in each.always_mask}
    changes = [
        ListChange(
            dataset,
            {entry for entry in dataset.always_mask if entry.casefold() in suspects or _is_in(entry, erased)},
            {
                entry
                for entry in dataset.never_mask
                if _is_in(entry, erased) and not _is_used(entry, dataset, ids)
            },
        )
        for dataset in listing
    ]
    for change in changes:
        change.hidden = {entry for entry in change.hidden if hash_phrase(entry, change.dataset.salt)}
    return [change for change in changes if change.hidden or change.removed]


def erase_from_lists(changes: Iterable[ListChange]) -> None:
    """Call it with the project's datasets locked."""
    for change in changes:
        dataset = Dataset.objects.filter(pk=change.dataset.pk).first()
        if dataset is None:
            continue
        hashes = {hash_phrase(entry, dataset.salt) for entry in change.hidden}
        dataset.erased_phrases = sorted({*dataset.erased_phrases, *hashes})
        dataset.always_mask = [entry for entry in dataset.always_mask if entry not in change.hidden]
        # One that was on both lists was masked, and must stay so.
        dataset.never_mask = [
            entry
            for entry in dataset.never_mask
            if entry not in change.removed and hash_phrase(entry, dataset.salt) not in hashes
        ]
        dataset.save(update_fields=["erased_phrases", "always_mask", "never_mask"])


def _is_in(entry: str, text: str) -> bool:
    return bool(text and Phrases([entry]).places(text))


def _is_used(entry: str, dataset: Dataset, erased: Sequence[int]) -> bool:
    """Then it can be read there anyway."""
    turns = Turn.objects.filter(conversation__dataset=dataset, text__regex=pattern_of(entry))
    phrases, gone = Phrases([entry]), set(erased)
    rows = turns.values_list("conversation", "text").iterator(50)
    return any(pk not in gone and phrases.places(text) for pk, text in rows)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)
