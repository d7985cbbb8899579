"""Where the labels that come with a file go. The annotation app sits above this one and plugs in here."""

from collections.abc import Callable, Sequence

from datasets.formats.records import ConversationRecord
from datasets.models import Conversation, Dataset

Imported = Sequence[tuple[Conversation, ConversationRecord]]
# Stores the masked records' annotations and resolutions. Gives back lines for the import report.
LabelStore = Callable[[Dataset, Imported], list[tuple[Conversation, str]]]

_stores: list[LabelStore] = []


def register(store: LabelStore) -> None:
    _stores.append(store)


def store_labels(dataset: Dataset, imported: Imported) -> list[tuple[Conversation, str]]:
    return [remark for store in _stores for remark in store(dataset, imported)]
