"""One reply, on a thread of the chat worker. It borrows a connection for each write, and holds none."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.collect.chat import spending
from annotation.collect.chat.drafts import WRITE_SECONDS, Draft, Writer, borrowed_connection
from annotation.collect.chat.models import ChatCondition, ChatState, Ending, Exchange, LiveChat, ReplyState
from annotation.endpoints import client
from annotation.endpoints.client import ModelFailure, Reply, Usage
from annotation.endpoints.models import Endpoint

TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 60
# More than any chat template adds to a message. Some add a system message of their own.
TOKENS_AROUND = 40
_writer = Writer()


@dataclass
class Call:
    exchange: Exchange
    chat: LiveChat
    condition: ChatCondition
    endpoint: Endpoint
    messages: list[dict[str, str]]
    draft: Draft

    @property
    def sampling(self) -> dict[str, Any]:
        return self.chat.script["sampling"]

    @property
    def most(self) -> Usage:
        """No token is shorter than a byte."""
        sent = sum(len(message["content"].encode()) + TOKENS_AROUND for message in self.messages)
        return Usage(sent, self.sampling["max_tokens"])

    @property
    def row(self) -> QuerySet[Exchange]:
        """Empty once the participant has asked again, finished or withdrawn."""
        return Exchange.objects.filter(pk=self.exchange.pk, attempt=self.exchange.attempt)


def write_reply(exchange_id: int, attempt: int) -> None:
    with borrowed_connection():
        call = _begin(exchange_id, attempt)
    if call is None:
        return
    # Read on another thread, so that this one can show signs of life while the model is silent.
    with ThreadPoolExecutor(1) as reader, _writer.keeping(call.draft):
        reading = reader.submit(_read, call)
        while wait([reading], WRITE_SECONDS).not_done and not call.draft.is_unwanted:
            _writer.write_if_due()
    with borrowed_connection():
        _end(call, reading.result())


def _read(call: Call) -> Reply | ModelFailure:
    try:
        with closing(
            client.stream(call.endpoint, call.messages, timeout=TIMEOUT_SECONDS, **call.sampling)
        ) as pieces:
            for piece in pieces:
                if isinstance(piece, Reply):
                    return piece
                call.draft.pieces.append(piece)
                if call.draft.is_unwanted:
                    break
    except ModelFailure as failure:
        return failure
    return ModelFailure("")


def _messages(chat: LiveChat, exchanges: list[Exchange]) -> list[dict[str, str]]:
    system = chat.script["system"]
    # Not as a turn: many chat templates refuse a conversation that the assistant opens.
    if greeting := chat.script["greeting"]:
        system += f"\n\nYou opened the conversation by saying:\n{greeting}"
    messages = [{"role": "system", "content": system}] if system else []
    for each in exchanges:
        messages.append({"role": "user", "content": each.message})
        if each.is_done:
            messages.append({"role": "assistant", "content": each.reply})
    return messages


@transaction.atomic
def _begin(exchange_id: int, attempt: int) -> Call | None:
    """Takes the exchange, and sets the call's cost aside. A limit ends the chat instead."""
    row = Exchange.objects.filter(pk=exchange_id, attempt=attempt, state=ReplyState.WAITING)
    chats = LiveChat.objects.select_for_update(no_key=True).filter(state=ChatState.OPEN, ending="")
    chat = chats.filter(pk__in=row.values("chat")).first()
    if chat is None or not row.update(state=ReplyState.STREAMING, touched_at=timezone.now()):
        return None
    exchanges = list(chat.exchanges.order_by("number"))
    condition = ChatCondition.objects.select_related("endpoint").get(pk=chat.condition_id)
    if condition.endpoint is None:
        Exchange.objects.filter(pk=exchange_id).update(state=ReplyState.FAILED)
        return None
    messages = _messages(chat, exchanges)
    call = Call(exchanges[-1], chat, condition, condition.endpoint, messages, Draft(exchange_id, attempt))
    setup = spending.lock(condition.setup_id)
    if chat.tokens + call.most.total_tokens > setup.token_limit:
        chat.ending = Ending.TOKENS
    elif not spending.reserve(setup, condition, client.cost_of(call.endpoint, call.most)):
        chat.ending = Ending.SPENDING
    else:
        return call
    chat.save(update_fields=["ending"])
    return None


def _usage_of(call: Call, outcome: Reply | ModelFailure) -> Usage:
    if isinstance(outcome, Reply):
        return outcome.usage
    # A server that began to answer gives no count, and may have gone on to the end.
    may_be_billed = call.draft.pieces or outcome.kind in ("timeout", "broken", "empty")
    sent = client.estimate_prompt(call.messages)
    return Usage(sent, call.sampling["max_tokens"]) if may_be_billed else Usage()


@transaction.atomic
def _end(call: Call, outcome: Reply | ModelFailure) -> None:
    usage, now = _usage_of(call, outcome), timezone.now()
    chat = LiveChat.objects.filter(pk=call.chat.pk)
    chat.update(tokens=F("tokens") + usage.total_tokens)
    if isinstance(outcome, Reply):
        failure = ""
        is_ours = call.row.update(state=ReplyState.DONE, reply=outcome.text, meta=_meta(call, outcome))
        ending = Ending.TURNS if call.exchange.number + 1 >= call.chat.most_turns else ""
    else:
        failure = str(outcome)
        retry_at = now + timedelta(seconds=min(outcome.retry_after or 0, LONGEST_WAIT_SECONDS))
        is_ours = call.row.update(state=ReplyState.FAILED, reply="", failure=failure, retry_at=retry_at)
        ending = Ending.TOKENS if outcome.kind == "too_long" else ""
    if is_ours and ending:
        chat.update(ending=ending)
    reserved, cost = (client.cost_of(call.endpoint, each) for each in (call.most, usage))
    spending.settle(call.condition, reserved=reserved, cost=cost, tokens=usage.total_tokens, failure=failure)


def _meta(call: Call, reply: Reply) -> dict[str, Any]:
    return {
        "model": reply.model,
        "endpoint": call.endpoint.name,
        **{name: value for name, value in call.sampling.items() if value is not None},
        "finish_reason": reply.finish_reason,
        "prompt_tokens": reply.usage.prompt_tokens,
        "completion_tokens": reply.usage.completion_tokens,
        "attempts": call.exchange.attempt,
    }
