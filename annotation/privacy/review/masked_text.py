"""One reply's text with its masks and what they hide, and the two changes that a reviewer makes to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotation.labelling.assignments.span_offsets import Move
from datasets.masking.phrases import Phrases, Stretch, joined
from datasets.masking.spans import Rewrite, Span
from datasets.masking.tokens import KIND_OF_TOKEN, WHOLE_CHAT, WHOLE_PROMPT, WHOLE_RESPONSE

WHOLE_TOKENS = (WHOLE_PROMPT, WHOLE_RESPONSE, WHOLE_CHAT)

# A stored mask, with `was`, the text that it hides (its token where that is not kept), and `inner`, the masks
# that it swallowed, at offsets into `was`.
Mask = dict[str, Any]


class Redaction:
    """Puts a token in place of a phrase in any text that it is called with, and counts the places."""

    def __init__(self, words: str, token: str) -> None:
        self.phrases, self._token, self.places = Phrases([words]), token, 0

    def __call__(self, text: str) -> str:
        places = self.phrases.places_round_masks(text)
        self.places += len(places)
        return Rewrite(text, [Span(start, end, "", self._token) for start, end in places]).text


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

    def places_of(self, phrases: Phrases) -> list[Stretch]:
        """Where any of the phrase still shows. Masks count as what they hide, if that is kept."""
        opened = Rewrite(
            self.text, [Span(mask["start"], mask["end"], "", mask["was"]) for mask in self.masks]
        )
        places = [opened.move_back(*place) for place in phrases.places_round_masks(opened.text)]
        masked = {(mask["start"], mask["end"]) for mask in self.masks}
        return joined([place for place in places if place not in masked])

    def cover(self, start: int, end: int, token: str, number: Callable[[str, str], int], **how: Any) -> None:
        """Masks the stretch, and the whole of any mask that it touches. `how` is for a detector's mask."""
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
        kind = how.get("kind", KIND_OF_TOKEN[token])
        added = {"start": start, "end": start + len(token), "token": token, "kind": kind}
        if token not in WHOLE_TOKENS:
            added["entity"] = number(kind, was)
        added |= {"origin": "review", "confidence": 1.0, "was": was, "inner": inner} | how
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
