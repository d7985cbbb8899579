"""What a server takes, learnt from its refusals.

`Endpoint.learnt` may hold `refused` (fields of a request, and `system` for that role) and, in tokens,
`longest_reply`, `prompt_overhead` (put before a prompt by the server) and `reply_overrun`.
`starts_in_thought` says whether its template opens a thinking tag, which the reply then only closes. It is
absent until a reply has shown which.

OpenAI's limits on a strict JSON schema.
"""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _

from annotation.llm.endpoints.costs import Usage
from annotation.models.llm import Endpoint

Learnt = dict[str, Any]
_FIELDS = ("max_tokens", "temperature", "seed", "stream_options", "stream", "response_format")
# A value that is only out of range is the lead's to mend, and must not lose the field for good.
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown (name|field|param)|unrecogni[sz]ed|not permitted|deprecated|unavailable"
)
_LONGEST_REPLY = re.compile(
    r"max_(?:completion_)?tokens.{0,80}?(?:at most|less than or equal to|>) `?(\d{3,7})\b"
)
_NO_SYSTEM_ROLE = re.compile(
    r"system role (is )?not supported|developer instruction is not enabled|does not support \W{1,2}system\b"
)
_lock = threading.Lock()


def adapted(request: dict[str, Any], learnt: Learnt) -> dict[str, Any]:
    body, refused = dict(request), learnt.get("refused", [])
    body["max_tokens"] = min(body["max_tokens"], learnt.get("longest_reply", body["max_tokens"]))
    # Never both, and the old name first: Ollama ignores the new one, and would write without a limit.
    if "max_tokens" in refused:
        body["max_completion_tokens"] = body["max_tokens"]
    if "stream" in refused:
        body.pop("stream_options", None)
    body = {name: value for name, value in body.items() if name not in refused}
    if "response_format" in refused and "response_format" in request:
        schema = json.dumps(request["response_format"]["json_schema"]["schema"], ensure_ascii=False)
        first, *rest = body["messages"]
        asking = f"{first['content']}\n\nReply in JSON with this schema:\n{schema}"
        body |= {"messages": [first | {"content": asking}, *rest], "response_format": {"type": "json_object"}}
    if "system" in refused:
        body["messages"] = _without_system_role(body["messages"])
    return body


