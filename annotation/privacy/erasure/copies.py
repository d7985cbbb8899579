"""Telling erased conversations elsewhere: their copies in the project, and when a file brings them again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from datasets.formats.records import ConversationRecord
from datasets.hashes import LONGEST_OPENING, Hashes, is_unique_id, is_unique_text, without_suffix
from datasets.importing.fingerprints import hasher_of
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Conversation, ErasedConversation, Original, Turn
from datasets.records import load_records

_A_STEP = 200
# An opening from which so many other chats go their own ways is a common one.
_COMMON = 2


@dataclass
class _Known:
    """One conversation's hashes: as its file had it, and as an export would."""

    hashes: set[Hashes]
    masked: ConversationRecord
    upload: int | None
    has_unique_id: bool
    has_unique_text: bool
    is_known_masked: bool
    turn_hashes: list[str]

    def is_copied_by(self, other: Hashes, upload: int | None) -> bool:
        """For one with the same text. People in a study may well be given the same words to send."""
        people = {each.person_hash for each in self.hashes} - {""}
        if other.id_hash and any(other.id_hash == each.id_hash for each in self.hashes):
            return True
        if people and other.person_hash:
            return other.person_hash in people
        return self.has_unique_text and (upload is None or upload != self.upload)


def traces_of(project_id: int, ids: Sequence[int], among: Sequence[int]) -> list[ErasedConversation]:
    """Unsaved rows by which an import will know them. Call it before any that they are `among` is emptied.

    It reads all the project's turns, so keep it out of transactions.
    """
    chunk = {pk: known for part in _known(project_id, ids, unready=True) for pk, known in part.items()}
    common = _common_openings(project_id, chunk, set(among))
    return [
        ErasedConversation(
            project_id=project_id,
            **hashes._asdict(),
            has_unique_text=known.has_unique_text and pk not in common,
            is_known_masked=known.is_known_masked,
            turn_hashes=known.turn_hashes,
        )
        for pk, known in chunk.items()
        for hashes in known.hashes
    ]


def copies_of(project_id: int, ids: Sequence[int]) -> list[int]:
    """The project's other conversations that are the same chat. "Hi" and "Hello" alone make none the same."""
    copies: set[int] = set()
    for chunk in _known(project_id, ids):
        unique_ids: set[str] = set()
        by_text: defaultdict[str, list[_Known]] = defaultdict(list)
        for known in chunk.values():
            for hashes in known.hashes:
                by_text[hashes.text_hash].append(known)
                if known.has_unique_id:
                    unique_ids.add(hashes.id_hash)
        stored = Conversation.objects.ready().filter(dataset__project=project_id)
        copies.update(stored.filter(id_hash__in=unique_ids - {""}).values_list("pk", flat=True))
        alike = stored.filter(text_hash__in=by_text.keys() - {""})
        for pk, upload, *rest in alike.values_list("pk", "upload", *Hashes._fields):
            other = Hashes(*rest)
            if any(known.is_copied_by(other, upload) for known in by_text[other.text_hash]):
                copies.add(pk)
    return sorted(copies - set(ids))


def _known(project_id: int, ids: Sequence[int], *, unready: bool = False) -> Iterator[dict[int, _Known]]:
    hasher = hasher_of(project_id)
    for start in range(0, len(ids), _A_STEP):
        chosen = Conversation.objects.filter(pk__in=ids[start : start + _A_STEP])
        chosen = chosen if unready else chosen.ready()
        rows = {pk: rest for pk, *rest in chosen.values_list("pk", "upload", "has_own_id", *Hashes._fields)}
        originals = dict(Original.objects.filter(pk__in=list(rows)).values_list("pk", "record"))
        chunk = {}
        for pk, masked in load_records(chosen, unready=unready):
            upload, has_own_id, *stored = rows[pk]
            masked["id"] = without_suffix(masked["id"])
            given, shown = Hashes(*stored), hasher.of(masked, has_own_id=has_own_id)
            has_masks = any(ANY_TOKEN.search(turn["text"]) for turn in masked["turns"])
            fullest = originals.get(pk) or masked
            unmasked = [turn for turn in fullest["turns"] if not ANY_TOKEN.search(turn["text"])]
            chunk[pk] = _Known(
                {given, shown} if any(given) else {shown},
                masked,
                upload,
                has_unique_id=has_own_id and is_unique_id(fullest["id"]),
                has_unique_text=is_unique_text(fullest),
                is_known_masked=has_masks and given.text_hash in ("", shown.text_hash),
                turn_hashes=sorted(set(hasher.turns({"turns": unmasked}))),
            )
        yield chunk


def _common_openings(project_id: int, chunk: dict[int, _Known], hidden: set[int]) -> set[int]:
    """The short chats with which others begin too, such as a study's set prompt and its stock reply."""
    last_prompts: dict[int, str] = {}
    for pk, known in chunk.items():
        prompts = [turn["text"] for turn in known.masked["turns"] if turn["role"] == "user"]
        if known.has_unique_text and 0 < len(prompts) <= LONGEST_OPENING:
            last_prompts[pk] = prompts[-1]
    if not last_prompts:
        return set()
    same = Turn.objects.filter(conversation__dataset__project=project_id, text__in=set(last_prompts.values()))
    rows = same.values_list("conversation", "conversation__is_ready")
    others = sorted({pk for pk, is_ready in rows if is_ready or pk in hidden})
    hasher = hasher_of(project_id)
    # By an opening's hash, the different turns that follow it.
    sequels: defaultdict[str, set[str]] = defaultdict(set)
    for start in range(0, len(others), _A_STEP):
        part = Conversation.objects.filter(pk__in=others[start : start + _A_STEP])
        for _pk, record in load_records(part, unready=True):
            for opening, following in pairwise(hasher.openings(record)):
                sequels[opening].add(following)
    return {pk for pk in last_prompts if len(sequels[hasher.openings(chunk[pk].masked)[-1]]) >= _COMMON}
