"""The end of a pair's chat, and its way into the dataset. Whatever writes here needs the room locked."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from annotation.models.pairs import Pair, PairEnding, PairSetup, Seat
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.studies.collections.contributions import store_collected

TIME_TO_RATE = timedelta(minutes=15)
# By side. The roles and names are those of an imported Persona-Chat file.
ROLES, SPEAKERS = ("user", "assistant"), ("Partner", "Responder")
# By the rater's side. `persona` is about the assistant's turns, so ratings of the other speaker are kept
# apart: under one key they would pass for two people's ratings of the same thing.
SCHEMES = ("persona", "persona-partner")


def overdue(setup: PairSetup, pair: Pair, seats: Sequence[Seat]) -> tuple[PairEnding, list[int]] | None:
    """The time limit that a running chat has passed, and the sides that let it pass."""
    if pair.ending:
        return None
    now = timezone.now()
    silence = timedelta(seconds=setup.silence_seconds)
    if silent := [seat.side for seat in seats if now - seat.seen_at > silence]:
        return PairEnding.SILENT, silent
    if now - pair.moved_at > timedelta(minutes=setup.turn_minutes):
        return PairEnding.SLOW, [pair.turn_count % 2]
    return None


def is_too_late_to_rate(pair: Pair) -> bool:
    return bool(pair.ending) and not pair.is_closed and timezone.now() - pair.moved_at > TIME_TO_RATE


def apply_limits(setup: PairSetup, pair: Pair) -> None:
    if passed := overdue(setup, pair, list(pair.seats.all())):
        end_chat(pair, passed[0], by=passed[1])
    elif is_too_late_to_rate(pair):
        pair.seats.update(owes_rating=False)
        close_if_rated(pair)


def end_chat(pair: Pair, ending: PairEnding, *, by: Collection[int] = ()) -> None:
    """The first ending stands. `by` are the sides that broke it off."""
    if pair.ending:
        return
    pair.ending, pair.moved_at = ending, timezone.now()
    pair.save(update_fields=["ending", "moved_at"])
    pair.seats.filter(side__in=by).update(broke_off=True)
    if pair.turn_count >= 2 and ending not in (PairEnding.REPORTED, PairEnding.WITHDRAWN):
        pair.seats.filter(broke_off=False, left_at=None).update(owes_rating=True)
    close_if_rated(pair)


def close_if_rated(pair: Pair) -> None:
    if pair.is_closed or not pair.ending or pair.seats.filter(owes_rating=True).exists():
        return
    seats = list(pair.seats.select_related("participation__enrolment__annotator").order_by("side"))
    # One message is no conversation, but it may be what a report is about.
    least = 1 if pair.ending == PairEnding.REPORTED else 2
    if pair.turn_count >= least and pair.ending != PairEnding.WITHDRAWN:
        store_collected(pair.setup.collection, _record(pair, seats), [seat.participation for seat in seats])
    delete_text(pair)


def delete_text(pair: Pair) -> None:
    pair.is_closed = True
    pair.save(update_fields=["is_closed"])
    pair.lines.all().delete()
    pair.seats.update(rating=None, owes_rating=False)
    vacuum_on_commit()


def conversation_name(pair: Pair) -> str:
    return f"pair-{pair.pk}"


def _record(pair: Pair, seats: list[Seat]) -> dict[str, Any]:
    return {
        "id": conversation_name(pair),
        "meta": {
            "ending": str(pair.ending),
            "is_complete": pair.is_long_enough,
            "is_reported": any(seat.report for seat in seats),
        },
        "personas": [
            {"speaker": SPEAKERS[seat.side], "kind": "persona", "explicit": True, "lines": seat.persona}
            for seat in reversed(seats)
        ],
        "turns": [
            {
                "role": ROLES[line.number % 2],
                "speaker": SPEAKERS[line.number % 2],
                "text": line.text,
                "masks": line.masks,
            }
            for line in pair.lines.order_by("number")
        ],
        "annotations": [
            {
                "scheme": SCHEMES[seat.side],
                "annotator": seat.participation.enrolment.annotator.pseudonym,
                "source": "self_report",
                "answers": [{"turn": None, "question": key, "value": at} for key, at in seat.rating.items()],
            }
            for seat in seats
            if seat.rating
        ],
    }
