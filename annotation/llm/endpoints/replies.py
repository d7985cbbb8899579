"""Reading a reply, whole or in chunks, and keeping the model's thinking out of it."""

import re
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from annotation.llm.endpoints import capabilities
from annotation.llm.endpoints.costs import Usage, counted_usage, most_tokens
from annotation.llm.endpoints.failures import (
    ModelFailure,
    broken,
    cut_off,
    failure_of,
    filtered,
    may_be_thinking,
    unreadable,
)
from annotation.models.llm import Endpoint
from datasets.formats.storable_text import storable

_THINKING_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought")}
# Some chat templates open the tag themselves, so that the reply only closes it.
_CLOSING_TAG = re.compile("|".join(_THINKING_TAGS.values()))
_LONGEST_TAG = max(map(len, _THINKING_TAGS.values()))


class Retraction:
    """In a stream: the text so far has turned out to be thinking."""


@dataclass(frozen=True)
class Reply:
    """`left_out` names the sampling settings that the server does not take, and so were not used."""

    text: str
    finish_reason: str
    usage: Usage
    model: str
    left_out: tuple[str, ...] = ()
    has_thought: bool = False

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"


class Reader:
    def __init__(self, endpoint: Endpoint, most: Usage, *, is_live: bool, has_schema: bool) -> None:
        self.endpoint, self.most, self.is_live, self.has_schema = endpoint, most, is_live, has_schema
        self.starts_in_thought: bool | None = endpoint.learnt.get("starts_in_thought")
        self.reason, self.model = "", endpoint.model
        self.has_begun = self.has_thought = self.has_declined = False
        self.told: Any = None
        self.text = ""
        # The server has set the thinking apart, or its closing tag has come.
        self.is_past_thought = False
        self.written = self.shown = 0

    def take(self, answer: Any) -> list[str | Retraction]:
        """Gives what this completion or chunk changes in the visible reply."""
        self.has_begun = True
        try:
            if error := answer.get("error"):
                raise failure_of(None, error, {})
            if "choices" not in answer and "usage" not in answer:
                raise unreadable()
            self.told, self.model = answer.get("usage") or self.told, answer.get("model") or self.model
            choice = (answer.get("choices") or [{}])[0]
            self.reason = str(choice.get("finish_reason") or self.reason)
            message = choice.get("message") or choice.get("delta") or {}
            text = message.get("content") or ""
            if isinstance(text, list):
                self.has_thought |= any(each.get("type") == "thinking" for each in text)
                text = "".join(each["text"] for each in text if each.get("type") == "text")
            thought = message.get("reasoning") or message.get("reasoning_content") or ""
            self.has_thought |= bool(thought)
            self.has_declined |= bool(message.get("refusal"))
            self.written += most_tokens(f"{thought}{text}{message.get('refusal') or ''}")
            self.is_past_thought |= self.has_thought and not self.text and not self.starts_in_thought
            return self._visible(text)
        except (AttributeError, KeyError, TypeError):
            raise unreadable() from None

    def _visible(self, text: str) -> list[str | Retraction]:
        """Holds back the start of a reply for as long as it may be thinking."""
        changes: list[str | Retraction] = []
        unsearched = max(0, len(self.text) - _LONGEST_TAG)
        self.text = (self.text + text).lstrip()
        if (not self.is_past_thought or self._awaited_tag()) and (end := self._end_of_thought(unsearched)):
            changes += [Retraction()] if self.shown else []
            self.text, self.shown = self.text[end:].lstrip(), 0
            self.has_thought = self.is_past_thought = True
        is_plain = self.is_past_thought or self.starts_in_thought is False
        may_open = self._awaited_tag() or any(tag.startswith(self.text) for tag in _THINKING_TAGS)
        if is_plain and not may_open and (piece := self.text[self.shown :]):
            self.shown = len(self.text)
            changes.append(_storable(piece))
        return changes

    def _awaited_tag(self) -> str | None:
        return next((end for start, end in _THINKING_TAGS.items() if self.text.startswith(start)), None)

    def _end_of_thought(self, unsearched: int) -> int | None:
        awaited = self._awaited_tag()
        for tag in _CLOSING_TAG.finditer(self.text, unsearched):
            if tag[0] == awaited:
                return tag.end()
            if not awaited and not self._is_quoted(tag):
                capabilities.note(self.endpoint, {"starts_in_thought": True})
                return tag.end()
        return None

    def _is_quoted(self, tag: re.Match[str]) -> bool:
        """A reply may speak of the tag, and labels may quote a chat that has it."""
        before = self.text[: tag.start()]
        if self.has_schema and before.startswith(("{", "```")):
            return not before.endswith("\n")
        if self.starts_in_thought:
            return False
        return before.endswith(("`", '"', "'")) or tag[0].replace("/", "") in before

    @property
    def usage(self) -> Usage:
        """Without the server's count, the most that it can have been."""
        if counted := counted_usage(self.told):
            return counted
        # Thinking may be hidden, and may take the reply's share of the limit too.
        if self.reason == "length" or self.endpoint.thinking_tokens:
            return self.most
        # One more for the token that ends a reply.
        return Usage(self.most.prompt_tokens, min(self.written + 1, self.most.completion_tokens), True)

    def reply(self, left_out: tuple[str, ...]) -> Reply:
        is_cut_off, is_unclosed = self.reason == "length", not self.is_past_thought
        is_all_thought = self._awaited_tag() or (self.starts_in_thought and is_unclosed and is_cut_off)
        text = "" if is_all_thought else self.text
        if self.reason == "error":
            raise broken()
        if self.reason.startswith("content_filter"):
            raise filtered()
        if self.has_declined or self.reason == "refusal":
            raise ModelFailure(_("The model declined to answer."), kind="declined")
        if not _storable(text).strip():
            if is_cut_off:
                raise cut_off()
            raise ModelFailure(_("The model gave no reply."), kind="empty")
        # A schema can keep a model from thinking, and a reply that is cut off may not have reached the tag.
        if self.starts_in_thought is None and not self.has_schema:
            if not (is_cut_off and is_unclosed):
                capabilities.note(self.endpoint, {"starts_in_thought": False})
            elif self.is_live:
                raise may_be_thinking()
        reason, model = _storable(self.reason)[:30] or "stop", _storable(str(self.model))[:200]
        has_thought = self.has_thought or self._has_counted_thinking()
        return Reply(_storable(text), reason, self.usage, model, left_out, has_thought)

    def _has_counted_thinking(self) -> bool:
        if (counted := counted_usage(self.told)) is None:
            return False
        details = self.told.get("completion_tokens_details")
        is_named = isinstance(details, dict) and bool(details.get("reasoning_tokens"))
        return is_named or counted.completion_tokens != self.told.get("completion_tokens")


def _storable(text: str) -> str:
    """A stream may send the halves of an emoji apart, so they are joined first."""
    return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), "")
