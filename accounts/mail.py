import logging
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)


def mail_is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def try_to_mail(address: str, subject: str, template: str, context: dict[str, Any]) -> bool:
    """Whether the mail server took the message. Call it outside a transaction: it can wait for seconds."""
    if not mail_is_set_up():
        return False
    try:
        return bool(
            send_mail(" ".join(subject.split()), render_to_string(template, context), None, [address])
        )
    except (OSError, ValueError):
        logger.exception("Mail could not be sent through %s.", settings.EMAIL_HOST)
        return False
