"""Which texts the name model has already passed, so that a release runs it only on what has changed."""

from collections.abc import Mapping

from django.db import transaction

from common.bulk import insert_rows
from datasets.models import Conversation, PassedTexts


def store_passed(passed: Mapping[int, set[str]]) -> None:
    """By conversation. For new ones, in the transaction that stores them."""
    if rows := [(pk, " ".join(sorted(digests))) for pk, digests in passed.items() if digests]:
        insert_rows(PassedTexts, ("conversation_id", "digests"), rows)


@transaction.atomic
def replace_passed(conversation_id: int, digests: set[str]) -> None:
    # It may have been erased meanwhile.
    if Conversation.objects.filter(pk=conversation_id).select_for_update(no_key=True).values_list("pk"):
        PassedTexts.objects.filter(pk=conversation_id).delete()
        store_passed({conversation_id: digests})
