"""Prolific's REST API. Every failure is a `ProlificError`, whose words are safe to show a lead."""

import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.utils.translation import gettext as _

from accounts.models import Project
from annotation.models.pay import PlatformKey
from annotation.studies.platforms.statuses import read_status
from common.encryption import decrypt
from common.refusal import Refusal
from datasets.formats.storable_text import storable

TIMEOUT_SECONDS: float = 20
TRIES = 5
LONGEST_PAUSE = 30
PAGE_SIZE = 100
MAX_APPROVALS = 1000
MAX_BONUSES = 200

pause = time.sleep


class ProlificError(Refusal):
    """`status` is None if there was no answer. From `pay_bonuses`, it means that nothing was paid."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(ProlificError):
    """Down, slow or busy: worth another try later."""


class NoToken(Refusal):
    pass


class PaymentUnknown(Exception):
    """The money may have moved. Not a `ProlificError`, so that nothing takes it for a failure."""


@dataclass(frozen=True)
class Submission:
    id: str
    participant_id: str
    study_id: str
    status: str
    entered_code: str
    is_return_requested: bool
    bonus_cents: tuple[Decimal, ...]  # Only when fetched by its id.
    parent_study_id: str = ""

    def is_in(self, study_id: str) -> bool:
        """A quota study's submissions lie in its child studies."""
        return not self.study_id or study_id.lower() in (self.study_id.lower(), self.parent_study_id.lower())

    @property
    def whole_study_id(self) -> str:
        return self.parent_study_id or self.study_id


@dataclass(frozen=True)
class BulkBonus:
    """Amounts are in pounds or dollars."""

    id: str
    amount: Decimal
    fees: Decimal
    vat: Decimal
    total: Decimal


@cache
def _certificates() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


def _in_words(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_in_words(inner)}" for name, inner in detail.items())
    return " ".join(map(_in_words, detail)) if isinstance(detail, list) else str(detail or "")


def _reason(body: Any) -> str:
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = body.get("detail") or body.get("message") or body.get("title") or body
    return _in_words(body)


def _unreadable() -> Unavailable:
    return Unavailable(_("Prolific's answer could not be read."))


def _submission(row: Any, study_id: str = "") -> Submission:
    try:
        return Submission(
            id=str(row["id"]),
            participant_id=str(row.get("participant_id") or row.get("participant") or ""),
            study_id=str(row.get("study_id") or study_id),
            status=read_status(row["status"]),
            entered_code=storable(str(row.get("study_code") or row.get("entered_code") or ""), "")[:254],
            is_return_requested=bool(row.get("return_requested")),
            bonus_cents=tuple(Decimal(str(cents)) for cents in row.get("bonus_payments") or ()),
            parent_study_id=str(row.get("parent_study_id") or ""),
        )
    except (KeyError, TypeError, ArithmeticError):
        raise _unreadable() from None


