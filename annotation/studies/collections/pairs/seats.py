"""Who is there, and for how long. Time is taken from the server's clock, so two tabs count once."""

from datetime import timedelta

from django.db.models import QuerySet, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from annotation.models.pairs import PairSetup, Seat
from annotation.models.studies import Participation

# A page calls more often than this, and only some of its calls write.
BETWEEN_WRITES = timedelta(seconds=4)
PRESENT_FOR = timedelta(seconds=10)
# A browser may hold a background tab to one call a minute. A longer gap is an absence, and is not paid.
LONGEST_PAID_GAP = timedelta(seconds=90)


def lock_room(pk: int) -> None:
    list(PairSetup.objects.select_for_update(no_key=True).filter(pk=pk).values_list("pk"))


def _seats() -> QuerySet[Seat]:
    return Seat.objects.select_related("setup", "pair").defer("setup__personas")


def seat_of(participation: Participation) -> Seat | None:
    return _seats().filter(participation=participation).first()


def locked_seat(participation: Participation) -> Seat | None:
    lock_room(participation.study_id)
    return seat_of(participation)


def partner_of(seat: Seat) -> Seat | None:
    """Without their persona, which nothing done for this seat has a use for."""
    if seat.pair_id is None:
        return None
    return Seat.objects.filter(pair=seat.pair_id, side=1 - seat.side).defer("persona").first()


def is_present(seat: Seat) -> bool:
    return not seat.is_away and not seat.left_at and timezone.now() - seat.seen_at < PRESENT_FOR


def present_in(setup_pk: int) -> QuerySet[Seat]:
    recently = timezone.now() - PRESENT_FOR
    return Seat.objects.filter(setup=setup_pk, left_at=None, is_away=False, seen_at__gt=recently)


def note_presence(seat: Seat, *, at_once: bool = False, is_away: bool = False) -> None:
    """Needs no lock: of two calls that read the same `seen_at`, one writes."""
    now = timezone.now()
    gap = now - seat.seen_at
    if seat.left_at or (gap < BETWEEN_WRITES and seat.is_away == is_away and not at_once):
        return
    # A reload is paid through. A longer time with the page closed is not.
    is_paid = gap <= (PRESENT_FOR if seat.is_away else LONGEST_PAID_GAP)
    seconds = seat.seconds + (max(0, gap.total_seconds()) if is_paid else 0)
    waited = seat.waited_seconds if seat.pair_id else seconds
    unchanged = Seat.objects.filter(pk=seat.pk, seen_at=seat.seen_at, left_at=None)
    if unchanged.update(seen_at=now, is_away=is_away, seconds=seconds, waited_seconds=waited):
        seat.seen_at, seat.is_away, seat.seconds, seat.waited_seconds = now, is_away, seconds, waited
        Participation.objects.filter(pk=seat.participation_id).update(
            work_seconds=Greatest("work_seconds", Value(float(seconds))), last_seen_at=now
        )
