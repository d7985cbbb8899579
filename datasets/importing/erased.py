"""Keeps conversations and people that were erased from a project from being imported into it again."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from common.refusal import Refusal
from datasets.formats import Found
from datasets.formats.records import is_account
from datasets.hashes import (
    LONGEST_OPENING,
    Record,
    is_unique_id,
    is_unique_person,
    other_cases,
    person_of,
    without_suffix,
)
from datasets.importing.fingerprints import Fingerprinter, hasher_of
from datasets.importing.owners import reached
from datasets.masking.fields import is_pseudonym
from datasets.models import (
    AccountLink,
    Conversation,
    ErasedConversation,
    ErasedFingerprint,
    ErasedPerson,
    Upload,
    UploadNote,
)

SAME = gettext_lazy("The conversation was erased from this project, so it was not imported again.")
SAME_ID = gettext_lazy(
    "A conversation with the same id was erased from this project, so this one was skipped."
)
SAME_TEXT = gettext_lazy(
    "A conversation with the same text was erased from this project, so this one was skipped."
)
LONGER = gettext_lazy("It continues a conversation that was erased from this project, so it was skipped.")
EDITED = gettext_lazy(
    "Most of its turns are those of a conversation that was erased from this project, so it was skipped."
)
SAME_PERSON = gettext_lazy("Its contributor was erased from this project, so it was skipped.")
MAYBE_SAME_PERSON = gettext_lazy(
    "Someone with the same contributor id was erased from this project. An id this short may be another "
    "person's, so the conversation was imported. If it is the same person, erase them again."
)


@dataclass(frozen=True, slots=True)
class ErasureVerdict:
    """What the report says of a conversation, if anything."""

    is_kept_out: bool = False
    message: str = ""


class ErasedFilter:
    """One for each pass through a file. It makes no query once it is made.

    With `is_for_staged`, it knows only what reading the file could not have told: erasures since the file
    was queued, those whose text is known only masked, and owners whom a later chat of their export gave away.
    """

    def __init__(self, upload: Upload, format: str = "", *, is_for_staged: bool = False) -> None:
        project, self._queued_at = upload.dataset.project_id, upload.created_at
        self._hasher = hasher_of(project)
        conversations = ErasedConversation.objects.filter(project=project)
        people = ErasedPerson.objects.filter(project=project)
        # Accounts and chats, with the time at which their owner was erased.
        self._owned: dict[str, datetime] = {}
        if not is_for_staged or upload.account_links.exists():
            erased_at = dict(people.order_by("created_at").values_list("person_hash", "created_at"))
            links = AccountLink.objects.filter(upload__dataset__project=project, is_name=False)
            self._owned = reached(links, erased_at) if erased_at else {}
        if is_for_staged:
            is_new = Q(created_at__gte=upload.created_at)
            conversations, people = (
                conversations.filter(is_new | Q(is_known_masked=True)),
                people.filter(is_new),
            )
        self._by_id: defaultdict[str, list[ErasedConversation]] = defaultdict(list)
        self._by_text: defaultdict[str, list[ErasedConversation]] = defaultdict(list)
        self._by_person: defaultdict[str, list[ErasedConversation]] = defaultdict(list)
        rows = list(conversations)
        for row in rows:
            self._by_id[row.id_hash].append(row)
            self._by_text[row.text_hash].append(row)
            self._by_person[row.person_hash].append(row)
        self._people = dict(people.order_by("created_at").values_list("person_hash", "created_at"))
        # Tells whether there has been another erasure since.
        self.stamp = (len(rows), dict(self._people))
        self.is_empty = not (rows or self._people or self._owned)

        by_salt: defaultdict[str, set[str]] = defaultdict(set)
        erased = ErasedFingerprint.objects.filter(project=project)
        for salt, fingerprint in erased.values_list("salt", "fingerprint"):
            by_salt[salt].add(fingerprint)
        self._salts = list(by_salt)
        self._exact = [(Fingerprinter(salt, format), known) for salt, known in by_salt.items()]
        allowed = UploadNote.objects.filter(upload__dataset=upload.dataset_id, allowed_at__isnull=False)
        times = (
            allowed.order_by("allowed_at").values_list("fingerprint", "allowed_at")
            if by_salt or self._people or self._owned
            else ()
        )
        self._allowed: dict[str, datetime | None] = dict(times)

    def judge(self, found: Found, fingerprint: str) -> ErasureVerdict:
        """Call it for each conversation of the file, in order."""
        # Each is asked, with no short cut, since each counts the file's repeats.
        is_same = sum(by.conversation(found) in known for by, known in self._exact)
        if is_same and fingerprint not in self._allowed:
            return ErasureVerdict(True, str(SAME))
        return self._compare(found.record, fingerprint, found.has_own_id, account=found.account)

    def judge_staged(self, conversation: Conversation, masked: Record) -> ErasureVerdict:
        """Its original may be gone by now, but its hashes are not."""
        record = {**masked, "id": without_suffix(masked["id"])}
        return self._compare(record, conversation.fingerprint, conversation.has_own_id, conversation)

    def _compare(
        self,
        record: Record,
        fingerprint: str,
        has_own_id: bool,
        staged: Conversation | None = None,
        account: str = "",
    ) -> ErasureVerdict:
        if self.is_empty:
            return ErasureVerdict()
        allowed_at = self._allowed.get(fingerprint)

        def applies(erased_at: datetime) -> bool:
            return allowed_at is None or erased_at > allowed_at

        def rows(index: dict[str, list[ErasedConversation]], keys: Iterable[str]) -> list[ErasedConversation]:
            return [row for key in keys for row in index.get(key, ()) if applies(row.created_at)]

        ids = self._hasher.aliases(record["id"], self._salts) if has_own_id else set()
        people = self._hasher.aliases(person_of(record), self._salts)
        openings = self._hasher.openings(record)
        texts = set(openings[-1:])
        if staged:
            ids, people, texts = (
                (known | {own}) - {""}
                for known, own in (
                    (ids, staged.id_hash),
                    (people, staged.person_hash),
                    (texts, staged.text_hash),
                )
            )
        times = [at for each in people if (at := self._people.get(each)) and applies(at)]
        # A file that was waiting is among the data that the lead meant, however short the id.
        if times and (is_unique_person(person_of(record)) or max(times) >= self._queued_at):
            return ErasureVerdict(True, str(SAME_PERSON))
        if is_unique_id(record["id"]) and rows(self._by_id, ids):
            return ErasureVerdict(True, str(SAME_ID))
        if is_unique_id(record["id"]) or staged:
            owned = (self._owned.get(each) for each in (*ids, self._hasher.name(account)))
            if any(at and applies(at) for at in owned):
                return ErasureVerdict(True, str(SAME_PERSON))

        person = person_of(record)
        alike = people.union(map(self._hasher.name, other_cases(person)))
        # One person has many pseudonyms, and may have many made-up ids.
        is_masked_here = staged is not None and staged.person_hash != self._hasher.name(person)
        is_named = bool(person) and not is_account(person) and (is_masked_here or not is_pseudonym(person))

        def is_someone_elses(row: ErasedConversation) -> bool:
            is_comparable = is_named and not (is_masked_here and row.is_known_masked)
            return is_comparable and bool(row.person_hash) and row.person_hash not in alike

        prompts = [turn for turn in record["turns"] if turn["role"] == "user"]
        for row in rows(self._by_text, texts):
            if is_someone_elses(row):
                if row.has_unique_text and len(prompts) > LONGEST_OPENING:
                    return ErasureVerdict(True, str(SAME_TEXT))
            elif row.has_unique_text or row.id_hash in ids or row.person_hash in people:
                return ErasureVerdict(True, str(SAME_TEXT))
        for row in rows(self._by_text, openings[:-1]):
            is_theirs = row.id_hash in ids and row.person_hash in alike
            if is_theirs or (row.has_unique_text and not is_someone_elses(row)):
                return ErasureVerdict(True, str(LONGER))
        if related := rows(self._by_id, ids) + rows(self._by_person, alike):
            turns, asked = set(self._hasher.turns(record)), set(self._hasher.turns({"turns": prompts}))
            for row in related:
                is_theirs = row.id_hash in ids and row.person_hash in alike
                is_past_opening = len(asked.intersection(row.turn_hashes)) > LONGEST_OPENING
                is_telling = is_past_opening and row.has_unique_text and not is_someone_elses(row)
                if (is_theirs or is_telling) and _has_most(turns, row.turn_hashes):
                    return ErasureVerdict(True, str(EDITED))
        return ErasureVerdict(False, str(MAYBE_SAME_PERSON) if times else "")


def _has_most(turns: set[str], erased: list[str]) -> bool:
    """Half will do where they are equally long, as when one turn of two was edited."""
    shared = len(turns.intersection(erased))
    return shared > 0 and 2 * shared + (len(turns) == len(erased)) > len(erased)


@transaction.atomic
def allow_conversations(upload: Upload, note_ids: Collection[int], *, actor: User | None) -> int:
    """Lets the conversations of these report lines into the dataset when their file is added again."""
    notes = upload.notes.filter(pk__in=note_ids).exclude(fingerprint="")
    if not note_ids or notes.count() != len(set(note_ids)):
        raise Refusal(_("Choose lines of this report that were skipped because of an erasure."))
    count, dataset = notes.update(allowed_at=timezone.now()), upload.dataset
    audit.record(
        "dataset.skipped_allowed",
        project=dataset.project,
        actor=actor,
        target=dataset,
        upload=upload.pk,
        conversations=count,
    )
    return count
