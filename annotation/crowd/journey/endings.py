"""The code and the return address of each outcome."""

from dataclasses import dataclass

from annotation.crowd.models import Study


@dataclass(frozen=True)
class Ending:
    code: str
    url: str


def ending_of(study: Study, outcome: str) -> Ending:
    """Either may be empty. No outcome borrows another's, since the completion code must be earned."""
    from annotation.crowd.platforms.arrival import default_return_url

    stored = study.endings.get(outcome) or {}
    code = stored.get("code") or ""
    return Ending(code, stored.get("url") or (default_return_url(study, code) if code else ""))
