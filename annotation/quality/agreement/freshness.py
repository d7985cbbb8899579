"""Keeps a batch's figures up to date: a small batch on the spot, a large one by a job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from django.db.models import Count, Max, Sum
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.answers.models import Annotation, Label
from annotation.batches.awaiting import is_since_asked
from annotation.batches.freshness import has_rested, measured, start_once
from annotation.batches.models import Batch, BatchState, Standing
from annotation.batches.stamps import batch_count, has_many_items
from annotation.crowd.models import Participation
from annotation.quality.agreement.measuring import measure_batch
from annotation.quality.agreement.models import AgreementFigures
from annotation.quality.ratings import counted_in, page_stamp, ratings_compared
from annotation.schemes.catalogue import scheme_of
from annotation.workbench.models import Assignment
from datasets.models import Conversation
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run

MAX_ANSWERS_ON_THE_SPOT = 60_000
# Raise it when a figure changes, so that stored ones are made again.
EDITION = 4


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
    if row.basis == basis and (is_since_asked(row.computed_at) or row.stamp == page_stamp(batch)):
        return Current(row)
    answers = Label.objects.filter(annotation__in=counted_in(batch).values("pk"))
    is_known_large = row.job is not None and has_many_items(batch)
    if not is_known_large and not answers[MAX_ANSWERS_ON_THE_SPOT:].exists():
        columns = _compute(batch)
        AgreementFigures.objects.filter(batch=batch).update(**columns)
        return Current(AgreementFigures(batch=batch, **columns))
    is_awaited = row.basis != basis or batch.state != BatchState.OPEN
    if at_once or has_rested(row.job, row.seconds, is_awaited=is_awaited):
        row.job = start_once(row, AGREEMENT_JOB.name, batch.project, batch=batch.pk)
    if not row.basis.startswith(_method(batch)):
        # They were made another way, which the page would describe wrongly.
        row = AgreementFigures(batch=batch, job=row.job)
    return Current(row, is_stale=True)


def _method(batch: Batch) -> str:
    return f"{EDITION}/{ratings_compared(batch) or 0}/"


def _basis(batch: Batch) -> str:
    """Changes with an exclusion, an erasure, imported labels, or a mask that may have moved a span."""
    counted = batch_count(batch, "agreement basis", lambda: _read_basis(batch))
    return f"{_method(batch)}{counted}"


def _read_basis(batch: Batch) -> str:
    imported = Annotation.objects.filter(batch=None, conversation__dataset=batch.dataset_id)
    parts = [
        *batch.enrolments.filter(standing=Standing.EXCLUDED).aggregate(Count("pk"), Sum("pk")).values(),
        batch.items.filter(is_erased=True).count(),
        *Participation.objects.filter(study=batch.pk)
        .exclude(left_out="")
        .aggregate(Count("pk"), Sum("pk"))
        .values(),
        batch.items.filter(conversation__in=Conversation.objects.left_out()).count(),
        *imported.aggregate(Count("pk"), Max("pk")).values(),
    ]
    if any(question.type == "spans" for question in scheme_of(batch.scheme).leaves.values()):
        # A mask rewrites labels in place, and raises this count on each of the conversation's assignments.
        moved = Assignment.objects.filter(enrolment__batch=batch).aggregate(moves=Sum("text_version"))
        parts.append(moved["moves"])
    return ":".join(str(part or 0) for part in parts)


def _compute(batch: Batch, report: Callable[[float], None] = lambda share: None) -> dict[str, Any]:
    def compute() -> dict[str, str]:
        parts = measure_batch(batch, report)
        headlines, details = (
            orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY).decode() for part in parts
        )
        return {"headlines": headlines, "details": details}

    return measured(compute, stamp=page_stamp(batch), basis=_basis(batch))


def _work(run: Run) -> None:
    batch = Batch.objects.select_related("scheme").filter(pk=run.params["batch"]).first()
    if batch is None:
        return
    run.report(0, _("Reading the answers"))
    columns = _compute(batch, lambda share: run.report(share, _("Measuring agreement")))
    with run.last_step():
        AgreementFigures.objects.filter(batch=batch).update(**columns)


AGREEMENT_JOB = JobKind("agreement", _work, queue="quick", watchers=STAFF)


def measure_now(batch: Batch) -> None:
    """Brings the stored figures up to date, however large the batch."""
    row = AgreementFigures.objects.defer("details").get_or_create(batch=batch)[0]
    if (row.stamp, row.basis) != (page_stamp(batch), _basis(batch)):
        AgreementFigures.objects.filter(batch=batch).update(**_compute(batch))
