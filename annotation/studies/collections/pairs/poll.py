"""A page's regular call, and all that a worker is told. Nothing here reads the partner's persona."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.batches import BatchState, Standing
from annotation.models.pairs import Pair, PairEnding, Seat
from annotation.models.studies import Participation
from annotation.studies.collections.pairs import departures, endings
from annotation.studies.collections.pairs.seats import is_present, note_presence, partner_of, seat_of
from annotation.studies.collections.pairs.waiting_room import find_partner

WARN_FROM = timedelta(minutes=1)


def check_in(
    participation: Participation, seat: Seat, *, same_browser: QuerySet[Participation]
) -> tuple[Seat, Seat | None]:
    """Gives their seat and their partner's as they now are. It takes a lock only when something is due."""
    partner, pair = partner_of(seat), seat.pair
    if seat.left_at:
        return seat, partner
    state = participation.study.batch.state
    # Before their presence is noted, or coming back would undo an absence.
    if pair and partner and endings.overdue(seat.setup, pair, [seat, partner]):
        departures.settle(participation)
    else:
        note_presence(seat)
        if participation.enrolment.standing == Standing.EXCLUDED:
            departures.leave(participation)
        elif departures.is_through(seat) or (pair and endings.is_too_late_to_rate(pair)):
            departures.settle(participation)
        elif not pair and state == BatchState.CLOSED:
            departures.leave(participation, only_if_waiting=True)
        elif pair or state != BatchState.OPEN or not find_partner(participation, same_browser=same_browser):
            return seat, partner
    seat = seat_of(participation) or seat
    return seat, partner_of(seat)


def phase_of(seat: Seat) -> str:
    if seat.left_at:
        return "over"
    if seat.pair is None:
        return "waiting"
    return "rating" if seat.pair.ending else "chat"


def state_of(seat: Seat, partner: Seat | None, *, known: int) -> dict[str, Any]:
    """`known` is how many messages the page has."""
    phase, pair = phase_of(seat), seat.pair
    state: dict[str, Any] = {"phase": phase, "status": _status(seat, partner)}
    if phase == "over":
        earned = departures.has_earned_code(seat)
        state["pay"] = _("You have earned the completion code.") if earned else _("Your time here is paid.")
    elif pair:
        known = min(known, pair.turn_count)
        new = pair.lines.filter(number__gte=known, number__lt=pair.turn_count).order_by("number")
        counts = {"sent": pair.turns_by(seat.side), "least": pair.least_turns, "most": pair.most_turns}
        state |= {
            "from": known,
            "lines": [
                {"mine": line.number % 2 == seat.side, "text": line.text}
                for line in (new if known < pair.turn_count else ())
            ],
            "is_my_turn": phase == "chat" and pair.turn_count % 2 == seat.side,
            "is_partner_here": bool(partner and is_present(partner)),
            "may_finish": phase == "chat" and pair.is_long_enough,
            "progress": _("Messages sent: %(sent)d (at least %(least)d, at most %(most)d).") % counts,
        }
    return state


def _status(seat: Seat, partner: Seat | None) -> str:
    pair = seat.pair
    if pair is None:
        if seat.left_at:
            return _("No partner was found for you.")
        minutes = max(1, seat.setup.wait_minutes - int(seat.seconds // 60))
        return _("Looking for a partner, for up to %(minutes)d min more.") % {"minutes": minutes}
    if pair.ending:
        return _why_over(seat, pair)
    if pair.turn_count % 2 == seat.side:
        left = pair.moved_at + timedelta(minutes=seat.setup.turn_minutes) - timezone.now()
        turn = _("Your turn. Less than a minute is left for it.") if left < WARN_FROM else _("Your turn.")
    else:
        turn = _("Your partner's turn.")
    if partner and is_present(partner):
        return f"{turn} {_('Your partner is here.')}"
    away = _("Your partner has lost the connection. They have %(seconds)d seconds to come back.")
    return f"{turn} {away % {'seconds': seat.setup.silence_seconds}}"


def _why_over(seat: Seat, pair: Pair) -> str:
    if seat.report:
        return _("The chat is over, and the study's team has your report. We are sorry that this happened.")
    if pair.ending == PairEnding.FINISHED:
        return _("The chat is finished.")
    if not seat.broke_off:
        # The same words after a report or a withdrawal, which are not the partner's to know.
        return _("Your partner has left the chat.")
    if pair.ending == PairEnding.SILENT:
        return _("The chat ended because your page was closed or offline for too long.")
    if pair.ending == PairEnding.SLOW:
        return _("The chat ended because the time for your turn ran out.")
    return _("You have left the chat.")
