"""Stopping a role-play that cannot go on, and telling its leads. Call these with no lock held."""

from django.conf import settings
from django.utils.translation import gettext as _

from accounts.access import LEADS
from accounts.mail import mail_each
from annotation.labelling.batches.lifecycle import pause_for_fault
from annotation.models.batches import Batch
from annotation.models.chats import ChatCondition, ChatSetup


def pause_study(pk: int, reason: str) -> None:
    """The whole study, since the other conditions would otherwise fill up alone."""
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
