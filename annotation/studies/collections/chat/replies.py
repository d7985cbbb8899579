"""One reply, on a thread of the chat worker. It borrows a connection for each write, and holds none."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.llm.endpoints import client
from annotation.llm.endpoints.client import ModelFailure, Reply, Retraction
from annotation.models.chats import (
    TRIES,
    ChatSetup,
    ChatState,
    Ending,
    Exchange,
    LiveChat,
    ReplyState,
    Reservation,
)
from annotation.models.llm import Endpoint
from annotation.studies.collections.chat import budget
from annotation.studies.collections.chat.drafts import (
    WRITE_SECONDS,
    PartialReply,
    Writer,
    borrowed_connection,
)
from annotation.studies.collections.chat.prompts import messages_of

TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 60
# Before a reply's last try, so that quick clicks cannot make an outage of a blip.
LAST_WAIT_SECONDS = 15
LOOKS_AT_THE_LIMIT = 120
_writer = Writer()


@dataclass
class Call:
    exchange: Exchange
    chat: LiveChat
    endpoint: Endpoint
    messages: list[dict[str, str]]
    draft: PartialReply
    reservation: Reservation

    @property
    def sampling(self) -> dict[str, Any]:
        return self.chat.script["sampling"]

    @property
    def row(self) -> QuerySet[Exchange]:
        """Empty once the participant has asked again, finished or withdrawn."""
        return Exchange.objects.filter(pk=self.exchange.pk, attempt=self.exchange.attempt)


def write_reply(exchange_id: int, attempt: int) -> None:
    if (call := _begin_when_affordable(exchange_id, attempt)) is None:
        return
    # Read on another thread, so that this one can show signs of life while the model is silent.
    with ThreadPoolExecutor(1) as reader, _writer.keeping(call.draft):
        reading = reader.submit(_read, call)
        while wait([reading], WRITE_SECONDS).not_done and not call.draft.is_unwanted:
            _writer.write_if_due()
    with borrowed_connection():
        _end(call, reading.result())
        client.remember(call.endpoint)


def _begin_when_affordable(exchange_id: int, attempt: int) -> Call | None:
    """Near the limit, replies take turns: most of what one reserves comes back when it ends."""
    for looks_left in reversed(range(LOOKS_AT_THE_LIMIT)):
        with borrowed_connection():
            try:
                return _begin(exchange_id, attempt)
            except budget.MustWait:
                state = ReplyState.WAITING if looks_left else ReplyState.FAILED
                _waiting(exchange_id, attempt).update(state=state, touched_at=timezone.now())
        time.sleep(WRITE_SECONDS)
    return None


def _waiting(exchange_id: int, attempt: int) -> QuerySet[Exchange]:
    return Exchange.objects.filter(pk=exchange_id, attempt=attempt, state=ReplyState.WAITING)


@transaction.atomic
def _begin(exchange_id: int, attempt: int) -> Call | None:
    """Takes the exchange, and sets the call's cost aside. A limit ends the chat instead."""
    row = _waiting(exchange_id, attempt)
    chats = LiveChat.objects.select_for_update(no_key=True).filter(state=ChatState.OPEN, ending="")
    chat = chats.filter(pk__in=row.values("chat")).first()
    if chat is None or not row.update(state=ReplyState.STREAMING, touched_at=timezone.now()):
        return None
    exchanges = list(chat.exchanges.order_by("number"))
    if (endpoint := chat.condition.endpoint) is None:
        failure = _("It has been removed. Choose another.")
        Exchange.objects.filter(pk=exchange_id).update(state=ReplyState.BLOCKED, failure=failure)
        _pause_study(chat, failure)
        return None
    messages = messages_of(chat.script, exchanges)
    most = client.most_usage(endpoint, messages, chat.script["sampling"]["max_tokens"])
    setup = budget.lock(chat.condition.setup_id)
    if chat.tokens + most.total_tokens > setup.token_limit:
        chat.ending = Ending.TOKENS
    else:
        try:
            reservation = budget.reserve(setup, chat.condition, client.cost_of(endpoint, most))
            return Call(
                exchanges[-1], chat, endpoint, messages, PartialReply(exchange_id, attempt), reservation
            )
        except budget.UsedUp:
            chat.ending = Ending.SPENDING
            if not chat.tried_by_id and not setup.is_used_up:
                ChatSetup.objects.filter(pk=setup.pk).update(is_used_up=True)
                transaction.on_commit(partial(budget.tell_of_limit, setup))
    chat.save(update_fields=["ending"])
    return None


