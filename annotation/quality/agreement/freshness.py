"""Keeps a batch's figures up to date: a small batch on the spot, a large one by a job."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Count, Max, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.answers.models import Annotation, Label
from annotation.batches.freshness import has_rested
from annotation.batches.models import Batch, Standing
from annotation.quality.agreement.measuring import measure_batch
from annotation.quality.agreement.models import AgreementFigures
from annotation.quality.ratings import counted_in, stamp
from annotation.schemes.catalogue import scheme_of
from annotation.workbench.models import Assignment
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.queue import start_job
from jobs.runner import Run

MAX_ANSWERS_ON_THE_SPOT = 60_000


@dataclass(frozen=True)
class Current:
    row: AgreementFigures
    is_stale: bool = False

    @property
    def job(self) -> Job | None:
        """The one under way."""
        job = self.row.job
        return job if self.is_stale and job and not job.is_finished else None

    @property
    def error(self) -> str:
        return self.row.job.error if self.is_stale and self.row.job else ""


def current_figures(batch: Batch, *, at_once: bool = False) -> Current:
    """The stored figures, after doing or starting what they need. `at_once` cuts a rest short."""
    rows = AgreementFigures.objects.select_related("job").defer("details")
    row, basis = rows.get_or_create(batch=batch)[0], _basis(batch)
    if (row.stamp, row.basis) == (stamp(batch), basis):
        return Current(row)
    answers = Label.objects.filter(annotation__in=counted_in(batch).values("pk"))
    if not answers[MAX_ANSWERS_ON_THE_SPOT:].exists():
        columns = _compute(batch)
        AgreementFigures.objects.filter(batch=batch).update(**columns)
        return Current(AgreementFigures(batch=batch, **columns))
    if (row.job is None or row.job.is_finished) and (at_once or _has_rested(batch, row, basis)):
        row.job = _start(batch)
    return Current(row, is_stale=True)


def _basis(batch: Batch) -> str:
    """Changes with an exclusion, an erasure, imported labels, or a mask that may have moved a span."""
    imported = Annotation.objects.filter(batch=None, conversation__dataset=batch.dataset_id)
    parts = [
        *batch.enrolments.filter(standing=Standing.EXCLUDED).aggregate(Count("pk"), Sum("pk")).values(),
        batch.items.filter(is_erased=True).count(),
        *imported.aggregate(Count("pk"), Max("pk")).values(),
    ]
    if any(question.type == "spans" for question in scheme_of(batch.scheme).leaves.values()):
        # A mask rewrites labels in place, and raises this count on each of the conversation's assignments.
        moved = Assignment.objects.filter(enrolment__batch=batch).aggregate(moves=Sum("text_version"))
        parts.append(moved["moves"])
    return ":".join(str(part or 0) for part in parts)


def _has_rested(batch: Batch, row: AgreementFigures, basis: str) -> bool:
    return has_rested(batch, row.job, row.seconds, has_new_basis=row.basis != basis)


@transaction.atomic
def _start(batch: Batch) -> Job:
    # Under a lock, or two pages opened together would start a job each.
    row = AgreementFigures.objects.select_for_update().only("job").get(batch=batch)
    if row.job is None or row.job.is_finished:
        row.job = start_job(AGREEMENT_JOB.name, project=batch.project, actor=None, batch=batch.pk)
        row.save(update_fields=["job"])
    return row.job


def _compute(batch: Batch, report: Callable[[float], None] = lambda share: None) -> dict[str, Any]:
    # The stamps come first, so that whatever changes meanwhile leaves the figures stale.
    columns = {"stamp": stamp(batch), "basis": _basis(batch), "computed_at": timezone.now()}
    began = time.monotonic()
    headlines, details = (
        orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        for part in measure_batch(batch, report)
    )
    return columns | {"headlines": headlines, "details": details, "seconds": time.monotonic() - began}


def _work(run: Run) -> None:
    batch = Batch.objects.select_related("scheme").filter(pk=run.params["batch"]).first()
    if batch is None:
        return
    run.report(0, _("Reading the answers"))
    columns = _compute(batch, lambda share: run.report(share, _("Measuring agreement")))
    with run.last_step():
        AgreementFigures.objects.filter(batch=batch).update(**columns)


AGREEMENT_JOB = JobKind("agreement", _work, queue="quick", watchers=STAFF)
