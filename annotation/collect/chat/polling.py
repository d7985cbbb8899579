"""What a poll reads. The ORM takes far longer to build this query than to run it, so it is built once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models import FilteredRelation, Q

from annotation.collect.chat.models import Exchange, LiveChat
from annotation.crowd.journey.keys import participations_opened_by
from annotation.crowd.models import Participation

_OF_CHAT = ("state", "ending", "least_turns", "most_turns")
_OF_EXCHANGE = ("number", "message", "reply", "state", "attempt", "touched_at", "retry_at")
# Stand for a poll's own values in the built query.
_PK, _SINCE = 2**62, 32_001


def _blank_keys(count: int) -> list[str]:
    return [f"key {number}" for number in range(count)]


@lru_cache(maxsize=16)
def _query(keys: int) -> tuple[Any, str, Sequence[Any]]:
    own = Participation.objects.filter(participations_opened_by(_blank_keys(keys)), pk=_PK)
    rows = (
        LiveChat.objects.filter(participation__in=own)
        .annotate(recent=FilteredRelation("exchanges", condition=Q(exchanges__number__gte=_SINCE)))
        .order_by("recent__number")
        .values_list("script", *_OF_CHAT, *(f"recent__{name}" for name in _OF_EXCHANGE))
    )
    compiler = rows.query.get_compiler(connection.alias)
    return compiler, *compiler.as_sql()


def read_chat(pk: int, hashes: list[str], *, since: int) -> tuple[LiveChat, list[Exchange]] | None:
    """A participation's chat, if one of the keys opens it. The rows are partial: never save them."""
    if not hashes:
        return None
    compiler, sql, blanks = _query(len(hashes))
    given: dict[Any, Any] = {_PK: pk, _SINCE: since}
    given.update(zip(_blank_keys(len(hashes)), hashes, strict=True))
    with connection.cursor() as cursor:
        cursor.execute(sql, [given.get(blank, blank) for blank in blanks])
        rows = list(compiler.results_iter([cursor.fetchall()]))
    if not rows:
        return None
    split = 1 + len(_OF_CHAT)
    chat = LiveChat(script=rows[0][0], **dict(zip(_OF_CHAT, rows[0][1:split], strict=True)))
    recent = (row[split:] for row in rows if row[split] is not None)
    return chat, [Exchange(**dict(zip(_OF_EXCHANGE, row, strict=True))) for row in recent]
