"""Masks what people write about a conversation, with the names that its own masks hid."""

from collections.abc import Iterable
from itertools import chain

from django.utils.translation import gettext as _

from datasets import masking
from datasets.models import Dataset, MaskingMode, Original
from datasets.policy import policy_of

# What a longer mask hid is a passage, not a name that an answer might repeat.
LONGEST_KNOWN = 200


def mask_words(texts: Iterable[str], dataset: Dataset, conversation_id: int, *, mode: str) -> dict[str, str]:
    """The masked form of each text that was written about the conversation."""
    distinct = list(dict.fromkeys(texts))
    if mode == MaskingMode.OFF or not distinct:
        return {text: text for text in distinct}
    hidden = Original.objects.filter(pk=conversation_id).values_list("hidden", flat=True).first() or {}
    known = {was for was in chain.from_iterable(hidden.values()) if was and len(was) <= LONGEST_KNOWN}
    masked = masking.mask_texts(distinct, mode=mode, policy=policy_of(dataset), known=sorted(known))
    return dict(zip(distinct, masked, strict=True))


def waiting_words() -> str:
    return _("(Waiting to be masked)")
