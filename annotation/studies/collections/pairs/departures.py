"""A worker's departure. Nobody locks their partner: their own page or a periodic task sends them on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from annotation.models.pairs import Abuse, PairEnding, Seat
from annotation.models.studies import Participation, Step
from annotation.studies.collections.pairs import endings
from annotation.studies.collections.pairs.seats import PRESENT_FOR, locked_seat, note_presence, seat_of
from annotation.studies.flow import transitions
from annotation.studies.flow.progress import count_piece, finish_work
from common.refusal import Refusal

SEAT_KEPT_FOR = timedelta(minutes=30)


def has_earned_code(seat: Seat) -> bool:
    """Those who have not are paid for their time."""
    if seat.pair is None:
        return False
    if seat.pair.is_long_enough:
        return True
    if seat.report:
        return seat.pair.turns_by(1 - seat.side) > 0
    return not seat.broke_off and seat.pair.turns_by(seat.side) > 0


def is_through(seat: Seat) -> bool:
    if seat.left_at:
        return True
    if seat.pair:
        return bool(seat.pair.ending) and not seat.owes_rating
    return seat.seconds >= seat.setup.wait_minutes * 60 or timezone.now() - seat.seen_at > SEAT_KEPT_FOR


@contextmanager
def _changing(participation: Participation) -> Iterator[Seat]:
    """Gives their seat under both locks, and afterwards sends them on if nothing is left for them to do."""
    with transaction.atomic():
        transitions.lock(participation)
        seat = locked_seat(participation)
        if seat is None:
            raise Refusal(_("You are not in the waiting room."))
        yield seat
        seat = seat_of(participation) or seat
        if is_through(seat) and not participation.outcome and not participation.ended_at:
            _vacate(seat)
            turns = seat.pair.turns_by(seat.side) if seat.pair else 0
            count_piece(participation, turns=turns, seconds=seat.seconds, pieces=int(has_earned_code(seat)))
            finish_work(participation)


def _vacate(seat: Seat) -> None:
    Seat.objects.filter(pk=seat.pk, left_at=None).update(left_at=timezone.now(), owes_rating=False)


def settle(participation: Participation) -> None:
    """Applies the time limits."""
    with _changing(participation) as seat:
        if seat.pair:
            endings.apply_limits(seat.setup, seat.pair)


def leave(participation: Participation, *, only_if_waiting: bool = False) -> None:
    """`only_if_waiting` keeps someone from walking out on a partner whom their page has yet to show."""
    with _changing(participation) as seat:
        if not (only_if_waiting and seat.pair):
            note_presence(seat, at_once=True)
            _get_up(seat)


def finish_chat(participation: Participation) -> None:
    with _changing(participation) as seat:
        if seat.pair is None or not (seat.pair.is_long_enough or seat.pair.ending):
            raise Refusal(_("It is too soon to finish. Send a few more messages."))
        endings.end_chat(seat.pair, PairEnding.FINISHED)


def rate_partner(participation: Participation, rating: Mapping[str, int]) -> None:
    """The first rating stands."""
    with _changing(participation) as seat:
        if seat.pair is None or not seat.pair.ending:
            raise Refusal(_("You can rate your partner once the chat is over."))
        if seat.owes_rating:
            note_presence(seat, at_once=True)
            Seat.objects.filter(pk=seat.pk).update(rating=dict(rating), owes_rating=False)
            endings.close_if_rated(seat.pair)


def report_partner(participation: Participation, reason: str) -> None:
    """Ends the chat, and tells the leads through the study's questions."""
    if reason not in Abuse.values:
        raise Refusal(_("Choose what went wrong."))
    with _changing(participation) as seat:
        if seat.pair is None:
            raise Refusal(_("You have no partner yet."))
        if seat.report:
            return
        note_presence(seat, at_once=True)
        Seat.objects.filter(pk=seat.pk).update(report=reason)
        endings.end_chat(seat.pair, PairEnding.REPORTED)
        _get_up(seat)
        about = {"name": endings.conversation_name(seat.pair), "reason": Abuse(reason).label}
        text = _("Reported their partner in %(name)s: %(reason)s.") % about
        participation.messages.create(is_from_worker=True, step=Step.WORK, text=text)
        batch = participation.study.batch
        details = {"batch": batch.pk, "pair": seat.pair_id, "reason": reason}
        audit.record("pair.reported", project=batch.project, actor=None, target=batch, **details)


def _get_up(seat: Seat) -> None:
    _vacate(seat)
    if seat.pair:
        endings.end_chat(seat.pair, PairEnding.LEFT, by=[seat.side])
        endings.close_if_rated(seat.pair)


@transaction.atomic
def free_seat(participation: Participation) -> None:
    """Their work was ended from outside, as when they return it on the platform."""
    if (seat := locked_seat(participation)) and not seat.left_at:
        _get_up(seat)


@transaction.atomic
def drop_chat(participation: Participation) -> None:
    """They withdrew. What their partner has earned stays."""
    if seat := locked_seat(participation):
        _vacate(seat)
        if seat.pair and not seat.pair.is_closed:
            endings.end_chat(seat.pair, PairEnding.WITHDRAWN, by=[seat.side])
            endings.delete_text(seat.pair)


def check_pairs() -> None:
    """A periodic task, for those whose pages no longer call."""
    now = timezone.now()
    silent = Seat.objects.filter(left_at=None, seen_at__lt=now - PRESENT_FOR).filter(
        Q(pair__isnull=False) | Q(seen_at__lt=now - SEAT_KEPT_FOR)
    )
    for seat in silent.select_related("participation", "pair", "setup").defer("setup__personas"):
        is_rating = seat.pair and seat.owes_rating and not endings.is_too_late_to_rate(seat.pair)
        if not is_rating:
            settle(seat.participation)
