"""One reply's text with its masks and what they hide, and the two changes that a reviewer makes to it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotation.workbench.moves import Move
from datasets.masking.tokens import ANY_TOKEN, KIND_OF_TOKEN, WHOLE_CHAT, WHOLE_PROMPT, WHOLE_RESPONSE

WHOLE_TOKENS = (WHOLE_PROMPT, WHOLE_RESPONSE, WHOLE_CHAT)

# A stored mask, with `was`, the text that it hides (its token where that is not kept), and `inner`, the masks
# that it swallowed, at offsets into `was`.
Mask = dict[str, Any]
Stretch = tuple[int, int]

# Scripts without spaces have no word boundary to respect.
_LETTER = r"[^\W\d_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


def occurrences(words: str, text: str) -> list[Stretch]:
    """Where the words stand in any case, but not inside a longer word or number, or in a token."""
    before = next((f"(?<!{edge})" for edge in (_LETTER, r"\d") if re.match(edge, words[0])), "")
    after = next((f"(?!{edge})" for edge in (_LETTER, r"\d") if re.match(edge, words[-1])), "")
    body = r"\s+".join(map(re.escape, words.split()))
    found = [match.span() for match in re.finditer(before + body + after, text, re.IGNORECASE)]
    tokens = [match.span() for match in ANY_TOKEN.finditer(text)] if found else []
    return [(start, end) for start, end in found if not any(a <= start and end <= b for a, b in tokens)]


def replace_words(words: str, token: str, text: str) -> str:
    for start, end in reversed(occurrences(words, text)):
        text = text[:start] + token + text[end:]
    return text


def same_words(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def can_undo(mask: Mask) -> bool:
    return bool(mask["was"] != mask["token"])


@dataclass
class MaskedText:
    turn: int
    # 0 is the turn's own text, and 1 onwards its alternatives.
    reply: int
    text: str
    masks: list[Mask]
    moves: list[Move] = field(default_factory=list)

    @property
    def key(self) -> str:
        return f"{self.turn}.{self.reply}"

    def cover(self, start: int, end: int, token: str, number: Callable[[str, str], int]) -> None:
        """Masks the stretch, and the whole of any mask that it touches."""
        touched = [mask for mask in self.masks if mask["start"] < end and mask["end"] > start]
        if touched:
            start, end = min(start, touched[0]["start"]), max(end, touched[-1]["end"])
        was, inner, done = "", [], start
        for mask in touched:
            was += self.text[done : mask["start"]]
            inner.append(mask | {"start": len(was), "end": len(was) + len(mask["was"])})
            was, done = was + mask["was"], mask["end"]
        was += self.text[done:end]
        if len(touched) == 1 and touched[0]["was"] == was:
            # Only the token changes.
            if touched[0]["token"] == token:
                return
            inner = touched[0]["inner"] if token not in WHOLE_TOKENS else inner
            was = was if can_undo(touched[0]) else token
            inner = inner if was != token else []
        kind = KIND_OF_TOKEN[token]
        added = {"start": start, "end": start + len(token), "token": token, "kind": kind}
        if token not in WHOLE_TOKENS:
            added["entity"] = number(kind, was)
        added |= {"origin": "review", "confidence": 1.0, "was": was, "inner": inner}
        self._splice(start, end, token, [added])

    def uncover(self, mask: Mask) -> None:
        """Puts back what the mask hides. Masks that it swallowed stay masked."""
        text, restored, done = "", [], 0
        for inner in mask["inner"]:
            text += mask["was"][done : inner["start"]]
            start = mask["start"] + len(text)
            restored.append(inner | {"start": start, "end": start + len(inner["token"])})
            text, done = text + inner["token"], inner["end"]
        self._splice(mask["start"], mask["end"], text + mask["was"][done:], restored)

    def _splice(self, start: int, end: int, text: str, masks: list[Mask]) -> None:
        growth = len(text) - (end - start)
        later = [
            mask | {"start": mask["start"] + growth, "end": mask["end"] + growth}
            for mask in self.masks
            if mask["start"] >= end
        ]
        self.masks = [*(mask for mask in self.masks if mask["end"] <= start), *masks, *later]
        self.text = self.text[:start] + text + self.text[end:]
        # Evidence points into a turn's own text only.
        if self.reply == 0:
            self.moves.append([self.turn, start, end, len(text)])
