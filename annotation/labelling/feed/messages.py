"""A webhook's messages and their signatures, as Standard Webhooks defines them."""

import base64
import hmac
import secrets
from collections.abc import Sequence

import orjson

from annotation.models.feed import Change, Delivery, Webhook

PREFIX = "whsec_"


def new_signing_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def sign(secret: str, message_id: str, timestamp: int, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


def delivery_of(webhook: Webhook, change: Change) -> Delivery:
    message = {
        "type": change.type,
        "timestamp": change.created_at,
        "number": change.number,
        "data": {"project": change.project_id} | change.ids,
    }
    body = orjson.dumps(message, option=orjson.OPT_UTC_Z).decode()
    return Delivery(webhook=webhook, type=change.type, body=body)


def queue_deliveries(project_id: int, changes: Sequence[Change]) -> None:
    """In the transaction that numbers them, so that each is queued exactly once."""
    Delivery.objects.bulk_create(
        delivery_of(webhook, change)
        for webhook in Webhook.objects.filter(project=project_id, is_active=True)
        for change in changes
        if change.type in webhook.types
    )
