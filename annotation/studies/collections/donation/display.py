"""Masks and answers as a participant's own pages show them."""

from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import in_words
from annotation.privacy.review.masked_text import WHOLE_TOKENS
from annotation.schemes.engine import Question
from datasets.formats.records import MaskRecord
from datasets.masking.tokens import ANY_TOKEN, KIND_OF_TOKEN
from datasets.rendering import render_text


def masks_in(text: str) -> list[MaskRecord]:
    """With no kind or number: an answer's masks have neither, and one thing must look alike everywhere."""
    return [
        {
            "start": token.start(),
            "end": token.end(),
            "token": token[0],
            "kind": KIND_OF_TOKEN[token[0]] if token[0] in WHOLE_TOKENS else "other",
        }
        for token in ANY_TOKEN.finditer(text)
    ]


def as_html(text: str) -> SafeString:
    """Drawn as typed, since Markdown would keep a link's address or a comment out of sight."""
    return render_text(text, masks_in(text), markdown=False)


def as_chosen(question: Question | None, value: Any) -> str:
    """A point of a scale has its words, or else those of the scale's ends."""
    if question is not None and question.type == "group":
        if isinstance(value, list):
            return "\n".join(as_chosen(question, entry) for entry in value)
        parts = (part for part in question.questions if part.key in value)
        return ", ".join(f"{part.title}: {as_chosen(part, value[part.key])}" for part in parts)
    if question is None or question.type != "scale":
        return in_words(question, value)
    points = question.points
    place = _("%(value)s of %(most)d") % {"value": value, "most": question.max}
    if value in points:
        return f"{points[value]} ({place})"
    ends = "; ".join(f"{end}: {points[end]}" for end in (question.min, question.max) if end in points)
    return f"{place} ({ends})" if ends else place
