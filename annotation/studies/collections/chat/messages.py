"""A participant's moves in a chat, and what they may see of it. Each verb can be repeated safely."""

import logging
import math
import re
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.labelling.assignments.statements import poll_chat
from annotation.models.chats import TRIES, ChatState, Ending, Exchange, LiveChat, ReplyState
from common.refusal import Refusal
from datasets.formats.storable_text import storable
from datasets.rendering.text import render_text

logger = logging.getLogger(__name__)

MAX_MESSAGE = 4000
LONGEST_GAP_SECONDS = 300


def lock(chat: LiveChat) -> None:
    chat.refresh_from_db(from_queryset=LiveChat.objects.select_for_update(no_key=True))


def note_activity(chat: LiveChat) -> None:
    """Call with the chat locked. Waiting for a reply is paid time, and a long break is not."""
    now = timezone.now()
    chat.seconds += min((now - chat.active_at).total_seconds(), LONGEST_GAP_SECONDS)
    chat.active_at = now
    chat.save(update_fields=["seconds", "active_at", "ending"])


@transaction.atomic
def send_message(chat: LiveChat, *, number: int, text: str) -> None:
    """`number` counts the sender's messages from 0, which is how a repeat is known."""
    text = storable(text, "").replace("\r\n", "\n").strip()
    if not text or len(text) > MAX_MESSAGE:
        raise Refusal(_("Write a message of 1 to %(most)s characters.") % {"most": MAX_MESSAGE})
    lock(chat)
    exchanges = list(chat.exchanges.order_by("number"))
    filtered = exchanges.pop() if exchanges and exchanges[-1].state == ReplyState.FILTERED else None
    if any((each.number, each.message) == (number, text) for each in exchanges):
        return
    if chat.ending or chat.state != ChatState.OPEN:
        raise Refusal(_("The chat is over, so this message was not sent."))
    if number != len(exchanges):
        raise Refusal(_("The chat has moved on, perhaps in another tab. Read it, then send this again."))
    if exchanges and not exchanges[-1].is_done:
        raise Refusal(_("Wait for the reply to your last message."))
    if filtered is None:
        transaction.on_commit(partial(_enqueue, chat.exchanges.create(number=number, message=text)))
    elif filtered.message == text:
        raise Refusal(_("This is the message that was not answered. Put it another way."))
    else:
        # Left in the chat, it would be sent again with every later message, and filtered again.
        filtered.message, filtered.meta = text, {"filtered": filtered.meta.get("filtered", 0) + 1}
        _ask_again(filtered)
    note_activity(chat)


@transaction.atomic
def retry_reply(chat: LiveChat) -> None:
    lock(chat)
    last = chat.exchanges.select_for_update().order_by("number").last()
    if chat.ending or last is None or _phase(last) not in ("failed", "blocked") or _seconds_to_wait(last):
        return
    _ask_again(last)
    note_activity(chat)


def _ask_again(exchange: Exchange) -> None:
    exchange.attempt += 1
    exchange.state, exchange.touched_at, exchange.retry_at = ReplyState.WAITING, timezone.now(), None
    exchange.reply = exchange.failure = ""
    exchange.save()
    transaction.on_commit(partial(_enqueue, exchange))


def _enqueue(exchange: Exchange) -> None:
    try:
        current_app.tasks["chat.reply"].apply_async([exchange.pk, exchange.attempt], queue="chat")
    except Exception as error:
        logger.warning("A reply failed: the broker cannot be reached (%s).", type(error).__name__)
        waiting = Exchange.objects.filter(pk=exchange.pk, attempt=exchange.attempt, state=ReplyState.WAITING)
        waiting.update(state=ReplyState.FAILED)


def _seconds_to_wait(exchange: Exchange) -> int:
    return max(0, math.ceil((exchange.retry_at - timezone.now()).total_seconds())) if exchange.retry_at else 0


def way_out(chat: LiveChat, last: Exchange | None) -> str:
    """The ending that finishing now would have, or nothing if it is too soon."""
    if chat.ending or last is None:
        return chat.ending
    if last.number + last.is_done >= chat.least_turns:
        return Ending.PARTICIPANT
    is_stuck = last.state == ReplyState.BLOCKED or (last.has_failed and last.attempt >= TRIES)
    return Ending.FAULTS if is_stuck else ""


def _phase(last: Exchange | None) -> str:
    if last is None or last.is_done:
        return "yours"
    if last.state in (ReplyState.BLOCKED, ReplyState.FILTERED):
        return last.state
    return "replying" if last.is_under_way else "failed"


def view_of(chat: LiveChat, *, since: int = 0) -> dict[str, Any]:
    exchanges = list(chat.exchanges.filter(number__gte=since).order_by("number").defer("meta"))
    return view_from(chat, exchanges, since=since)


def view_from(chat: LiveChat, exchanges: list[Exchange], *, since: int) -> dict[str, Any]:
    """All that a participant's browser is told, from their message `since` on."""
    greeting = [_partners_line(chat.script["greeting"], is_done=True)] if chat.script["greeting"] else []
    lines: list[dict[str, Any]] = [] if since else greeting
    for each in exchanges:
        lines.append({"mine": True, "text": each.message})
        if each.reply and not each.has_failed:
            lines.append(_partners_line(each.reply, is_done=each.is_done))
    last = exchanges[-1] if exchanges else None
    # The last reply may have ended since the chat was read, and the page stops polling on this answer.
    is_over = chat.ending or (last and last.is_done and last.number + 1 >= chat.most_turns)
    phase = "over" if is_over else _phase(last)
    view = {
        "phase": phase,
        "lines": lines,
        "from": 2 * since + len(greeting) if since else 0,
        "sent": last.number + (phase != "filtered") if last else 0,
        "has_reply": bool(last and (last.number or last.is_done)),
        "wait": _seconds_to_wait(last) if last else 0,
        "may_finish": bool(way_out(chat, last)),
    }
    if chat.tried_by_id:
        view["why"] = _why_over(chat.ending) or (last.failure if last else "")
    return view


def _partners_line(text: str, *, is_done: bool) -> dict[str, Any]:
    if is_done:
        return {"text": text, "html": render_text(text)}
    return {"text": text, "html": render_text(_with_marks_closed(text)), "unfinished": True}


def _with_marks_closed(text: str) -> str:
    """Half of a bold phrase, an *action* or a `name` would show its opening mark until the rest came."""
    if text.count("```") % 2:
        return text
    text = text.rstrip("*_` \n") if not text.rstrip().endswith("```") else text
    line = text.rpartition("\n")[2]
    if line.count("`") % 2 and "```" not in line:
        return text + "`"
    opened: list[str] = []
    for mark in re.finditer(r"\*{1,3}", re.sub(r"`[^`]*`", "x", line)):
        before, after = mark.string[: mark.start()][-1:], mark.string[mark.end() :][:1]
        if opened[-1:] == [mark[0]] and before.strip():
            opened.pop()
        elif after.strip() and not before.isalnum():
            opened.append(mark[0])
    return text + "".join(reversed(opened))


def _why_over(ending: str) -> str:
    reasons: dict[str, str] = {
        Ending.TOKENS: _("The next reply would pass the limit on tokens, or the model's context."),
        Ending.SPENDING: _("The next reply could pass the limit on spending."),
    }
    return reasons.get(ending, "")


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
