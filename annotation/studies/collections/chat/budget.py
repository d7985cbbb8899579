"""A role-play's spending limit, and pausing a study that cannot go on."""

from datetime import timedelta
from decimal import Decimal

from django.conf import settings
from django.db.models import F, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.access import LEADS
from accounts.mail import mail_each
from annotation.labelling.batches.lifecycle import pause_for_fault
from annotation.llm.endpoints.client import LONGEST_CALL
from annotation.models.batches import Batch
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


def pause_study(pk: int, reason: str) -> None:
    """The whole study, since the other conditions would otherwise fill up alone. Call with no lock held."""
    batch = Batch.objects.get(pk=pk)
    if pause_for_fault(batch, reason):
        subject = _("“%(name)s” is paused") % {"name": batch.name}
        _mail_leads(batch, subject, reason, _("Mend this, then resume the study."))


def pause_for_failure(condition: ChatCondition, failure: str) -> None:
    words = _("The model of the condition “%(name)s” gives no replies. %(why)s")
    pause_study(condition.setup_id, words % {"name": condition.name, "why": failure})


def tell_of_limit(setup: ChatSetup) -> None:
    batch = Batch.objects.get(pk=setup.pk)
    subject = _("“%(name)s” has reached its limit on spending") % {"name": batch.name}
    reason = _("The next reply could have passed the limit on spending.")
    _mail_leads(batch, subject, reason, _("Raise it under Task to take more participants."))


def _mail_leads(batch: Batch, subject: str, reason: str, advice: str) -> None:
    url = settings.PUBLIC_URL and settings.PUBLIC_URL + batch.get_absolute_url()
    leads = batch.project.memberships.filter(role__in=LEADS, user__is_active=True)
    context = {"name": batch.name, "reason": reason, "advice": advice, "url": url}
    users = [each.user for each in leads.select_related("user")]
    mail_each(users, subject, "collect/chat/stopped_mail.txt", context, topic=f"chat-stopped/{batch.pk}")
