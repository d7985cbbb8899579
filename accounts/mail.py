"""Sends single mails. One that the server puts off (RFC 5321, section 4.2) waits in its row for a retry."""

import json
import logging
import smtplib
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends import smtp
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.models import MailState, UnsentMail, User
from common.encryption import CannotDecrypt, decrypt, encrypt

logger = logging.getLogger(__name__)

SMTP_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
START_MAIL_INPUT = 354
AUTHENTICATION_REQUIRED = 530
# The enhanced status codes (RFC 3463) for a server's policy, such as "Relay access denied".
POLICY = b"5.7."


class Attempt(NamedTuple):
    state: MailState
    # The error's type and code. Never the server's words, which may quote the address.
    cause: str = ""
    # It went wrong before the recipient was named, so any other mail would fare the same.
    affects_all: bool = False


class _Backend(smtp.EmailBackend):
    """Keeps the last reply's code, which alone shows how far a broken conversation had come."""

    last_code = 0

    @property
    def connection_class(self) -> Any:
        backend = self

        class Connection(smtplib.SMTP_SSL if self.use_ssl else smtplib.SMTP):  # type: ignore[misc]
            def getreply(self) -> tuple[int, bytes]:
                backend.last_code, words = super().getreply()
                return backend.last_code, words

        return Connection


def attempt(message: EmailMessage) -> Attempt:
    """Call it outside a transaction: it can wait for seconds."""
    backend = _Backend() if settings.EMAIL_BACKEND == SMTP_BACKEND else get_connection()
    try:
        # Opened and closed here, so that a failed goodbye is not taken for a failed mail.
        backend.open()
        backend.send_messages([message])
    except (OSError, ValueError) as error:
        result = _meaning(error, getattr(backend, "last_code", 0))
        logger.warning("Mail could not be sent through %s (%s).", settings.EMAIL_HOST, result.cause)
        return result
    finally:
        with suppress(OSError):
            backend.close()
    return Attempt(MailState.SENT)


def _meaning(error: OSError | ValueError, last_code: int) -> Attempt:
    name = type(error).__name__
    if not isinstance(error, OSError):
        # Mostly a sender or a password that cannot be encoded, which says nothing about the recipient.
        return Attempt(MailState.FAILED, name)
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        ((code, words),) = error.recipients.values()
        if code < 500:
            return Attempt(MailState.DEFERRED, f"{name} {code}")
        is_policy = code == AUTHENTICATION_REQUIRED or words.startswith(POLICY)
        return Attempt(MailState.FAILED if is_policy else MailState.REFUSED, f"{name} {code}")
    if isinstance(error, smtplib.SMTPResponseException):
        state = MailState.DEFERRED if 400 <= error.smtp_code < 500 else MailState.FAILED
        return Attempt(state, f"{name} {error.smtp_code}", not isinstance(error, smtplib.SMTPDataError))
    if last_code == START_MAIL_INPUT:
        # The server may have taken the whole message before the line went dead.
        return Attempt(MailState.UNCONFIRMED, name)
    is_passing = isinstance(error, (smtplib.SMTPServerDisconnected, ssl.SSLEOFError))
    if isinstance(error, (smtplib.SMTPException, ssl.SSLError)) and not is_passing:
        return Attempt(MailState.FAILED, name, affects_all=True)
    return Attempt(MailState.DEFERRED, name, affects_all=True)


RETRY_FOR = timedelta(days=3)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=1)
# Other periodic tasks wait for this one.
RETRIES_AT_ONCE = 20


def mail_is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def next_try(first_tried_at: datetime) -> datetime:
    """Waits as long again as it has waited so far."""
    now = timezone.now()
    return now + min(max(now - first_tried_at, SHORTEST_WAIT), LONGEST_WAIT)


def try_to_mail(
    address: str,
    subject: str,
    template: str,
    context: dict[str, Any],
    *,
    topic: str,
    retry_for: timedelta = RETRY_FOR,
) -> MailState | None:
    """None where mail is not set up. It replaces any mail on this topic that still waits.

    Call it outside a transaction: it can wait for seconds.
    """
    if not mail_is_set_up():
        return None
    cancel_mail(topic)
    parts = {
        "subject": " ".join(subject.split()),
        "body": render_to_string(template, context),
        "to": [address],
    }
    state, now = _attempt(parts).state, timezone.now()
    if state != MailState.SENT:
        UnsentMail.objects.update_or_create(
            topic=topic,
            defaults={
                "state": state,
                "sealed": encrypt(json.dumps(parts)) if state == MailState.DEFERRED else "",
                "first_tried_at": now,
                "retry_at": next_try(now),
                "give_up_at": now + retry_for,
            },
        )
    return state


def mail_each(
    users: Iterable[User], subject: str, template: str, context: dict[str, Any], *, topic: str
) -> int:
    """How many of the mails need no second call: they went, may have gone, or will be tried again."""
    states = [
        try_to_mail(user.email, subject, template, context, topic=f"{topic}/{user.pk}") for user in users
    ]
    return sum(state in (MailState.SENT, MailState.DEFERRED, MailState.UNCONFIRMED) for state in states)


def cancel_mail(topic: str) -> None:
    UnsentMail.objects.filter(topic=topic).delete()


def retry_deferred_mail() -> None:
    """A periodic task."""
    now = timezone.now()
    deferred = UnsentMail.objects.filter(state=MailState.DEFERRED)
    deferred.filter(give_up_at__lte=now).update(state=MailState.FAILED, sealed="")
    if not mail_is_set_up():
        return
    for mail in deferred.filter(retry_at__lte=now).order_by("retry_at")[:RETRIES_AT_ONCE]:
        row = UnsentMail.objects.filter(pk=mail.pk, first_tried_at=mail.first_tried_at)
        # Whoever changes the row sends the mail. If they are killed meanwhile, nobody sends it again.
        due = row.filter(state=MailState.DEFERRED, retry_at=mail.retry_at)
        if not due.update(state=MailState.UNCONFIRMED, sealed=""):
            continue
        try:
            result = _attempt(json.loads(decrypt(mail.sealed)))
        except CannotDecrypt:
            result = Attempt(MailState.FAILED)
        if result.state == MailState.SENT:
            row.delete()
        elif result.state == MailState.DEFERRED:
            row.update(state=result.state, sealed=mail.sealed, retry_at=next_try(mail.first_tried_at))
        else:
            row.update(state=result.state)
        if result.affects_all:
            return


def _attempt(parts: dict[str, Any]) -> Attempt:
    return attempt(EmailMessage(**parts))
