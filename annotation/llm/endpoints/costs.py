"""Tokens and their price: estimated, bounded before a call, and as the server counted them."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from annotation.models.llm import Endpoint

Messages = Sequence[Mapping[str, str]]
Schema = Mapping[str, Any]
_USUAL_TOKENS_AROUND = 4
# More than a chat template adds to one message.
_MOST_TOKENS_AROUND = 40
# Many tokenisers give each digit a token, which keeps the sign after it apart too.
_NUMBER = re.compile(r"[0-9]+[ -/:-@|\t]?")


@dataclass(frozen=True)
class Usage:
    """`completion_tokens` includes thinking."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_estimated: bool = False

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


def cost_of(endpoint: Endpoint, usage: Usage) -> Decimal:
    sent = usage.prompt_tokens * Decimal(endpoint.input_price)
    return (sent + usage.completion_tokens * Decimal(endpoint.output_price)) / 1_000_000


def estimate_tokens(text: str) -> int:
    """By bytes, since other scripts take more tokens a character than English does."""
    rest = _NUMBER.sub("", text)
    return len(text) - len(rest) + math.ceil(len(rest.encode(errors="replace")) / 4)


def estimate_prompt(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) + _USUAL_TOKENS_AROUND for message in messages)


def reply_limit(endpoint: Endpoint, max_tokens: int) -> int:
    """The limit that is sent, for a visible reply of up to `max_tokens`."""
    wanted = max_tokens + endpoint.thinking_tokens
    return min(wanted, endpoint.learnt.get("longest_reply", wanted))


def most_tokens(text: str) -> int:
    """No token is shorter than a byte, though a tokeniser may first spell out signs such as ㍿."""
    return max(len(each.encode(errors="replace")) for each in (text, unicodedata.normalize("NFKC", text)))


def most_usage(
    endpoint: Endpoint, messages: Messages, max_tokens: int, schema: Schema | None = None
) -> Usage:
    """An upper bound, to set aside before a call. A schema is billed as part of the prompt."""
    texts = [message["content"] for message in messages]
    if schema is not None:
        texts.append(json.dumps(schema, ensure_ascii=False))
    sent = sum(most_tokens(text) + _MOST_TOKENS_AROUND for text in texts)
    sent += endpoint.learnt.get("prompt_overhead", 0)
    received = reply_limit(endpoint, max_tokens) + endpoint.learnt.get("reply_overrun", 0)
    return Usage(sent, received, is_estimated=True)


def most_cost(
    endpoint: Endpoint, messages: Messages, max_tokens: int, schema: Schema | None = None
) -> Decimal:
    return cost_of(endpoint, most_usage(endpoint, messages, max_tokens, schema))


def counted_usage(told: Any) -> Usage | None:
    """From a reply's `usage`. Gemini counts thinking in the total alone, and some proxies give zeros."""
    if not isinstance(told, dict):
        return None
    sent, received, total = (
        count if isinstance(count := told.get(name), int) and 0 <= count < 10**8 else None
        for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    )
    if not sent or (received is None and total is None):
        return None
    return Usage(sent, max(received or 0, (total or 0) - sent))
