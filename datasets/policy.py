"""What the lead has chosen for a dataset's masking."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Membership, User
from common.refusal import Refusal
from datasets.erased_phrases import ErasedPhrases, hash_phrase
from datasets.formats.storable_text import is_storable
from datasets.lifecycle import lock_dataset
from datasets.masking import Policy
from datasets.models import Dataset, Review

# These hold names, so they are for the privacy grant alone.
LISTS = ("always_mask", "never_mask")
SETTINGS = (*LISTS, "masks_places", "masks_public_names", "requires_review")
MAX_ENTRIES = 10_000
MAX_ENTRY_LENGTH = 500


def policy_of(dataset: Dataset) -> Policy:
    erased = frozenset(dataset.erased_phrases)
    if erased:
        # Nobody can take an erased entry off its list, so the other list overrules it.
        erased -= {hash_phrase(entry, dataset.salt) for entry in dataset.never_mask}
    return Policy(
        always=tuple(dataset.always_mask),
        never=tuple(dataset.never_mask),
        places=dataset.masks_places,
        public_names=dataset.masks_public_names,
        detectors=(ErasedPhrases(dataset.salt, erased),) if erased else (),
    )


def sees_lists(user: User, dataset: Dataset) -> bool:
    return Membership.objects.filter(user=user, project=dataset.project_id, privacy=True).exists()


def checked_list(entries: Iterable[str]) -> list[str]:
    """One entry a line, without blanks or repeats. Errors give an entry's place, never its text."""
    lines = [line.strip() for entry in entries for line in entry.splitlines()]
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ENTRY_LENGTH or not is_storable(line):
            message = _("Entry %(number)s must be text of at most %(most)s characters.")
            raise Refusal(message % {"number": number, "most": MAX_ENTRY_LENGTH})
    kept = list(dict.fromkeys(filter(None, lines)))
    if len(kept) > MAX_ENTRIES:
        raise Refusal(_("A list can have at most %(most)s entries.") % {"most": MAX_ENTRIES})
    return kept


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: checked_list(value) if key in LISTS else value for key, value in settings.items()}


@transaction.atomic
def change_settings(dataset: Dataset, *, actor: User | None, **settings: Any) -> None:
    """Takes any of SETTINGS. The masks that conversations already have stay as they are."""
    lock_dataset(dataset)
    changes = {key: new for key, new in checked_settings(settings).items() if new != getattr(dataset, key)}
    if not changes:
        return
    for key, value in changes.items():
        setattr(dataset, key, value)
    dataset.save(update_fields=list(changes))
    if "requires_review" in changes:
        # Flagged conversations stay held, and reviewed ones stay free.
        old, new = (
            (Review.OPTIONAL, Review.NEEDED) if dataset.requires_review else (Review.NEEDED, Review.OPTIONAL)
        )
        dataset.conversations.filter(is_ready=True, review=old).update(review=new)
    details = {key: len(value) if key in LISTS else value for key, value in changes.items()}
    audit.record("dataset.masking_changed", project=dataset.project, actor=actor, target=dataset, **details)
