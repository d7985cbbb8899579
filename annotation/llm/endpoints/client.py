"""Chat completions. A call touches no database and may come from any thread. Callers decide on retries."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from django.utils.translation import gettext as _

from annotation.llm.endpoints import capabilities, transport
from annotation.llm.endpoints.capabilities import remember
from annotation.llm.endpoints.costs import (
    Messages,
    Schema,
    Usage,
    cost_of,
    estimate_prompt,
    estimate_tokens,
    most_cost,
    most_usage,
    reply_limit,
)
from annotation.llm.endpoints.failures import ModelFailure, too_long
from annotation.llm.endpoints.replies import Reader, Reply, Retraction
from annotation.llm.endpoints.transport import LONGEST_CALL
from annotation.models.llm import Endpoint

__all__ = [
    "LONGEST_CALL",
    "ModelFailure",
    "Reply",
    "Retraction",
    "Usage",
    "complete",
    "cost_of",
    "estimate_prompt",
    "estimate_tokens",
    "most_cost",
    "most_usage",
    "remember",
    "reply_limit",
    "require_prices",
    "stream",
]

# A slow model's. A time-out allows for what is written in silence: thinking, or a reply that is not streamed.
_TOKENS_A_SECOND = 25


def require_prices(endpoint: Endpoint) -> None:
    if not endpoint.is_priced:
        words = _(
            "The model %(name)s has no prices, so no spending limit would hold. "
            "Enter them under Settings, Models, or mark it as free."
        )
        raise ModelFailure(words % {"name": endpoint}, kind="unpriced")


def complete(
    endpoint: Endpoint,
    messages: Messages,
    *,
    temperature: float = 1,
    max_tokens: int = 512,
    seed: int | None = None,
    schema: Schema | None = None,
    timeout: float | None = None,
) -> Reply:
    """`max_tokens` is for the visible reply. Pass the endpoint to `remember` afterwards."""
    timeout = timeout or 120 + max_tokens / _TOKENS_A_SECOND
    *_pieces, reply = _call(
        endpoint, messages, max_tokens, schema, timeout, temperature=temperature, seed=seed
    )
    assert isinstance(reply, Reply)
    return reply


def stream(
    endpoint: Endpoint,
    messages: Messages,
    *,
    temperature: float = 1,
    max_tokens: int = 512,
    seed: int | None = None,
    schema: Schema | None = None,
    timeout: float = 60,
) -> Generator[str | Retraction | Reply, None, None]:
    """Yields pieces of text, then the whole Reply. Closing it hangs up. `timeout` bounds each silence."""
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    return _call(
        endpoint, messages, max_tokens, schema, timeout, temperature=temperature, seed=seed, **streaming
    )


def _call(
    endpoint: Endpoint,
    messages: Messages,
    max_tokens: int,
    schema: Schema | None,
    timeout: float,
    **fields: Any,
) -> Generator[str | Retraction | Reply, None, None]:
    require_prices(endpoint)
    most, limit = most_usage(endpoint, messages, max_tokens, schema), reply_limit(endpoint, max_tokens)
    # Ollama would drop the oldest messages without a word.
    if endpoint.context_size and estimate_prompt(messages) + limit > endpoint.context_size:
        raise too_long()
    request = {name: value for name, value in fields.items() if value is not None} | {
        "model": endpoint.model,
        "messages": [dict(message) for message in messages],
        "temperature": float(fields["temperature"]),
        "max_tokens": limit,
    }
    if schema is not None:
        described = {"name": "labels", "strict": True, "schema": schema}
        request["response_format"] = {"type": "json_schema", "json_schema": described}
    timeout += endpoint.thinking_tokens / _TOKENS_A_SECOND
    reader = Reader(endpoint, most, is_live="stream" in fields, has_schema=schema is not None)
    try:
        body = yield from _send_until_taken(endpoint, request, reader, timeout)
    except ModelFailure as failure:
        # A server that took the request may have gone on to the end without us.
        if failure.kind in ("timeout", "broken", "cut_off"):
            failure.usage = most
        elif reader.has_begun:
            failure.usage = reader.usage
        raise
    capabilities.note_usage(endpoint, reader.usage, most)
    try:
        reply = reader.reply(tuple(name for name in ("temperature", "seed") if name in request.keys() - body))
    except ModelFailure as failure:
        failure.usage = reader.usage
        raise
    if not reader.shown:
        yield reply.text
    yield reply


def _send_until_taken(
    endpoint: Endpoint, request: dict[str, Any], reader: Reader, timeout: float
) -> Generator[str | Retraction, None, dict[str, Any]]:
    """Gives the body that the server took. A refused one is not billed, and each round mends one thing."""
    learnt = endpoint.learnt
    while True:
        body = capabilities.adapted(request, learnt)
        try:
            with closing(transport.answers(endpoint, body, timeout)) as answers:
                for answer in answers:
                    if not reader.has_begun:
                        # Only now, so that a wrong guess at what was refused is not kept.
                        capabilities.note(endpoint, learnt)
                    yield from reader.take(answer)
        except transport.Rejected as rejected:
            if not (mended := capabilities.after_refusal(learnt, body, rejected.failure.kind, rejected.said)):
                raise rejected.failure from None
            learnt = mended
            continue
        except ModelFailure as failure:
            # After the finish reason only the token counts can be missing.
            if not (reader.reason and failure.kind in ("timeout", "broken")):
                raise
        return body
