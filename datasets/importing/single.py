"""Importing one record that came in no file."""

import secrets

from datasets.formats.records import ConversationRecord, Found
from datasets.importing.fingerprints import Fingerprinter, hasher_of
from datasets.importing.lookups import conversations_with
from datasets.importing.mask import is_kept, take_out_secrets
from datasets.importing.store import first_review, store_masked
from datasets.masking import mask_conversation
from datasets.masking.finder import Check
from datasets.models import Conversation, Dataset, Original, Upload
from datasets.passed_texts import store_passed
from datasets.policy import policy_of


def mask_one(dataset: Dataset, record: ConversationRecord, check: Check = lambda: None) -> ConversationRecord:
    """The slow part. Call it outside any transaction."""
    return mask_conversation(
        record,
        mode=dataset.masking,
        secret=dataset.salt,
        policy=policy_of(dataset),
        keep_hidden=True,
        check=check,
    )


def add_masked(upload: Upload, original: ConversationRecord, masked: ConversationRecord) -> Conversation:
    """Call under `lock_texts_of`, or an import might pick the same id. It is never taken for a duplicate."""
    dataset = Dataset.objects.get(pk=upload.dataset_id)
    fingerprinter = Fingerprinter(dataset.salt, "jsonl")
    fingerprint = fingerprinter.conversation(Found(0, original))
    if conversations_with(dataset, "fingerprint", [fingerprint]).exists():
        fingerprint += f"-{secrets.token_hex(8)}"
    found = take_out_secrets(masked)
    conversation = upload.conversations.create(
        dataset=dataset,
        name=fingerprint,
        has_own_id=False,
        fingerprint=fingerprint,
        labels_fingerprint=fingerprinter.labels(original),
        **hasher_of(dataset.project_id).of(original, has_own_id=False)._asdict(),
        turn_count=len(original["turns"]),
        review=first_review(dataset),
        least_confidence=found.least_confidence,
        is_ready=True,
    )
    store_masked(upload, [(conversation, masked)])
    store_passed({conversation.pk: found.passed})
    if is_kept(dataset, original, masked):
        Original.objects.create(conversation=conversation, record=original, hidden=found.hidden)
    conversation.refresh_from_db()
    return conversation
