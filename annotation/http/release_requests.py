"""Deciding an outsider's request, and telling them."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.access import signed_in
from accounts.mail import try_to_mail
from accounts.models import MailState
from annotation.models.releases import AccessRequest, AccessState
from annotation.releases.access_requests import approve, deny
from common.forms import absolute_url


@dataclass(frozen=True)
class Grant:
    link: str
    token: str
    was_mailed: bool


def approve_and_tell(request: HttpRequest, access: AccessRequest, *, days: int | None) -> Grant:
    token = approve(access, days=days, actor=signed_in(request))
    link = absolute_url(request, reverse("releases:personal", args=[token]))
    return Grant(link, token, _mail(access, link))


def deny_and_tell(request: HttpRequest, access: AccessRequest) -> bool:
    """Gives whether a mail went out."""
    return deny(access, actor=signed_in(request)) and _mail(access, "")


def _mail(access: AccessRequest, link: str) -> bool:
    subject = _("Your request for %(release)s") % {"release": access.release}
    context = {"access": access, "link": link, "is_revoked": access.state == AccessState.REVOKED}
    state = try_to_mail(access.email, subject, "releases/mail.txt", context, topic=access.mail_topic)
    return state == MailState.SENT
