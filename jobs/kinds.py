"""The kinds of job. The apps above this one register theirs as they load."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from accounts.access import LEADS, Roles
from jobs.models import Job

if TYPE_CHECKING:
    from jobs.runner import Run


@dataclass(frozen=True)
class JobKind:
    name: str
    # Must be safe to run again from the start: a worker can die at any line.
    work: Callable[["Run"], None]
    queue: Literal["bulk", "quick"]
    # Removes what a failed or cancelled job left behind.
    clean_up: Callable[[Job], None] = lambda job: None
    watchers: Roles = LEADS


KINDS: dict[str, JobKind] = {}


def register(kind: JobKind) -> None:
    KINDS[kind.name] = kind
