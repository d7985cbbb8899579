"""Requests to one server: the token, retries, paging, and refusals as errors."""

import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any

import httpx

from turnmark import __version__
from turnmark.client.errors import PROBLEMS, Problem, TurnmarkError, Unreachable

LONGEST_WAIT = 300
_PASSING = (502, 503, 504)


class Connection:
    def __init__(
        self, url: str, token: str, *, timeout: float, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        token = token.strip()
        if not token or not token.isascii() or not token.isprintable():
            raise TurnmarkError("The token is empty, or has characters that no token has.")
        self.retries = retries
        self._http = httpx.Client(
            base_url=_api_root(url),
            headers={"Authorization": f"Bearer {token}", "User-Agent": f"turnmark-client/{__version__}"},
            timeout=timeout,
            transport=transport,
        )

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, *, stream: bool = False, **given: Any) -> httpx.Response:
        """A write is repeated only after a 429, since after any other failure it may have taken effect."""
        if httpx.URL(path).is_absolute_url:
            raise TurnmarkError("Give a path under /api/v1/, so that the token goes to no other server.")
        only_reads = method in ("GET", "HEAD")
        attempts = count()
        while True:
            attempt = next(attempts)
            try:
                response = self._http.send(self._http.build_request(method, path, **given), stream=stream)
                if response.is_success:
                    return response
                problem = _problem(response)
            except httpx.RequestError as error:
                if not only_reads or attempt >= self.retries:
                    raise self.unreachable(error) from error
                self.back_off(attempt)
                continue
            passes = problem.status == 429 or (only_reads and problem.status in _PASSING)
            if not passes or attempt >= self.retries or (problem.retry_after or 0) > LONGEST_WAIT:
                raise problem
            self.back_off(attempt, problem.retry_after)

    def json(self, method: str, path: str, **given: Any) -> Any:
        return self.body(self.send(method, path, **given))

    def body(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise TurnmarkError(f"{self._http.base_url} did not answer with JSON. Is it Turnmark?") from None

    def pages(self, path: str, params: dict[str, Any]) -> Iterator[Any]:
        query = httpx.QueryParams({key: value for key, value in params.items() if value is not None})
        while True:
            page = self.json("GET", path, params=query)
            yield page
            if not page.get("next"):
                return
            # Behind a proxy, the rest of that address can name another scheme or host.
            query = httpx.URL(page["next"]).params

    def back_off(self, attempt: int, seconds: float | None = None) -> None:
        time.sleep(min(0.5 * 2**attempt, 30) if seconds is None else seconds)

    def unreachable(self, cause: object) -> Unreachable:
        return Unreachable(f"No whole answer came from {self._http.base_url}: {str(cause) or repr(cause)}")


def _api_root(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        root = httpx.URL(url.strip().rstrip("/").removesuffix("/api/v1") + "/api/v1/")
        if root.scheme in ("http", "https") and root.host and not root.userinfo and not root.query:
            return root
    raise TurnmarkError("The server's address must look like https://turnmark.example.org.")


def _problem(response: httpx.Response) -> Problem:
    document = None
    try:
        response.read()
        with suppress(ValueError):
            document = response.json()
    finally:
        response.close()
    if response.has_redirect_location:
        document = {"detail": f"The server redirects to {response.headers['Location']}. Check its address."}
    kind = PROBLEMS.get(response.status_code, Problem)
    document = document if isinstance(document, dict) else {"title": response.reason_phrase}
    return kind(response.status_code, document, retry_after(response))


def retry_after(response: httpx.Response) -> float | None:
    """In seconds, whether the header gives those or a date."""
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
