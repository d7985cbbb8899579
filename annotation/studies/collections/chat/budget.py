"""A call is charged the most that it can cost before it is made, and put right after.

So chats that run at once cannot pass the limit together, and a call whose worker died stays paid for.
"""

from datetime import timedelta
from decimal import Decimal

from django.db.models import F, Sum
from django.utils import timezone

from annotation.llm.endpoints.client import LONGEST_CALL
from annotation.models.chats import ChatCondition, ChatSetup, Reservation


class UsedUp(Exception):
    """The call would not fit even if those under way turned out to cost nothing."""


class MustWait(Exception):
    """The call may fit once those under way have ended."""


def lock(pk: int) -> ChatSetup:
    return ChatSetup.objects.select_for_update(no_key=True).get(pk=pk)


def spent_by(setup: ChatSetup) -> Decimal:
    return setup.conditions.aggregate(all=Sum("spent"))["all"] or Decimal(0)


def _reserved_by(setup: ChatSetup) -> Decimal:
    # An older one has lost its worker, and nothing of it will come back.
    since = timezone.now() - timedelta(seconds=LONGEST_CALL)
    under_way = Reservation.objects.filter(condition__setup=setup, made_at__gt=since)
    return under_way.aggregate(all=Sum("amount"))["all"] or Decimal(0)


def is_used_up(setup: ChatSetup) -> bool:
    return setup.is_used_up or spent_by(setup) - _reserved_by(setup) > setup.spending_limit


def reserve(setup: ChatSetup, condition: ChatCondition, amount: Decimal) -> Reservation:
    """Call with the set-up locked."""
    short = spent_by(setup) + amount - setup.spending_limit
    if short > 0:
        raise UsedUp if short > _reserved_by(setup) else MustWait
    ChatCondition.objects.filter(pk=condition.pk).update(spent=F("spent") + amount)
    return Reservation.objects.create(condition=condition, amount=amount)


def settle(reservation: Reservation, *, cost: Decimal, tokens: int, failure: str) -> None:
    """Call with the set-up locked, or `reserve` could read one sum before this and the other after."""
    ChatCondition.objects.filter(pk=reservation.condition_id).update(
        spent=F("spent") + (cost - reservation.amount), tokens=F("tokens") + tokens, last_failure=failure
    )
    reservation.delete()
