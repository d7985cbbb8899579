"""What went wrong with a call, in our own words: a server's message may quote the chat or the key."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from django.utils.translation import gettext as _

from accounts.refusal import Refusal

LONGEST_WAIT = 3600
_OVERFLOW_SIGNS = ("context_length", "context_size", "context length", "context size", "context window")


class ModelFailure(Refusal):
    """`is_passing` says that the same call may work later, and `retry_after` in how many seconds.

    `kind` is one of: unreachable, timeout, broken, busy, quota, key, not_found, too_long, empty, refused.
    """

    def __init__(
        self, words: str, is_passing: bool = False, retry_after: float | None = None, *, kind: str = "refused"
    ) -> None:
        super().__init__(words)
        self.is_passing, self.retry_after, self.kind = is_passing, retry_after, kind


def too_long() -> ModelFailure:
    return ModelFailure(_("The conversation is too long for the model's context."), kind="too_long")


def broken() -> ModelFailure:
    return ModelFailure(_("The model's reply broke off."), True, kind="broken")


def unreadable() -> ModelFailure:
    return ModelFailure(_("The server's answer is not a chat completion. Check the model's address."))


def failure_of(status: int, said: Any, headers: Mapping[str, str]) -> ModelFailure:
    """`said` is the server's error, which is searched and never repeated."""
    signs = str(said).lower()
    if status == 402 or "insufficient_quota" in signs:
        return ModelFailure(_("The model's account has run out of credit."), kind="quota")
    if status == 413 or (status != 429 and any(sign in signs for sign in _OVERFLOW_SIGNS)):
        return too_long()
    if status in (401, 403):
        return ModelFailure(_("The model's server did not accept the key (%d).") % status, kind="key")
    if status == 404:
        words = _("The server has no such model or path (404). Check the address and the model's name.")
        return ModelFailure(words, kind="not_found")
    if status == 429:
        return ModelFailure(_("The model is busy (429)."), True, _retry_after(headers), kind="busy")
    if status in (408, 409) or status >= 500:
        words = _("The model's server had a fault (%d).") % status
        return ModelFailure(words, True, _retry_after(headers), kind="busy")
    if 300 <= status < 400:
        return ModelFailure(_("The server points to another address (%d). Enter that address.") % status)
    return ModelFailure(_("The model's server refused the request (%d). Its own log may say why.") % status)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return min(max(seconds, 0), LONGEST_WAIT)
    with suppress(KeyError, ValueError, OverflowError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        return min(max(seconds, 0), LONGEST_WAIT)
    return None
