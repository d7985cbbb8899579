"""A turn: its heading, and its text or its replies side by side."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext_noop
from django.utils.translation import gettext as _

from datasets.formats.alternatives import count_unprobed
from datasets.formats.records import AlternativeRecord, TurnRecord
from datasets.rendering.chips import chips_of, with_chips
from datasets.rendering.differences import differences
from datasets.rendering.pieces import Run
from datasets.rendering.probes import probed_replies
from datasets.rendering.text import render_text

ROLE_NAMES = {
    "user": gettext_noop("Human"),
    "assistant": gettext_noop("AI"),
    "system": gettext_noop("System"),
    "tool": gettext_noop("Tool"),
}
PREVIEW_LENGTH = 120


def role_name(role: str) -> str:
    return _(ROLE_NAMES[role])


def reply_name(position: int) -> str:
    """What the reply at this position, from 0, is called when the worker must not know which is which."""
    return _("Reply %(letter)s") % {"letter": chr(ord("A") + position) if position < 26 else position + 1}


def turn_body(
    turn: TurnRecord,
    index: int,
    *,
    order: Sequence[int] | None = None,
    is_blind: bool = True,
    note_missing: bool = False,
) -> SafeString:
    """`order` is a permutation of the replies, 0 being the turn's own text. `is_blind` hides which."""
    is_blind = is_blind and order is not None
    if is_blind:
        turn = {**turn, "meta": {}}
    others = turn["alternatives"]
    probed = [] if order else others[count_unprobed([other["meta"] for other in others]) :]
    if probed:
        turn = {**turn, "alternatives": others[: -len(probed)]}
    has_replies = bool(turn["alternatives"])
    content = _replies(turn, order, is_blind) if has_replies else _text(turn, turn["role"], is_own=True)
    if turn["role"] in ("system", "tool"):
        summary = escape(_("Replies") if has_replies else _preview(turn) or _("No text"))
        content = f'<details class="turn-fold"><summary><bdi>{summary}</bdi></summary>{content}</details>'
    elif note_missing and not others and turn["role"] == "assistant":
        content += f'<p class="turn-note">{escape(_("This turn has no other replies to compare."))}</p>'
    if probed:
        content += probed_replies(probed, lambda reply: _text(reply, turn["role"], is_own=False))
    classes = "turn-body has-replies" if others else "turn-body"
    return SafeString(f'<div class="{classes}">{_head(turn, index)}{content}</div>')


def _head(turn: TurnRecord, index: int) -> str:
    speaker = f"<bdi>{with_chips(turn['speaker'])}</bdi> " if turn["speaker"] else ""
    opening, number = _head_words(turn["role"], index, get_language())
    return f"{opening} {speaker}{number}{_meta(turn['meta'])}</h2>"


@lru_cache(maxsize=4096)
def _head_words(role: str, index: int, language: str | None) -> tuple[str, str]:
    """Translating is the dearest part of drawing a plain turn. `language` only keeps the entries apart."""
    number = escape(_("Turn %(number)d") % {"number": index + 1})
    return (
        f'<h2 class="turn-head" id="head-{index}"><span class="turn-role">{escape(role_name(role))}</span>',
        f'<span class="turn-number">{number}</span>',
    )


def _meta(meta: Mapping[str, Any]) -> str:
    facts = (
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in meta.items()
    )
    return "".join(f' <bdi class="turn-meta">{with_chips(fact)}</bdi>' for fact in facts)


def _text(
    reply: TurnRecord | AlternativeRecord, role: str, *, is_own: bool, marked: Sequence[Run] = ()
) -> str:
    html: str = render_text(
        reply["text"], reply.get("masks", ()), markdown=role == "assistant", marked=marked
    )
    if not reply["text"].strip():
        html = f'<span class="turn-note" data-src="">{escape(_("No text"))}</span>{html}'
    return f'<div class="turn-text" dir="auto"{" data-own" if is_own else ""}>{html}</div>'


def _replies(turn: TurnRecord, order: Sequence[int] | None, is_blind: bool) -> str:
    replies: dict[int, TurnRecord | AlternativeRecord] = {0: turn}
    replies |= {
        n: other for n, other in enumerate(turn["alternatives"], 1) if not other["meta"].get("left_out")
    }
    if order is not None and sorted(order) != list(replies):
        raise ValueError(f"The order must name each of the turn's {len(replies)} replies once.")
    marks = dict(zip(replies, differences([reply["text"] for reply in replies.values()]), strict=True))
    html = []
    for position, number in enumerate(order or replies):
        if order is not None:
            own = "" if number or is_blind else f" · {_('Shown in the chat')}"
            head = escape(reply_name(position) + own)
        elif number:
            head = escape(_("Alternative %(number)d") % {"number": number}) + _meta(replies[number]["meta"])
        else:
            head = escape(_("Shown in the chat"))
        text = _text(replies[number], turn["role"], is_own=not (number or is_blind), marked=marks[number])
        html.append(f'<div class="reply"><h3 class="reply-head">{head}</h3>{text}</div>')
    note = (
        f'<p class="turn-note">{escape(_("Words that differ are marked."))}</p>'
        if any(marks.values())
        else ""
    )
    return f'<div class="replies">{"".join(html)}</div>{note}'


def _preview(turn: TurnRecord) -> str:
    text = turn["text"]
    for start, end, label in reversed(chips_of(text, turn.get("masks", ()))):
        if start < 4 * PREVIEW_LENGTH:
            text = f"{text[:start]}[{label}]{text[end:]}"
    line = " ".join(text[: 4 * PREVIEW_LENGTH].split())
    return line if len(line) <= PREVIEW_LENGTH else line[:PREVIEW_LENGTH] + "…"
