"""The kinds of job. Each area registers its own in its `tasks.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.db.models import Q

from accounts.access import LEADS, Roles
from jobs.models import Job

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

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
    # Picks other jobs that must end first, besides those before it with its concurrency key.
    waits_for: Callable[[Job], Q] = lambda job: Q()
    # What a job that waits for this one calls it.
    title: "StrOrPromise" = ""
    # For work that must not be left half done: it cannot be cancelled, and is tried again after any fault.
    must_finish: bool = False


KINDS: dict[str, JobKind] = {}


def register(*kinds: JobKind) -> None:
    KINDS.update({kind.name: kind for kind in kinds})