def _without_system_role(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    first, *rest = messages
    if first["role"] != "system":
        return messages
    if rest and rest[0]["role"] == "user":
        return [{"role": "user", "content": f"{first['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
    return [first | {"role": "user"}, *rest]


def after_refusal(learnt: Learnt, body: dict[str, Any], kind: str, said: Any) -> Learnt | None:
    """What to try next, if the server's error names something in `body` that we can do without."""
    # Groq's limit on a reply reads like an overflow, and llama.cpp gives a template's error as a 500.
    if kind not in ("refused", "too_long", "busy"):
        return None
    signs, refused = str(said).lower(), learnt.get("refused", [])
    limit = body.get("max_tokens") or body["max_completion_tokens"]
    if (found := _LONGEST_REPLY.search(signs)) and 0 < int(found[1]) < limit:
        return learnt | {"longest_reply": int(found[1])}
    if _NO_SYSTEM_ROLE.search(signs) and body["messages"][0]["role"] == "system":
        return learnt | {"refused": sorted([*refused, "system"])}
    if kind != "refused" or not _UNSUPPORTED.search(signs):
        return None
    param = said.get("param") if isinstance(said, dict) else None
    for name in [param] if param in _FIELDS else _FIELDS:
        if name in body and name not in refused and re.search(rf"\b{name}\b", signs):
            return learnt | {"refused": sorted([*refused, name])}
    return None


def note(endpoint: Endpoint, learnt: Learnt) -> None:
    """In memory only, since calls are made on threads that have no database connection."""
    with _lock:
        merged = endpoint.learnt | learnt
        if refused := {*endpoint.learnt.get("refused", []), *learnt.get("refused", [])}:
            merged["refused"] = sorted(refused)
        for name in ("prompt_overhead", "reply_overrun", "starts_in_thought"):
            if name in endpoint.learnt:
                merged[name] = max(merged[name], endpoint.learnt[name])
        if merged != endpoint.learnt:
            endpoint.learnt, endpoint.has_unsaved_learning = merged, True


def note_usage(endpoint: Endpoint, usage: Usage, most: Usage) -> None:
    """Widens the bound for later calls where the server's count has passed it."""
    if usage.prompt_tokens > most.prompt_tokens:
        note(endpoint, {"prompt_overhead": usage.prompt_tokens})
    if usage.completion_tokens > most.completion_tokens:
        note(endpoint, {"reply_overrun": 2 * usage.completion_tokens})


def refused_sampling(endpoint: Endpoint) -> list[str]:
    return [name for name in endpoint.learnt.get("refused", []) if name in ("temperature", "seed")]


def remember(endpoint: Endpoint, *, afresh: bool = False) -> None:
    """Stores what calls with this object have learnt, unless it has since been pointed elsewhere."""
    with _lock:
        is_new, endpoint.has_unsaved_learning = endpoint.has_unsaved_learning, False
    if is_new:
        same = Endpoint.objects.filter(pk=endpoint.pk, base_url=endpoint.base_url, model=endpoint.model)
        # Another call may have found that out since this one began.
        if not afresh and same.filter(learnt__starts_in_thought=True).exists():
            endpoint.learnt = endpoint.learnt | {"starts_in_thought": True}
        same.update(learnt=endpoint.learnt)


def described(endpoint: Endpoint) -> list[str]:
    words = {
        "max_tokens": _("It takes max_completion_tokens in place of max_tokens."),
        "temperature": _("It takes no temperature, so it uses its own."),
        "seed": _("It takes no seed."),
        "stream_options": _("It counts no tokens in a live chat, so the most that they could be is counted."),
        "stream": _("It does not stream, so a live chat shows each reply whole."),
        "response_format": _("It takes no strict schema, so the schema goes in the prompt."),
        "system": _("It takes no system message, so that goes before the user's first words."),
    }
    lines = [words[name] for name in endpoint.learnt.get("refused", [])]
    if endpoint.learnt.get("starts_in_thought"):
        lines.append(_("Its replies begin with thinking, so a live chat shows nothing until that has ended."))
    if longest := endpoint.learnt.get("longest_reply"):
        lines.append(_("It writes at most %d tokens in a reply.") % longest)
    if endpoint.learnt.get("reply_overrun"):
        lines.append(_("It has billed more than a reply's limit, so it may pass a spending limit."))
    return lines


MOST_ENUM_VALUES = 1000
MOST_PROPERTIES = 5000
MOST_LEVELS = 10
MOST_CHARACTERS = 120_000


def fits_strict(schema: Mapping[str, Any]) -> bool:
    parts = list(_parts(schema, 0))
    values = [value for part, _level in parts for value in part.get("enum", ())]
    properties = [name for part, _level in parts for name in part.get("properties", ())]
    constants = [part["const"] for part, _level in parts if "const" in part]
    names = [*values, *properties, *constants, *schema.get("$defs", ())]
    return (
        len(values) <= MOST_ENUM_VALUES
        and len(properties) <= MOST_PROPERTIES
        and max(level for _part, level in parts) <= MOST_LEVELS
        and sum(len(str(name)) for name in names) <= MOST_CHARACTERS
    )


def _parts(schema: Mapping[str, Any], level: int) -> Iterator[tuple[Mapping[str, Any], int]]:
    """A definition counts once, however often it is referred to."""
    level += "properties" in schema
    yield schema, level
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for each in [*inner, *schema.get("anyOf", ()), schema.get("items")]:
        if isinstance(each, Mapping):
            yield from _parts(each, level)
