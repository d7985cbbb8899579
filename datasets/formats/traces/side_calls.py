"""Tells the chat's own calls from those that an application makes beside them, such as for a title."""

import re
from dataclasses import dataclass

from datasets.formats.traces.history import exchanges, wording
from datasets.formats.traces.spans import Call

# A side call is made just before or after the reply that it serves.
_NEAR = 6
_NAME = re.compile(
    r"(?<![a-z])(title|guard|moderat|rewrit|rephras|condens|classif|router|judge|grader|follow.?up)", re.I
)
_TASK = re.compile(
    r"\b(generate|write|create|give|suggest|provide)\b.{0,60}\b(title|tags|follow-up questions|search quer)"
    r"|\b(rewrite|rephrase|reformulate|condense)\b.{0,60}\b(query|question)|\bstandalone question"
    r"|\b(classify|categori[sz]e|moderate)\b|\b(guardrail|classifier|moderator|title generator)\b"
    r"|\b(is|check|whether|determine|decide)\b.{0,60}\b(safe|unsafe|harmful|toxic|violat|jailbreak|on.topic)",
    re.I,
)


@dataclass
class _Words:
    """What is compared of a call."""

    call: Call
    system: str
    prompt: str
    asked: str
    reply: str
    past: set[tuple[str, str]]

    def quotes(self, other: "_Words") -> bool:
        return bool(other.asked) and other.asked != self.asked and other.asked in self.asked

    def is_about(self, other: "_Words") -> bool:
        has_reply = bool(other.reply) and other.reply in self.asked
        return self.asked == other.asked or self.quotes(other) or other.quotes(self) or has_reply

    def shares_trace(self, other: "_Words") -> bool:
        return self.call.span.trace == other.call.span.trace


def split(calls: list[Call]) -> tuple[list[Call], list[tuple[Call, Call]]]:
    """The chat's calls, and each side call with the call that it served. `calls` are in order of time."""
    every = list(map(_words, calls))
    resent = {exchange for each in every for exchange in each.past}
    # What a later call sends as history was part of the chat.
    certain = {index for index, each in enumerate(every) if (each.asked, each.reply) in resent}
    chat, side = dict(enumerate(every)), {}
    for is_side in (_says_so, _retells, _is_lesser):
        for index, each in reversed(list(chat.items())):
            if index in certain or each.call.span.kind != "model":
                continue
            near = [n for n in range(index - _NEAR, index + _NEAR + 1) if n != index and n in chat]
            if any(is_side(each, chat[n], n in certain) for n in near):
                side[index] = chat.pop(index)

    def served(index: int) -> Call:
        each = side[index]
        near = [n for n in range(index - _NEAR, index + _NEAR + 1) if n in chat] or chat
        best = min(
            near, key=lambda n: (not each.shares_trace(chat[n]), not each.is_about(chat[n]), abs(n - index))
        )
        return calls[best]

    return [each.call for each in chat.values()], [(calls[index], served(index)) for index in sorted(side)]


def _words(call: Call) -> _Words:
    *past, now = exchanges(call.sent)
    return _Words(
        call,
        " ".join(turn["text"] for turn in call.sent if turn["role"] == "system"),
        now.prompt["text"] if now.prompt else "",
        now.asked,
        wording(call.received[-1]) if call.received else "",
        {(each.asked, wording(each.reply)) for each in past if each.reply},
    )


def _says_so(call: _Words, other: _Words, _is_certain: bool) -> bool:
    """By its name or its instructions. A person too may ask for a title, but not inside another's trace."""
    is_beside = call.shares_trace(other)
    if _is_named(other) or not (is_beside or call.is_about(other)):
        return False
    if _is_named(call):
        return True
    if _TASK.search(other.system[:200]) and call.system != other.system and not _TASK.search(call.prompt):
        return False
    if call.system != other.system and _TASK.search(call.system[:200]):
        return True
    if call.quotes(other) and (is_beside or not call.past):
        return bool(_TASK.search(call.prompt.replace(other.prompt, " ")[:400]))
    return (
        is_beside
        and call.system != other.system
        and call.asked != other.asked
        and bool(_TASK.search(call.prompt[:400]) and not other.quotes(call))
    )


def _is_named(call: _Words) -> bool:
    return bool(_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", call.call.span.name or "")))


def _retells(call: _Words, other: _Words, is_certain: bool) -> bool:
    """In any language: it quotes a whole exchange of its trace, or the prompt of one that the chat kept."""
    if not call.shares_trace(other) or call.past or not call.quotes(other):
        return False
    if is_certain:
        return True
    # A prompt that goes on after the reply may be the history and the person's next message.
    _, reply, after = call.asked.rpartition(other.reply or "\0")
    return bool(reply) and not re.search(r"\w", re.sub(r"</\w+>", "", after))


def _is_lesser(call: _Words, other: _Words, is_certain: bool) -> bool:
    """Of two answers to one prompt under different instructions, a verdict or a query is the shorter."""
    if not call.shares_trace(other) or call.system == other.system:
        return False
    if any(turn["role"] == "tool" for each in (call, other) for turn in each.call.received):
        return False
    is_same_prompt = call.asked == other.asked or (
        not call.past and (call.quotes(other) or other.quotes(call))
    )
    return is_same_prompt and (is_certain or len(call.reply) < len(other.reply))
