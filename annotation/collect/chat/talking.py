"""A participant's moves in a chat, and what they may see of it. Each verb can be repeated safely."""

import logging
import math
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.collect.chat.models import ChatState, Ending, Exchange, LiveChat, ReplyState
from datasets.rendering.text import render_text

logger = logging.getLogger(__name__)

MAX_MESSAGE = 4000
# After this many failures of one reply, the participant may leave with their code.
TRIES = 3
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
    text = text.replace("\r\n", "\n").replace("\0", "").strip()
    if not text or len(text) > MAX_MESSAGE:
        raise Refusal(_("Write a message of 1 to %(most)s characters.") % {"most": MAX_MESSAGE})
    lock(chat)
    exchanges = list(chat.exchanges.order_by("number"))
    if any((each.number, each.message) == (number, text) for each in exchanges):
        return
    if chat.ending or chat.state != ChatState.OPEN:
        raise Refusal(_("The chat is over, so this message was not sent."))
    if number != len(exchanges):
        raise Refusal(_("The chat has moved on, perhaps in another tab. Read it, then send this again."))
    if exchanges and not exchanges[-1].is_done:
        raise Refusal(_("Wait for the reply to your last message."))
    exchange = chat.exchanges.create(number=number, message=text)
    transaction.on_commit(partial(_ring, exchange))
    note_activity(chat)


@transaction.atomic
def retry_reply(chat: LiveChat) -> None:
    lock(chat)
    last = chat.exchanges.select_for_update().order_by("number").last()
    if chat.ending or last is None or not last.has_failed or _seconds_to_wait(last):
        return
    last.attempt += 1
    last.state, last.reply, last.failure, last.touched_at = ReplyState.WAITING, "", "", timezone.now()
    last.save()
    note_activity(chat)
    transaction.on_commit(partial(_ring, last))


def _ring(exchange: Exchange) -> None:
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
    return Ending.FAULTS if last.has_failed and last.attempt >= TRIES else ""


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
    if chat.ending or (last and last.is_done and last.number + 1 >= chat.most_turns):
        phase = "over"
    elif last is None or last.is_done:
        phase = "yours"
    else:
        phase = "failed" if last.has_failed else "replying"
    view = {
        "phase": phase,
        "lines": lines,
        "from": 2 * since + len(greeting) if since else 0,
        "sent": last.number + 1 if last else 0,
        "wait": _seconds_to_wait(last) if last else 0,
        "may_finish": bool(way_out(chat, last)),
    }
    if chat.tried_by_id:
        view["why"] = _why_over(chat.ending) or (last.failure if last else "")
    return view


def _partners_line(text: str, *, is_done: bool) -> dict[str, Any]:
    """Markdown is laid out only once it is whole, which keeps a poll cheap."""
    return {"text": text, "html": render_text(text)} if is_done else {"text": text, "unfinished": True}


def _why_over(ending: str) -> str:
    reasons: dict[str, str] = {
        Ending.TOKENS: _("The next reply would pass the limit on tokens, or the model's context."),
        Ending.SPENDING: _("The next reply could pass the limit on spending."),
    }
    return reasons.get(ending, "")
