"""The code and the return address of each outcome."""

from dataclasses import dataclass

from annotation.models.studies import Participation, Study
from annotation.studies.addresses import default_return_url, return_url


@dataclass(frozen=True)
class Ending:
    code: str
    url: str


def ending_of(study: Study, outcome: str) -> Ending:
    """Either may be empty. No outcome borrows another's, since the completion code must be earned."""
    stored = study.endings.get(outcome) or {}
    code = stored.get("code") or ""
    return Ending(code, stored.get("url") or (default_return_url(study, code) if code else ""))


def ending_for(participation: Participation) -> Ending | None:
    """One worker's, with their ids in the address. None until they have an outcome."""
    if not participation.outcome:
        return None
    ending = ending_of(participation.study, participation.outcome)
    return Ending(ending.code, return_url(participation, ending.code, ending.url))
