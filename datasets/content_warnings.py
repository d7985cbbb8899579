"""A conversation's content warning, which is the text or `true` under one key of its metadata."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from common.refusal import Refusal
from datasets.models import Conversation

KEY = "content_warning"
MAX_LENGTH = 300


def warning_of(meta: Mapping[str, Any]) -> str:
    """In words for a worker, or empty. A file may hold anything under the key."""
    warning = meta.get(KEY)
    if isinstance(warning, str):
        return warning.strip()
    return _("It may be upsetting.") if warning else ""


@transaction.atomic
def set_warning(conversation: Conversation, warning: str | bool, *, actor: User | None) -> None:
    """True gives a warning with no words of its own. False, or no text, clears it."""
    try:
        conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update(no_key=True))
    except Conversation.DoesNotExist:
        raise Refusal(_("This conversation has been deleted.")) from None
    if conversation.meta.get(KEY) == (warning or None):
        return
    if warning:
        conversation.meta[KEY] = warning
    else:
        del conversation.meta[KEY]
    conversation.save(update_fields=["meta"])
    # Without its words, which may describe the chat.
    audit.record(
        "conversation.warning_set" if warning else "conversation.warning_cleared",
        project=conversation.dataset.project,
        actor=actor,
        target=conversation.name,
        conversation=conversation.pk,
    )
