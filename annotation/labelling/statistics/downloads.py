"""A download holds all that was so when it was first asked for.

While people submit, a large batch's figures are out of date as soon as their job ends. So a request that had
to wait is remembered, and its repeat is given figures that were begun after it.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Project, User
from annotation.models.batches import AwaitedDownload
from common.refusal import Refusal
from datasets.versions import Part, versions_of
from jobs.models import Job

# From the end of the job. A repeat that comes later is a new request.
TIME_TO_COLLECT = timedelta(minutes=10)
# Not an argument, since a methods paragraph asks for figures from far below the view.
_asked_at: ContextVar[datetime | None] = ContextVar("asked_at", default=None)


@dataclass
class NotReady(Refusal):
    """`job` is the one under way, and `error` is why the last one failed."""

    job: Job | None
    error: str = ""

    def __str__(self) -> str:
        if self.job is None:
            words = _(
                "The figures are out of date, and their last job did not finish. Ask again in a minute."
            )
            return f"{words} {self.error}".strip()
        words = _(
            "The figures are being worked out from the latest data. Ask again when job %(job)d is done."
        )
        return words % {"job": self.job.pk}


def is_since_asked(computed_at: datetime | None) -> bool:
    """Whether figures that were begun then will do for the download that is being answered, if any."""
    asked_at = _asked_at.get()
    return asked_at is not None and computed_at is not None and computed_at >= asked_at


@contextmanager
def as_first_asked(user: User, path: str, project: Project) -> Iterator[None]:
    """Around the download of `path`, which raises `NotReady` if it must wait."""
    now = timezone.now()
    address = hashlib.sha256(path.encode()).hexdigest()
    own = AwaitedDownload.objects.filter(user=user, project=project)
    row, basis = own.filter(address=address).select_related("job").first(), _basis(project, user)
    is_repeat = row is not None and row.basis == basis and not _has_lapsed(row, now)
    asked_at = row.asked_at if row and is_repeat else now
    token = _asked_at.set(asked_at)
    try:
        yield
    except NotReady as waiting:
        own.filter(asked_at__lt=now - timedelta(days=1)).delete()
        columns = {"asked_at": asked_at, "basis": basis, "job": waiting.job}
        own.update_or_create(user=user, project=project, address=address, defaults=columns)
        raise
    finally:
        _asked_at.reset(token)
    if row:
        row.delete()


def _has_lapsed(row: AwaitedDownload, now: datetime) -> bool:
    ready_at = (row.job.finished_at or now) if row.job else row.asked_at
    return now - ready_at > TIME_TO_COLLECT


def _basis(project: Project, user: User) -> str:
    """Changes with all but other people's routine work, and so with an exclusion or a withdrawal."""
    versions = versions_of(list(project.datasets.values_list("pk", flat=True)))
    own = project.audit_events.filter(action__startswith="dispute.", actor=user).order_by("-pk")
    return f"{versions.of([Part.CONVERSATIONS, Part.SETUP])}:{own.values_list('pk', flat=True).first()}"
