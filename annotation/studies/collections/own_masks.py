"""What a participant chose to hide. It is cut out before anything is stored, so no original holds it."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.masking.conversation import move_evidence
from datasets.masking.spans import Rewrite, Span, merge_overlaps
from datasets.masking.tokens import KIND_OF_TOKEN, USER_CONTENT

# By a turn's index: {"start", "end"} in code points of its text, and a "token" unless it is USER_CONTENT.
OwnMasks = Mapping[int, Sequence[Mapping[str, Any]]]


def cut_out(record: Any, own_masks: OwnMasks) -> None:
    """Changes the record. Masks that a turn already has, and answers that point into it, move with it."""
    for index, masks in own_masks.items():
        if not 0 <= index < len(record["turns"]):
            raise Refusal(_("A mask is on turn %(turn)d, which the conversation lacks.") % {"turn": index})
        turn = record["turns"][index]
        spans = merge_overlaps(_span(mask, turn["text"], index) for mask in [*masks, *turn.get("masks", ())])
        rewrite = Rewrite(turn["text"], spans)
        turn["text"] = rewrite.text
        turn["masks"] = [
            {"start": span.start, "end": span.end, "token": span.token} for span in rewrite.after
        ]
        for annotation in record["annotations"]:
            for answer in annotation["answers"]:
                if answer["turn"] == index:
                    answer["value"] = move_evidence(answer["value"], rewrite)


def _span(mask: Mapping[str, Any], text: str, index: int) -> Span:
    token = mask.get("token") or USER_CONTENT
    if token not in KIND_OF_TOKEN or not 0 <= mask["start"] < mask["end"] <= len(text):
        raise Refusal(_("A mask on turn %(turn)d does not fit its text.") % {"turn": index})
    return Span(mask["start"], mask["end"], KIND_OF_TOKEN[token], token)