class Client:
    def __init__(self, token: str = "", *, timeout: float | None = None, tries: int = TRIES) -> None:
        self._token, self._timeout, self._tries = token, timeout, tries

    def check_token(self) -> None:
        self._call("GET", "users/me")

    def check_study(self, study_id: str) -> None:
        self._call("GET", "submissions", params={"study": study_id, "page_size": 1})

    def reward(self, study_id: str) -> tuple[Decimal, str]:
        """In pounds or dollars, with the currency if Prolific names it."""
        body = self._call("GET", "studies", study_id)
        try:
            currency = body.get("currency_code")
            return round(Decimal(str(body["reward"])) / 100, 2), currency if currency in (
                "USD",
                "GBP",
            ) else ""
        except (AttributeError, KeyError, ArithmeticError):
            raise _unreadable() from None

    def whole_study_of(self, study_id: str) -> str:
        """The quota study that it is a part of, or its own id. Empty while it lists no submission."""
        first = next(self.submissions(study_id), None)
        return (self.submission(first.id).whole_study_id or study_id) if first else ""

    def signing_keys(self) -> Any:
        return self._send("GET", "/.well-known/study/jwks.json")

    def submissions(self, study_id: str) -> Iterator[Submission]:
        # The largest page and the answer past the last are not documented. So a short page proves nothing,
        # and the end is a 404 or a page with nothing new.
        seen: set[str] = set()
        for page in count(1):
            query = {"study": study_id, "page": page, "page_size": PAGE_SIZE, "ordering": "started_at"}
            try:
                body = self._call("GET", "submissions", params=query)
            except ProlificError as error:
                if page > 1 and error.status == 404:
                    return
                raise
            if not isinstance(body, dict) or not isinstance(body.get("results"), list):
                raise _unreadable()
            rows = [_submission(row, study_id) for row in body["results"]]
            if not (new := [row for row in rows if row.id not in seen]):
                return
            seen.update(row.id for row in new)
            yield from new

    def submission(self, submission_id: str) -> Submission:
        return _submission(self._call("GET", "submissions", submission_id))

    def approve(self, submission_id: str) -> Submission:
        return self._transition(submission_id, action="APPROVE")

    def bulk_approve(self, submission_ids: list[str]) -> None:
        """Only asks. The statuses change later, or not at all."""
        for start in range(0, len(submission_ids), MAX_APPROVALS):
            body = {"submission_ids": submission_ids[start : start + MAX_APPROVALS]}
            self._call("POST", "submissions/bulk-approve", json=body)

    def reject(self, submission_id: str, *, category: str, message: str) -> Submission:
        return self._transition(submission_id, action="REJECT", rejection_category=category, message=message)

    def request_return(self, submission_id: str, reasons: list[str]) -> None:
        body = {"request_return_reasons": reasons}
        self._call("POST", "submissions", submission_id, "request-return", json=body)

    def create_bonuses(
        self, study_id: str, amounts: Mapping[str, Decimal] | Iterable[tuple[str, Decimal]]
    ) -> BulkBonus:
        """Pays nothing. Takes pounds or dollars by submission id, at most `MAX_BONUSES` of them."""
        lines = "\n".join(f"{who},{amount:.2f}" for who, amount in dict(amounts).items())
        sent = {"study_id": study_id, "csv_bonuses": lines}
        body = self._call("POST", "submissions/bonus-payments", json=sent)
        try:
            cents = [Decimal(str(body[name] or 0)) for name in ("amount", "fees", "vat", "total_amount")]
            return BulkBonus(str(body["id"]), *(amount / 100 for amount in cents))
        except (KeyError, TypeError, ArithmeticError):
            raise _unreadable() from None

    def pay_bonuses(self, bulk_id: str) -> None:
        """Sent once and never again, since a second call pays everyone twice."""
        self._call("POST", "bulk-bonus-payments", bulk_id, "pay", moves_money=True)

    def _transition(self, submission_id: str, **body: str) -> Submission:
        return _submission(self._call("POST", "submissions", submission_id, "transition", json=body))

    def _call(self, method: str, path: str, id: str = "", verb: str = "", **options: Any) -> Any:
        parts = ["api/v1", path, quote(id, safe="").replace(".", "%2E"), verb]
        return self._send(method, f"/{'/'.join(filter(None, parts))}/", **options)

    def _send(self, method: str, path: str, *, moves_money: bool = False, **options: Any) -> Any:
        import httpx

        unknown = _("Prolific did not say whether it paid.")
        tries = 1 if moves_money else self._tries
        for attempt in range(1, tries + 1):
            try:
                response = httpx.request(
                    method,
                    settings.PROLIFIC_URL + path,
                    headers={"Authorization": f"Token {self._token}"} if self._token else {},
                    timeout=self._timeout or TIMEOUT_SECONDS,
                    verify=_certificates(),
                    # A proxy would see the token of a plain request.
                    trust_env=settings.PROLIFIC_URL.startswith("https://"),
                    **options,
                )
            except (httpx.ConnectError, httpx.ConnectTimeout):
                raise Unavailable(_("Prolific cannot be reached. Try again later.")) from None
            except httpx.HTTPError:
                if moves_money:
                    raise PaymentUnknown(unknown) from None
                raise Unavailable(_("Prolific did not answer in time. Try again later.")) from None
            status = response.status_code
            if attempt == tries or not (status == 429 or (status >= 500 and method == "GET")):
                break
            asked = response.headers.get("Retry-After", "")
            pause(min(int(asked) if asked.isdecimal() else 2 ** (attempt - 1), LONGEST_PAUSE))
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success:
            return body
        if moves_money and (status == 408 or not response.is_client_error):
            raise PaymentUnknown(unknown)
        raise self._failure(status, body)

    def _failure(self, status: int, body: Any) -> ProlificError:
        if status == 401:
            return ProlificError(_("Prolific does not accept this token."), status)
        if status == 429:
            return Unavailable(_("Prolific is getting too many requests. Try again in a minute."), status)
        reason = _reason(body).replace(self._token, "…") if self._token else _reason(body)
        words = _("Prolific answered %(status)s. %(reason)s") % {"status": status, "reason": reason[:1000]}
        return (Unavailable if status >= 500 else ProlificError)(words.strip(), status)


def has_token(project: Project | int) -> bool:
    return PlatformKey.objects.filter(project=project).exists()


def client_for(project: Project | int, **options: Any) -> Client:
    """Raises a `Refusal` if no token is stored, or it cannot be opened."""
    if not (key := PlatformKey.objects.filter(project=project).first()):
        raise NoToken(_("This project has no Prolific token. Add one from the study's Submissions page."))
    return Client(decrypt(key.sealed), **options)
