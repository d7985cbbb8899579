"""What a poll reads, in one query."""

from typing import Any

from django.db.models import FilteredRelation, Q, QuerySet

from accounts.prebuilt import prebuilt
from annotation.batches.keys import participations_opened_by
from annotation.collect.chat.models import Exchange, LiveChat
from annotation.crowd.models import Participation

_OF_CHAT = ("state", "ending", "least_turns", "most_turns")
_OF_EXCHANGE = ("number", "message", "reply", "state", "attempt", "touched_at", "retry_at")


@prebuilt
def _rows(pk: int, hashes: list[str], since: int) -> QuerySet[LiveChat, Any]:
    own = Participation.objects.filter(participations_opened_by(hashes), pk=pk)
    return (
        LiveChat.objects.filter(participation__in=own)
        .annotate(recent=FilteredRelation("exchanges", condition=Q(exchanges__number__gte=since)))
        .order_by("recent__number")
        .values_list("script", *_OF_CHAT, *(f"recent__{name}" for name in _OF_EXCHANGE))
    )


def read_chat(pk: int, hashes: list[str], *, since: int) -> tuple[LiveChat, list[Exchange]] | None:
    """A participation's chat, if one of the keys opens it. The rows are partial: never save them."""
    rows = _rows(pk, hashes, since).all() if hashes else []
    if not rows:
        return None
    split = 1 + len(_OF_CHAT)
    chat = LiveChat(script=rows[0][0], **dict(zip(_OF_CHAT, rows[0][1:split], strict=True)))
    recent = (row[split:] for row in rows if row[split] is not None)
    return chat, [Exchange(**dict(zip(_OF_EXCHANGE, row, strict=True))) for row in recent]
