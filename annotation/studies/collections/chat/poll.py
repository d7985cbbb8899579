"""What a poll reads, in one query."""

from annotation.labelling.assignments.statements import poll_chat
from annotation.models.chats import Exchange, LiveChat

_OF_CHAT = ("state", "ending", "least_turns", "most_turns")
_OF_EXCHANGE = ("number", "message", "reply", "state", "attempt", "touched_at", "retry_at")


def read_chat(pk: int, hashes: list[str], *, since: int) -> tuple[LiveChat, list[Exchange]] | None:
    """A participation's chat, if one of the keys opens it. The rows are partial: never save them."""
    rows = poll_chat(pk, hashes, since) if hashes else []
    if not rows:
        return None
    split = 1 + len(_OF_CHAT)
    chat = LiveChat(script=rows[0][0], **dict(zip(_OF_CHAT, rows[0][1:split], strict=True)))
    recent = (row[split:] for row in rows if row[split] is not None)
    return chat, [Exchange(**dict(zip(_OF_EXCHANGE, row, strict=True))) for row in recent]
