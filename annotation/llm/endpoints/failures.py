"""What went wrong with a call, in our own words: a server's message may quote the chat or the key."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from django.utils.translation import gettext as _

from annotation.llm.endpoints.costs import Usage
from common.refusal import Refusal

LONGEST_WAIT = 3600
_PASSING = ("rate_limited", "busy", "timeout", "broken", "unreachable", "empty")
_ABOUT_REQUEST = ("filtered", "declined", "too_long", "cut_off", "schema", "turn_order")
_FILTER = re.compile(
    r"content_filter|content_policy|content management policy|was flagged|flagged_input|invalid_prompt"
    r"|content exists risk|data_?inspection_?failed"
)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|exceeds the maximum number of tokens|prompt is too long"
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
_BAD_KEY = re.compile(r"api_key_invalid|api key not valid|valid api key|api key expired")


class ModelFailure(Refusal):
    """Each `kind` is passing, about the request, or fatal. `usage` is what the call is to be billed for.

    The fatal kinds are key, quota, not_found, unpriced and refused.
    """

    def __init__(self, words: str, *, kind: str = "refused", retry_after: float | None = None) -> None:
        super().__init__(words)
        self.kind, self.retry_after, self.usage = kind, retry_after, Usage()
        # The server refused and gave no cause that we know, so only other requests can show whose it is.
        self.is_unexplained = False
        # The server says that it is down, as it would to any request.
        self.is_outage = False

    @property
    def is_passing(self) -> bool:
        """The same call may work later, perhaps in `retry_after` seconds."""
        return self.kind in _PASSING

    @property
    def is_about_request(self) -> bool:
        """This call would fail again, and others may work."""
        return self.kind in _ABOUT_REQUEST

    @property
    def is_fatal(self) -> bool:
        """No call will work until the lead has acted."""
        return not (self.is_passing or self.is_about_request)


def too_long() -> ModelFailure:
    return ModelFailure(_("The conversation is too long for the model's context."), kind="too_long")


def filtered() -> ModelFailure:
    return ModelFailure(_("The provider's content filter blocked the request or its reply."), kind="filtered")


def cut_off() -> ModelFailure:
    words = _(
        "The model used up its tokens before it wrote a reply. "
        "Give it more room for thinking, under Settings, Models."
    )
    return ModelFailure(words, kind="cut_off")


def may_be_thinking() -> ModelFailure:
    words = _(
        "The reply reached its token limit and may be only thinking, so it is not shown. "
        "Press Test under Settings, Models, to find out how this model writes."
    )
    return ModelFailure(words, kind="cut_off")


def broken() -> ModelFailure:
    return ModelFailure(_("The model's reply broke off."), kind="broken")


def unreadable() -> ModelFailure:
    return ModelFailure(_("The server's answer is not a chat completion. Check the model's address."))


def failure_of(status: int | None, said: Any, headers: Mapping[str, str]) -> ModelFailure:
    """`said` is the server's error, which is searched and never repeated. After a 200 there is no status."""
    if status is None:
        code = said.get("code") if isinstance(said, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 500
    signs = str(said).lower()
    # First, since a filter's error quotes the chat, which may hold any of the other signs.
    if status not in (401, 429) and _FILTER.search(signs):
        return filtered()
    if status == 402 or _NO_CREDIT.search(signs):
        return ModelFailure(_("The model's account has run out of credit."), kind="quota")
    if status == 413 or (status == 429 and "request too large" in signs):
        return ModelFailure(_("The request is larger than the model's server allows."), kind="too_long")
    # llama.cpp says so when requests overflow its context together, each of which may fit alone.
    is_crowded = status == 429 or (status == 500 and "context size has been exceeded" in signs)
    if not is_crowded and _OVERFLOW.search(signs):
        return too_long()
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(signs)):
        return ModelFailure(_("The model's server did not accept the key (%d).") % status, kind="key")
    # A chat template's own error, which llama.cpp gives as a 500.
    if "roles must alternate" in signs:
        words = _("The model takes only conversations in which the user begins and the two take turns.")
        return ModelFailure(words, kind="turn_order")
    if status == 400 and "output limit was reached" in signs:
        return cut_off()
    if status == 400 and ("invalid schema" in signs or "too many states" in signs):
        words = _("The server cannot take the schema of this reply. Try shorter windows or fewer questions.")
        return ModelFailure(words, kind="schema")
    if status == 404:
        words = _("The server has no such model or path (404). Check the address and the model's name.")
        return ModelFailure(words, kind="not_found")
    if status == 429:
        words = _("The model is busy (429).")
        return ModelFailure(words, kind="rate_limited", retry_after=_retry_after(headers))
    if status in (408, 409) or status >= 500:
        words = _("The model's server had a fault (%d).") % status
        failure = ModelFailure(words, kind="busy", retry_after=_retry_after(headers))
        failure.is_outage = status in (502, 503, 529)
        return failure
    if 300 <= status < 400:
        return ModelFailure(_("The server points to another address (%d). Enter that address.") % status)
    failure = ModelFailure(
        _("The model's server refused the request (%d). Its own log may say why.") % status
    )
    failure.is_unexplained = True
    return failure


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return min(max(seconds, 0), LONGEST_WAIT)
    with suppress(KeyError, ValueError, OverflowError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        return min(max(seconds, 0), LONGEST_WAIT)
    return None
