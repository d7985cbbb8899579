"""Sending a message."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.pairs import Pair, PairEnding, PairLine
from annotation.models.studies import Participation
from annotation.studies.collections.pairs.endings import end_chat
from annotation.studies.collections.pairs.seats import locked_seat
from common.refusal import Refusal
from datasets.formats.storable_text import storable
from datasets.masking import mask_conversation


def send_message(participation: Participation, text: str, *, key: str) -> None:
    """The same `key` again changes nothing."""
    text = storable(text, "").replace("\r\n", "\n").strip()
    if not text:
        raise Refusal(_("Write a message first."))
    if not (key.isascii() and key.isalnum() and len(key) <= 60):
        raise Refusal(_("The page is out of date. Reload it."))
    pair = Pair.objects.filter(seats__participation=participation).first()
    if pair is None:
        raise Refusal(_("You have no partner yet."))
    if len(text) > pair.max_length:
        why = _("A message can have %(most)d characters at most. Shorten it.")
        raise Refusal(why % {"most": pair.max_length})
    _add_line(participation, key, *_masked(pair, text))


def _masked(pair: Pair, text: str) -> tuple[str, list[dict[str, Any]]]:
    """Read after the message before it, whose question may be all that shows what a bare number is."""
    before = pair.lines.order_by("-number").values_list("text", flat=True)[:1]
    record: Any = {"turns": [{"role": "user", "text": each} for each in [*before, text]]}
    turn = mask_conversation(record, mode="patterns")["turns"][-1]
    masks = [{name: value for name, value in mask.items() if name != "entity"} for mask in turn["masks"]]
    return turn["text"], masks


@transaction.atomic
def _add_line(participation: Participation, key: str, text: str, masks: list[dict[str, Any]]) -> None:
    seat = locked_seat(participation)
    if seat is None or (pair := seat.pair) is None:
        return
    key = f"{seat.side}-{key}"
    if pair.lines.filter(key=key).exists():
        return
    if pair.ending:
        raise Refusal(_("The chat is over, so this message was not sent."))
    if pair.turn_count % 2 != seat.side:
        raise Refusal(_("It is your partner's turn. Send this once they have written."))
    PairLine.objects.create(pair=pair, number=pair.turn_count, key=key, text=text, masks=masks)
    pair.turn_count, pair.moved_at = pair.turn_count + 1, timezone.now()
    pair.save(update_fields=["turn_count", "moved_at"])
    if pair.turn_count >= 2 * pair.most_turns:
        end_chat(pair, PairEnding.FINISHED)
