"""Chat completions. Each call is tried once and touches no database: the caller decides about retries."""

import json
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import httpx
from django.utils.translation import gettext as _

from accounts import outbound, vault
from accounts.refusal import Refusal
from annotation.endpoints.failures import ModelFailure, broken, failure_of, too_long, unreadable
from annotation.endpoints.models import Endpoint

__all__ = [
    "ModelFailure",
    "Reply",
    "Usage",
    "complete",
    "cost_of",
    "estimate_prompt",
    "estimate_tokens",
    "stream",
]

Messages = Sequence[Mapping[str, str]]
LONGEST_CALL = 600
LARGEST_ANSWER = 16 * 2**20
_TOKENS_AROUND_A_MESSAGE = 4


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_estimated: bool = False

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str
    usage: Usage
    model: str

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"


def estimate_tokens(text: str) -> int:
    """By bytes, since other scripts take more tokens a character than English does."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def estimate_prompt(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) + _TOKENS_AROUND_A_MESSAGE for message in messages)


def cost_of(endpoint: Endpoint, usage: Usage) -> Decimal:
    sent = usage.prompt_tokens * Decimal(endpoint.input_price)
    return (sent + usage.completion_tokens * Decimal(endpoint.output_price)) / 1_000_000


def complete(
    endpoint: Endpoint,
    messages: Messages,
    *,
    temperature: float = 1,
    max_tokens: int = 512,
    seed: int | None = None,
    schema: Mapping[str, Any] | None = None,
    timeout: float = 120,
) -> Reply:
    body = _request(endpoint, messages, temperature, max_tokens, seed, schema)
    with _posted(endpoint, body, timeout) as response:
        return _whole_reply(endpoint, messages, response)


def stream(
    endpoint: Endpoint,
    messages: Messages,
    *,
    temperature: float = 1,
    max_tokens: int = 512,
    seed: int | None = None,
    schema: Mapping[str, Any] | None = None,
    timeout: float = 60,
) -> Generator[str | Reply, None, None]:
    """Yields pieces of text, then the whole Reply. Closing it hangs up. `timeout` bounds each silence."""
    body = _request(endpoint, messages, temperature, max_tokens, seed, schema)
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    with _posted(endpoint, body, timeout) as response:
        if "json" in response.headers.get("content-type", ""):
            reply = _whole_reply(endpoint, messages, response)
            yield reply.text
        else:
            reply = yield from _streamed_reply(endpoint, messages, response)
    yield reply


def completions_url(base_url: str) -> str:
    """Providers give their address as a bare host, with `/v1` or the like, or in full."""
    url = httpx.URL(base_url)
    path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path.strip("/") else "/v1"
    return str(url.copy_with(path=f"{path}/chat/completions"))


def _request(
    endpoint: Endpoint,
    messages: Messages,
    temperature: float,
    max_tokens: int,
    seed: int | None,
    schema: Mapping[str, Any] | None,
) -> dict[str, Any]:
    # Ollama would drop the oldest messages without a word.
    if endpoint.context_size and estimate_prompt(messages) + max_tokens > endpoint.context_size:
        raise too_long()
    body: dict[str, Any] = {
        "model": endpoint.model,
        "messages": [dict(message) for message in messages],
        "temperature": float(temperature),
        "max_tokens": max_tokens,
    }
    if seed is not None:
        body["seed"] = seed
    if schema is not None:
        described = {"name": "labels", "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


@contextmanager
def _posted(endpoint: Endpoint, body: dict[str, Any], timeout: float) -> Iterator[httpx.Response]:
    try:
        headers = {"Content-Type": "application/json"}
        if endpoint.sealed_key:
            headers["Authorization"] = f"Bearer {vault.unseal(endpoint.sealed_key)}"
        url = completions_url(endpoint.base_url)
        with (
            outbound.client(timeout=timeout, within=LONGEST_CALL) as http,
            http.stream("POST", url, content=json.dumps(body), headers=headers) as response,
        ):
            if not response.is_success:
                raise failure_of(response.status_code, b"".join(_chunks(response)), response.headers)
            yield response
    except ModelFailure:
        raise
    except Refusal as refusal:
        raise ModelFailure(str(refusal)) from None
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise ModelFailure(_("The model's server cannot be reached."), True, kind="unreachable") from None
    except httpx.TimeoutException:
        raise ModelFailure(_("The model took too long to answer."), True, kind="timeout") from None
    except httpx.HTTPError:
        raise broken() from None


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if size > LARGEST_ANSWER:
            raise unreadable()
        yield chunk


def _events(response: httpx.Response) -> Iterator[bytes]:
    # Split as bytes: as text, U+2028 inside a reply would end the line.
    rest = b""
    for chunk in _chunks(response):
        *lines, rest = (rest + chunk).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and line[5:].strip():
                yield line[5:].strip()
    if rest.removeprefix(b"data:").strip() == b"[DONE]":
        yield b"[DONE]"


def _parsed(raw: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(raw.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise unreadable() from None
    if not isinstance(answer, dict):
        raise unreadable()
    if error := answer.get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        raise failure_of(code if isinstance(code, int) and 400 <= code < 600 else 500, error, {})
    return answer


def _first_choice(answer: dict[str, Any], part: str) -> tuple[str, str]:
    """Its text and its finish reason. Thinking comes in other fields, and is left there."""
    try:
        choice = (answer.get("choices") or [{}])[0]
        text = (choice.get(part) or {}).get("content") or ""
        if isinstance(text, list):
            text = "".join(each["text"] for each in text if each.get("type") == "text")
        return text.replace("\0", ""), str(choice.get("finish_reason") or "")
    except (AttributeError, KeyError, TypeError):
        raise unreadable() from None


def _whole_reply(endpoint: Endpoint, messages: Messages, response: httpx.Response) -> Reply:
    answer = _parsed(b"".join(_chunks(response)))
    if "choices" not in answer:
        raise unreadable()
    return _reply(endpoint, messages, *_first_choice(answer, "message"), answer)


def _streamed_reply(
    endpoint: Endpoint, messages: Messages, response: httpx.Response
) -> Generator[str, None, Reply]:
    pieces, reason = [], ""
    facts: dict[str, Any] = {}
    try:
        for event in _events(response):
            if event == b"[DONE]":
                reason = reason or "stop"
                break
            answer = _parsed(event)
            for name in ("usage", "model"):
                if answer.get(name):
                    facts[name] = answer[name]
            piece, ended = _first_choice(answer, "delta")
            reason = ended or reason
            if piece:
                pieces.append(piece)
                yield piece if piece.isascii() else _storable(piece)
    except httpx.HTTPError:
        # After the finish reason only the token counts can be missing.
        if not reason:
            raise
    if not reason:
        raise broken()
    return _reply(endpoint, messages, "".join(pieces), reason, facts)


def _storable(text: str) -> str:
    """No database takes half of a surrogate pair, and Postgres takes no NUL."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")


def _reply(endpoint: Endpoint, messages: Messages, text: str, reason: str, facts: dict[str, Any]) -> Reply:
    if reason == "error":
        raise broken()
    if not text.strip():
        if reason == "length":
            words = _("The model used up its tokens before it wrote a reply. Allow it more tokens.")
            raise ModelFailure(words, kind="empty")
        raise ModelFailure(_("The model gave no reply."), reason != "content_filter", kind="empty")
    told = facts["usage"] if isinstance(facts.get("usage"), dict) else {}
    counts = [told.get(name) for name in ("prompt_tokens", "completion_tokens")]
    if all(isinstance(count, int) and 0 <= count < 10**8 for count in counts):
        usage = Usage(told["prompt_tokens"], told["completion_tokens"])
    else:
        usage = Usage(estimate_prompt(messages), estimate_tokens(text), is_estimated=True)
    model = _storable(str(facts.get("model") or endpoint.model))[:200]
    return Reply(_storable(text), _storable(reason)[:30] or "stop", usage, model)
