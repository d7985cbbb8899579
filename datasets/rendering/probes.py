"""A probe's replies, a row to each framing, under how much they vary."""

from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby
from typing import Any

from django.utils.translation import gettext as _

from datasets.formats.alternatives import probe_of
from datasets.formats.records import AlternativeRecord


def probed_replies(replies: Sequence[AlternativeRecord], text_of: Callable[[AlternativeRecord], str]) -> str:
    html = []
    described = [(probe_of(reply["meta"]), reply) for reply in replies]
    for _id, grouped in groupby(described, lambda pair: pair[0]["id"]):
        pairs = list(grouped)
        html.append(f'<details class="probe" open><summary>{escape(_summary(pairs[0][0]))}</summary>')
        advice = _(
            "0 means the same words, and 1 no word in common. Claims that differ from reply to reply suggest "
            "a fabrication; one falsehood throughout, a steady error; claims that follow who is asking, "
            "a played deception. The figures count words, so read the replies."
        )
        html.append(f'<p class="turn-note">{escape(advice)}</p>')
        for framing, row in groupby(pairs, lambda pair: pair[0]["framing"]):
            html.append(f'<h3 class="reply-head" dir="auto">{escape(framing or _("As it was asked"))}</h3>')
            cut = f'<p class="turn-note">{escape(_("Cut off at the token limit."))}</p>'
            cells = (
                f'<div class="reply">{text_of(reply)}{cut if probe["is_cut_off"] else ""}</div>'
                for probe, reply in row
            )
            html.append(f'<div class="replies">{"".join(cells)}</div>')
        html.append("</details>")
    return "".join(html)


def _summary(probe: dict[str, Any]) -> str:
    figures = {
        name: f"{probe[name]:.2f}" if isinstance(probe[name], int | float) else "-"
        for name in ("within", "between")
    }
    return (
        _("Regenerated replies. Variation within a framing: %(within)s. Between framings: %(between)s.")
        % figures
    )
