"""The Test button: two small requests, of the kinds that a labelling run and a live chat send."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _

from accounts.models import User
from annotation.llm.endpoints import capabilities
from annotation.llm.endpoints.client import ModelFailure, Reply, complete, stream
from annotation.llm.endpoints.services import change_endpoint
from annotation.models.llm import Endpoint

USUAL_THINKING_TOKENS = 4096
_MESSAGES = [
    {"role": "system", "content": "Label the message's tone. Reply in JSON."},
    {"role": "user", "content": "Good morning!"},
]
_TONES = ["friendly", "hostile"]
_SCHEMA = {
    "type": "object",
    "properties": {"tone": {"$ref": "#/$defs/tone"}},
    "required": ["tone"],
    "additionalProperties": False,
    "$defs": {"tone": {"anyOf": [{"type": "string", "enum": _TONES}, {"type": "null"}]}},
}


@dataclass(frozen=True)
class Trial:
    model: str
    notes: list[str]
    has_faults: bool


def try_endpoint(endpoint: Endpoint, *, actor: User | None) -> Trial:
    """Learns afresh, since servers change. A model that thinks, and has no room for it, gets some."""
    endpoint.learnt = {}
    had_room = bool(endpoint.thinking_tokens)
    reply = _with_room(endpoint, _label)
    replies, notes = [reply], []
    try:
        replies.append(_with_room(endpoint, _chat))
    except ModelFailure as failure:
        notes.append(_("It failed a request of the kind that a live chat sends. %s") % failure)
    # Whatever the server puts before a prompt is no longer than these whole ones.
    overhead = max((each.usage.prompt_tokens for each in replies if not each.usage.is_estimated), default=0)
    capabilities.note(endpoint, {"prompt_overhead": overhead})
    capabilities.remember(endpoint, afresh=True)
    notes += capabilities.described(endpoint)
    if (room := endpoint.thinking_tokens) and not had_room:
        change_endpoint(endpoint, actor=actor, thinking_tokens=room)
        notes.append(_("It thinks before it replies, so its room for thinking is now %d tokens.") % room)
    if not (keeps_to_schema := _keeps_to_schema(reply)):
        notes.append(_("Its reply did not keep to the schema, so it may label little. Chats need no schema."))
    if reply.usage.is_estimated:
        notes.append(_("It counts no tokens, so spending is taken as the most that it could be."))
    return Trial(reply.model, notes, has_faults=len(replies) < 2 or not keeps_to_schema)


def _with_room(endpoint: Endpoint, ask: Callable[[Endpoint], Reply]) -> Reply:
    """Gives room for thinking, in memory, if the reply shows a need. Some think only without a schema."""
    if endpoint.thinking_tokens:
        return ask(endpoint)
    reply = None
    try:
        reply = ask(endpoint)
    except ModelFailure as failure:
        if failure.kind != "cut_off":
            raise
    # OpenAI's reasoning models, which refuse max_tokens, may not think at all about so easy a question.
    if reply and not reply.has_thought and "max_tokens" not in endpoint.learnt.get("refused", []):
        return reply
    # A small context must keep most of its room for the conversation.
    endpoint.thinking_tokens = min(USUAL_THINKING_TOKENS, (endpoint.context_size or 10**8) // 4)
    return reply if reply and not reply.is_cut_off else ask(endpoint)


def _label(endpoint: Endpoint) -> Reply:
    return complete(endpoint, _MESSAGES, temperature=0, max_tokens=128, seed=0, schema=_SCHEMA, timeout=60)


def _chat(endpoint: Endpoint) -> Reply:
    """With no system message, since some templates then add a long one of their own."""
    # Only a reply that has room to end shows whether it began with thinking.
    limit = min(512, (endpoint.context_size or 10**8) // 4)
    *_pieces, reply = stream(endpoint, _MESSAGES[1:], temperature=0.7, max_tokens=limit)
    assert isinstance(reply, Reply)
    return reply


def _keeps_to_schema(reply: Reply) -> bool:
    with suppress(ValueError, RecursionError):
        return json.loads(reply.text) in [{"tone": tone} for tone in (*_TONES, None)]
    return False
