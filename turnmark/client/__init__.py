"""A client for Turnmark's REST API. It needs only httpx: no Django, no settings and no database."""

from turnmark.client.calls import Client
from turnmark.client.errors import (
    BadSignature,
    ChecksumMismatch,
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    JobFailed,
    NotFound,
    Problem,
    RateLimited,
    TimedOut,
    TurnmarkError,
    Unauthorised,
    Unreachable,
    UnsafePath,
)
from turnmark.client.webhooks import verify_webhook

__all__ = [
    "BadSignature",
    "ChecksumMismatch",
    "Client",
    "Conflict",
    "Forbidden",
    "Gone",
    "Invalid",
    "JobFailed",
    "NotFound",
    "Problem",
    "RateLimited",
    "TimedOut",
    "TurnmarkError",
    "Unauthorised",
    "Unreachable",
    "UnsafePath",
    "verify_webhook",
]
