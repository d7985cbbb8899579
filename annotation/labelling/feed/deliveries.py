"""Sending deliveries. Each webhook has a thread while it has work, so a slow receiver delays only itself."""

import logging
import random
import threading
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from annotation.labelling.feed.changes import number_changes
from annotation.labelling.feed.messages import sign
from annotation.models.feed import Delivery, DeliveryState, Webhook
from common import outbound
from common.encryption import CannotDecrypt, decrypt
from common.refusal import Refusal

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
RETRY_SECONDS = (5, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600)
LEASE = timedelta(minutes=2)
KEPT = timedelta(days=30)
SLOW_DOWN = (429, 502, 503, 504)
MOST_SENDERS = 16

_senders = threading.BoundedSemaphore(MOST_SENDERS)


def send_due_webhooks() -> None:
    """A periodic task. It calls nobody itself."""
    for project_id in Webhook.objects.filter(is_active=True).values_list("project", flat=True).distinct():
        # Bounded, since other jobs wait for the periodic tasks.
        for _step in range(20):
            if not number_changes(project_id):
                break
    old = Delivery.objects.filter(created_at__lt=timezone.now() - KEPT).exclude(state=DeliveryState.PENDING)
    if pks := list(old.values_list("pk", flat=True)[:5000]):
        Delivery.objects.filter(pk__in=pks).delete()
    start_senders()


def start_senders() -> list[threading.Thread]:
    threads = []
    for pk in list(_ready().order_by("busy_until").values_list("pk", flat=True)):
        if _senders.acquire(blocking=False):
            threads.append(threading.Thread(target=_run_sender, args=[pk], daemon=True))
            threads[-1].start()
    return threads


def _run_sender(pk: int) -> None:
    try:
        send_due(pk)
    except Exception:
        logger.exception("Webhook %s broke off, and will be tried again.", pk)
    finally:
        _senders.release()
        connection.close()


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=DeliveryState.PENDING, due_at__lte=timezone.now())


def _ready() -> QuerySet[Webhook]:
    now = timezone.now()
    has_work = Exists(_due().filter(webhook=OuterRef("pk")))
    return Webhook.objects.filter(has_work, is_active=True, busy_until__lte=now, resting_until__lte=now)


def send_due(pk: int) -> None:
    """Holds a lease for each attempt. If the process dies, the delivery is still due when that runs out."""
    while _ready().filter(pk=pk).update(busy_until=timezone.now() + LEASE):
        try:
            due = _due().filter(webhook=pk).select_related("webhook__project")
            if delivery := due.order_by("due_at", "pk").first():
                _attempt(delivery)
        finally:
            Webhook.objects.filter(pk=pk).update(busy_until=timezone.now())


def _attempt(delivery: Delivery) -> None:
    import httpx

    if not connection.in_atomic_block:
        # A web process has few connections, and its pages need them.
        connection.close()
    status, error, asked_wait = None, "", 0.0
    try:
        status, asked_wait = _post(delivery)
    except CannotDecrypt:
        error = _("The secret cannot be opened, because the server's key has changed. Rotate the secret.")
    except Refusal as refusal:
        error = str(refusal)
    except httpx.TimeoutException:
        error = _("No reply came within %(seconds)s seconds.") % {"seconds": TIMEOUT_SECONDS}
    except httpx.ConnectError as failure:
        error = _("No connection could be made: %(cause)s") % {"cause": failure}
    except (httpx.HTTPError, httpx.InvalidURL):
        error = _("The connection broke, or the reply was not HTTP.")
    if status and 300 <= status < 400:
        error = _("Redirects are not followed. Give the final address.")
    elif status == 410:
        error = _("The receiver said that it is gone, so the webhook was turned off.")
    _record(delivery, status, error, asked_wait)


def _post(delivery: Delivery) -> tuple[int, float]:
    webhook, body, now = delivery.webhook, delivery.body.encode(), timezone.now()
    keys = [decrypt(webhook.sealed_secret)]
    if webhook.old_secret_until and webhook.old_secret_until > now:
        with suppress(CannotDecrypt):
            keys.append(decrypt(webhook.sealed_old_secret))
    timestamp = int(now.timestamp())
    headers = {
        "content-type": "application/json",
        "user-agent": "Turnmark",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": " ".join(sign(key, delivery.message_id, timestamp, body) for key in keys),
    }
    # The reply's body is never read: it could be endless, or something that a lead should not see.
    with (
        outbound.client(timeout=TIMEOUT_SECONDS, within=TIMEOUT_SECONDS) as client,
        client.stream("POST", webhook.url, content=body, headers=headers) as reply,
    ):
        return reply.status_code, _seconds(reply.headers.get("Retry-After", ""))


def _seconds(retry_after: str) -> float:
    seconds = 0.0
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            seconds = int(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - timezone.now()).total_seconds()
    return min(max(seconds, 0), RETRY_SECONDS[-1])


@transaction.atomic
def _record(delivery: Delivery, status: int | None, error: str, asked_wait: float) -> None:
    now, webhook = timezone.now(), delivery.webhook
    same_address = Webhook.objects.filter(pk=webhook.pk, url=webhook.url)
    state, due_at = DeliveryState.FAILED, None
    if status and 200 <= status < 300:
        state = DeliveryState.DELIVERED
    elif status == 410:
        if same_address.update(is_active=False):
            audit.record("webhook.gone", project=webhook.project, actor=None, target=webhook)
    elif delivery.attempts < len(RETRY_SECONDS):
        wait = max(RETRY_SECONDS[delivery.attempts] * random.uniform(1, 1.2), asked_wait)
        state, due_at = DeliveryState.PENDING, now + timedelta(seconds=wait)
    if status is None or status in SLOW_DOWN:
        # The others that are due would fare no better.
        same_address.update(resting_until=now + timedelta(seconds=max(asked_wait, RETRY_SECONDS[0])))
    Delivery.objects.filter(pk=delivery.pk).update(
        state=state,
        due_at=due_at,
        attempts=delivery.attempts + 1,
        attempted_at=now,
        status=status,
        error=error[:500],
    )
