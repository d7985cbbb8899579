"""What the client raises. Each message is fit to show, and none holds the token."""

from typing import Any

from turnmark.client.shapes import FieldError, Job


class TurnmarkError(Exception):
    pass


class Problem(TurnmarkError):
    """The server refused, with an RFC 9457 problem document or, from a proxy, with a bare status."""

    def __init__(self, status: int, document: dict[str, Any], retry_after: float | None = None) -> None:
        super().__init__(status, document, retry_after)
        self.status = status
        self.document = document
        self.detail = str(document.get("detail") or document.get("title") or "The request failed.")
        self.errors: list[FieldError] = document.get("errors") or []
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})"


class Unauthorised(Problem):
    """401: the token is wrong, revoked or expired."""


class Forbidden(Problem):
    """403: the token may not do this."""


class NotFound(Problem):
    """404: it is missing, or not yours."""


class Conflict(Problem):
    """409: it cannot be done in the present state."""


class Gone(Problem):
    """410: the file was withdrawn."""


class Invalid(Problem):
    """400 or 422: bad input. `errors` names each field."""


class RateLimited(Problem):
    """429, after the client has waited as long as it may."""


PROBLEMS: dict[int, type[Problem]] = {
    400: Invalid,
    401: Unauthorised,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    422: Invalid,
    429: RateLimited,
}


class Unreachable(TurnmarkError):
    """No whole answer came. A POST may or may not have taken effect."""


class JobFailed(TurnmarkError):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        ending = "was cancelled." if self.job["state"] == "cancelled" else f"failed: {self.job['error']}"
        return f"Job {self.job['id']} {ending}"


class TimedOut(TurnmarkError):
    """The wait is over, but the job goes on."""


class ChecksumMismatch(TurnmarkError):
    pass


class UnsafePath(TurnmarkError):
    """A manifest names a file that would not lie in the chosen folder."""


class BadSignature(TurnmarkError):
    pass
