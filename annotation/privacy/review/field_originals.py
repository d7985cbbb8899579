"""Undoing a mask in metadata, speakers and personas. No mask is recorded there, so the original tells."""

import re
from typing import Any

from annotation.privacy.review.conversation import ReviewedConversation
from datasets.masking.phrases import Phrases, same_phrase
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Original

# What masking adds where two keys or speakers would become one.
_NUMBERED = re.compile(r" #\d+$")


def unmask_words(case: ReviewedConversation, words: str) -> int:
    """Gives the number of places."""
    record = Original.objects.filter(pk=case.conversation.pk).values_list("record", flat=True).first()
    if not (record and case.has_original):
        return 0
    originals = {name: record.get(name) for name in ("meta", "personas", "contributor")} | {
        "speakers": [turn["speaker"] for turn in record["turns"]],
        "replies": [[part["meta"] for part in (turn, *turn["alternatives"])] for turn in record["turns"]],
    }
    unmasking = _Unmasking(words)
    for name, original in originals.items():
        case.fields[name] = unmasking.value(case.fields[name], original)
    return unmasking.places


class _Unmasking:
    def __init__(self, words: str) -> None:
        self._words, self._phrases = words, Phrases([words])
        self.places = 0

    def value(self, masked: Any, original: Any) -> Any:
        if isinstance(masked, list) and isinstance(original, list):
            # A probe may have added alternatives since.
            return [*map(self.value, masked, original), *masked[len(original) :]]
        if isinstance(masked, dict) and isinstance(original, dict):
            return self._dictionary(masked, original)
        if not isinstance(masked, str) or not isinstance(original, str | int | float) or masked == original:
            return masked
        restored = self._text(masked, str(original))
        return original if restored == str(original) else restored

    def _dictionary(self, masked: dict[str, Any], original: dict[str, Any]) -> dict[str, Any]:
        gone, result = [key for key in original if key not in masked], {}
        for key, item in masked.items():
            sources = [key] if key in original else [old for old in gone if self._hidden(key, old)]
            if len(sources) > 1:
                sources = [old for old in sources if self._fits(item, original[old])]
            # Where two masked keys look alike and hold the same, neither is known to be the one.
            if len(sources) == 1:
                key, item = self.value(key, sources[0]), self.value(item, original[sources[0]])
            result[key] = item
        return result

    def _fits(self, masked: Any, original: Any) -> bool:
        if isinstance(masked, str):
            return masked == original or bool(self._hidden(masked, str(original)))
        return type(masked) is type(original) if isinstance(masked, list | dict) else masked == original

    def _text(self, masked: str, original: str) -> str:
        hidden = self._hidden(masked, original)
        undone = [same_phrase(self._words, was) for was in hidden]
        if not any(undone):
            return masked
        self.places += sum(undone)
        pairs = iter(zip(hidden, undone, strict=True))

        def restore(token: re.Match[str]) -> str:
            was, is_undone = next(pairs)
            return was if is_undone else token[0]

        return original if all(undone) else ANY_TOKEN.sub(restore, masked)

    def _hidden(self, masked: str, original: str) -> list[str]:
        """What each token stands for, or nothing if the masked text cannot have come from this original."""
        first, *rest = ANY_TOKEN.split(masked if _NUMBERED.search(original) else _NUMBERED.sub("", masked))
        if not rest or not original.startswith(first) or not original.endswith(rest[-1]):
            return []
        ends, hidden, start = dict(self._phrases.places(original)), [], len(first)
        for shown in rest[:-1]:
            is_the_phrase = start in ends and original.startswith(shown, ends[start])
            end = ends[start] if is_the_phrase else original.find(shown, start + 1)
            if end < 0:
                return []
            hidden.append(original[start:end])
            start = end + len(shown)
        return [*hidden, original[start : len(original) - len(rest[-1])]]
