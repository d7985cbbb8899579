"""What a lead does with webhooks."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import LEADS, visible
from accounts.models import Project, User
from annotation.labelling.feed.changes import number_all_changes
from annotation.labelling.feed.deliveries import start_senders
from annotation.labelling.feed.events import TYPES
from annotation.labelling.feed.messages import delivery_of, new_signing_secret
from annotation.models.feed import Change, Delivery, DeliveryState, Webhook
from common.encryption import encrypt
from common.outbound import checked_url
from common.refusal import Refusal

USUAL_TYPES = ("import.done", "batch.done", "export.done", "release.published")
MOST_WEBHOOKS = 10
OVERLAP = timedelta(hours=24)


def webhooks_for(user: User) -> QuerySet[Webhook]:
    return visible(Webhook.objects.select_related("project"), user, LEADS)


def deliveries_for(user: User) -> QuerySet[Delivery]:
    return visible(Delivery.objects.select_related("webhook__project"), user, LEADS, via="webhook__project")


def add_webhook(
    project: Project, *, url: str, types: Sequence[str] = USUAL_TYPES, actor: User | None
) -> tuple[Webhook, str]:
    """Gives the secret too, which is never shown again."""
    url, secret = checked_url(url), new_signing_secret()
    if project.webhooks.count() >= MOST_WEBHOOKS:
        raise Refusal(_("A project may have at most %(most)d webhooks.") % {"most": MOST_WEBHOOKS})
    # So that it is not sent the project's past.
    number_all_changes(project.pk)
    with transaction.atomic():
        webhook = project.webhooks.create(url=url, types=_in_order(types), sealed_secret=encrypt(secret))
        _record("webhook.added", webhook, actor)
    return webhook, secret


def change_webhook(
    webhook: Webhook,
    *,
    url: str | None = None,
    types: Sequence[str] | None = None,
    is_active: bool | None = None,
    actor: User | None,
) -> None:
    asked = {"url": url and checked_url(url), "types": types and _in_order(types), "is_active": is_active}
    changes = {name: value for name, value in asked.items() if value not in (None, getattr(webhook, name))}
    if not changes:
        return
    # What has happened so far goes by the old settings.
    number_all_changes(webhook.project_id)
    with transaction.atomic():
        Webhook.objects.filter(pk=webhook.pk).update(**changes, resting_until=timezone.now())
        for name, value in changes.items():
            setattr(webhook, name, value)
        _record("webhook.changed", webhook, actor, changed=list(changes))


@transaction.atomic
def rotate_secret(webhook: Webhook, *, actor: User | None) -> str:
    """For a day, messages are signed with the old one as well."""
    secret, webhook.old_secret_until = new_signing_secret(), timezone.now() + OVERLAP
    Webhook.objects.filter(pk=webhook.pk).update(
        sealed_old_secret=F("sealed_secret"),
        sealed_secret=encrypt(secret),
        old_secret_until=webhook.old_secret_until,
    )
    _record("webhook.secret_rotated", webhook, actor)
    return secret


@transaction.atomic
def delete_webhook(webhook: Webhook, *, actor: User | None) -> None:
    _record("webhook.deleted", webhook, actor)
    webhook.delete()


@transaction.atomic
def send_test(webhook: Webhook, *, actor: User | None) -> Delivery:
    _wake(webhook)
    change = Change(project_id=webhook.project_id, type="webhook.test", ids={"webhook": webhook.pk})
    delivery = delivery_of(webhook, change)
    delivery.save()
    _record("webhook.tested", webhook, actor)
    return delivery


@transaction.atomic
def redeliver(delivery: Delivery, *, actor: User | None) -> None:
    """With the same `webhook-id`, so that a receiver can tell that it is a repeat."""
    _wake(delivery.webhook)
    delivery.state, delivery.due_at, delivery.attempts = DeliveryState.PENDING, timezone.now(), 0
    delivery.save(update_fields=["state", "due_at", "attempts"])
    _record("webhook.redelivered", delivery.webhook, actor, delivery=delivery.pk)


def _wake(webhook: Webhook) -> None:
    if not Webhook.objects.filter(pk=webhook.pk, is_active=True).update(resting_until=timezone.now()):
        raise Refusal(_("This webhook is off. Turn it on first."))
    transaction.on_commit(start_senders, robust=True)


def _in_order(types: Sequence[str]) -> list[str]:
    return [each for each in TYPES if each in types]


def _record(action: str, webhook: Webhook, actor: User | None, **details: object) -> None:
    audit.record(action, project=webhook.project, actor=actor, target=webhook, webhook=webhook.pk, **details)
