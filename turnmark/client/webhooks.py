"""The receiver's side of a webhook, signed as Standard Webhooks lays down."""

import base64
import hmac
import json
import re
import time
from collections.abc import Mapping

from turnmark.client.errors import BadSignature
from turnmark.client.shapes import Object


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes, *, tolerance: float = 300) -> Object:
    """The event, if `body`, exactly as it arrived, was signed with the secret within `tolerance` seconds."""
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("A webhook's secret is whsec_ followed by base64.")
    given = {name.lower(): value for name, value in headers.items()}
    id, sent, signatures = (given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    if not id or not signatures or not re.fullmatch(r"[0-9]{1,12}", sent):
        raise BadSignature(
            "The webhook-id, webhook-timestamp or webhook-signature header is missing or unfit."
        )
    if abs(time.time() - int(sent)) > tolerance:
        raise BadSignature("The timestamp is too far from this machine's time.")
    signed = f"{id}.{sent}.".encode(errors="replace") + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    # There are several while a secret is being replaced.
    if not any(hmac.compare_digest(expected, each.encode(errors="replace")) for each in signatures.split()):
        raise BadSignature("No signature fits this secret and body.")
    event: Object = json.loads(body)
    return event
