"""A turn's text as HTML."""

from collections.abc import Sequence

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_lazy as _

from datasets.formats.records import MaskRecord

ROLE_NAMES = {"user": _("Human"), "assistant": _("AI"), "system": _("System"), "tool": _("Tool")}


def role_name(role: str) -> str:
    return str(ROLE_NAMES[role])


def render_text(text: str, masks: Sequence[MaskRecord] = ()) -> SafeString:
    """Goes inside `<div class="turn-text" dir="auto">`."""
    parts, cursor = [], 0
    for mask in masks:
        parts += [
            escape(text[cursor : mask["start"]]),
            format_html('<span class="mask">{}</span>', mask["token"]),
        ]
        cursor = mask["end"]
    return mark_safe("".join([*parts, escape(text[cursor:])]))
