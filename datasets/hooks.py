"""Where `annotation`, which this app cannot import, stores imported labels and applies pending masks."""

from collections.abc import Callable, Sequence

from datasets.formats.records import ConversationRecord
from datasets.models import Conversation, Dataset

Imported = Sequence[tuple[Conversation, ConversationRecord]]
# Stores the masked records' annotations and resolutions. Gives back lines for the import report.
LabelStore = Callable[[Dataset, Imported], list[tuple[Conversation, str]]]

_stores: list[LabelStore] = []


def register_label_store(store: LabelStore) -> None:
    _stores.append(store)


def store_labels(dataset: Dataset, imported: Imported) -> list[tuple[Conversation, str]]:
    return [remark for store in _stores for remark in store(dataset, imported)]


# The app above this one adds its step. It is given a conversation's pk.
BEFORE_HANDING_OUT: list[Callable[[int], None]] = []


def apply_pending_masks(conversation: int) -> None:
    """Call before reading the text for a worker or a model."""
    for step in BEFORE_HANDING_OUT:
        step(conversation)