def _read(call: Call) -> Reply | ModelFailure:
    """To the end, even if nobody waits: a provider may bill it all, and gives its count only then."""
    try:
        for piece in client.stream(call.endpoint, call.messages, timeout=TIMEOUT_SECONDS, **call.sampling):
            if isinstance(piece, Reply):
                reply = piece
            elif isinstance(piece, Retraction):
                call.draft.clear()
            else:
                call.draft.pieces.append(piece)
    except ModelFailure as failure:
        return failure
    return reply


@transaction.atomic
def _end(call: Call, outcome: Reply | ModelFailure) -> None:
    chat, tokens = LiveChat.objects.filter(pk=call.chat.pk), outcome.usage.total_tokens
    chat.update(tokens=F("tokens") + tokens)
    if isinstance(outcome, Reply):
        failure = ""
        is_ours = call.row.update(state=ReplyState.DONE, reply=outcome.text, meta=_meta(call, outcome))
        ending = Ending.TURNS if call.exchange.number + 1 >= call.chat.most_turns else ""
    else:
        failure, state = str(outcome), _state_after(call, outcome)
        is_ours = call.row.update(
            state=state, reply="", failure=failure, retry_at=timezone.now() + _wait_after(call, outcome)
        )
        ending = Ending.TOKENS if outcome.kind == "too_long" else ""
        if state == ReplyState.BLOCKED:
            _pause_study(call.chat, failure)
    if is_ours and ending:
        chat.update(ending=ending)
    budget.lock(call.chat.condition.setup_id)
    cost = client.cost_of(call.endpoint, outcome.usage)
    budget.settle(call.reservation, cost=cost, tokens=tokens, failure=failure)


def _state_after(call: Call, failure: ModelFailure) -> ReplyState:
    chats = LiveChat.objects.filter(condition=call.chat.condition_id)
    has_replied = chats.filter(Q(state=ChatState.STORED) | Q(exchanges__state=ReplyState.DONE)).exists()
    is_last_try = call.exchange.attempt >= TRIES
    if failure.kind in ("filtered", "declined"):
        # If a second person cannot get the condition's first reply, the filter objects to the prompt.
        is_prompt = is_last_try and not has_replied and chats.filter(ending=Ending.FAULTS).exists()
        return ReplyState.BLOCKED if is_prompt else ReplyState.FILTERED
    # Any reply in the condition clears its last failure, so this one is not a single chat's bad luck.
    if is_last_try and failure.kind != "too_long" and chats.exclude(condition__last_failure="").exists():
        return ReplyState.BLOCKED
    # A server that takes the condition's other requests objects to this message.
    if failure.kind == "refused" and has_replied:
        return ReplyState.FILTERED
    return ReplyState.BLOCKED if failure.is_fatal else ReplyState.FAILED


def _wait_after(call: Call, failure: ModelFailure) -> timedelta:
    least = LAST_WAIT_SECONDS if failure.is_passing and call.exchange.attempt >= TRIES - 1 else 0
    return timedelta(seconds=min(max(failure.retry_after or 0, least), LONGEST_WAIT_SECONDS))


def _pause_study(chat: LiveChat, failure: str) -> None:
    # A lead on trial sees the failure at once, and may be trying a condition that is off.
    if not chat.tried_by_id:
        transaction.on_commit(partial(budget.pause_for_failure, chat.condition, failure))


def _meta(call: Call, reply: Reply) -> dict[str, Any]:
    used = {name: value for name, value in call.sampling.items() if name not in reply.left_out}
    return call.exchange.meta | {
        "model": reply.model,
        "endpoint": call.endpoint.name,
        **{name: value for name, value in used.items() if value is not None},
        "finish_reason": reply.finish_reason,
        "prompt_tokens": reply.usage.prompt_tokens,
        "completion_tokens": reply.usage.completion_tokens,
        "attempts": call.exchange.attempt,
    }
