"""Keeps reports: a small one is computed in the request, and a large one by a job."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Count, Max, Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.answers.models import Annotation, Label
from annotation.batches.freshness import MAX_ANSWERS_ON_THE_SPOT, REST_FOR_EACH_SECOND, SHORTEST_REST
from annotation.quality.consensus.models import BY_HAND
from annotation.reports.comparing import second_sources
from annotation.reports.composing import Report, build_report
from annotation.reports.loading import Progress
from annotation.reports.models import StoredReport
from annotation.reports.spec import Choices, Spec, choices_for
from jobs.kinds import JobKind
from jobs.models import Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

__all__ = ["Choices", "Freshness", "Report", "Spec", "build_report", "choices_for", "current_report"]

MAX_TURNS_ON_THE_SPOT = 5000
MAX_STORED_FOR_A_DATASET = 50
# Raise it when an analysis changes, so that stored reports are made again.
EDITION = 1
_CHANGES_NO_FIGURE = r"^(export|release|report|token|webhook|member)\."


@dataclass(frozen=True)
class Freshness:
    """`job` is the one under way, and `error` is why the last one failed."""

    computed_at: datetime | None
    is_stale: bool = False
    job: Job | None = None
    error: str = ""


def current_report(spec: Spec) -> tuple[Report | None, Freshness]:
    """The report, after doing or starting what it needs. None while a large one has no figures to show."""
    spec = spec.settled()
    row = _row_for(spec)
    basis = _basis(spec)
    # Figures of other conversations are never shown: one of them may since have been erased or withheld.
    stored = Report.model_validate_json(row.report) if row.report and row.basis == basis else None
    if stored and row.stamp == _stamp(spec):
        return stored, Freshness(row.computed_at)
    if not _is_large(spec):
        report, columns = _compute(spec)
        _store(row, columns)
        return report, Freshness(columns["computed_at"])
    job = row.job
    if job is None or (job.is_finished and _has_rested(job, row.seconds, has_figures=stored is not None)):
        job = _start(spec, row)
    computed_at = row.computed_at if stored else None
    return stored, Freshness(computed_at, True, None if job.is_finished else job, job.error)


def _row_for(spec: Spec) -> StoredReport:
    options = {"source": spec.source, "split": spec.split, "datasets": spec.datasets}
    row, is_new = StoredReport.objects.select_related("job").get_or_create(
        dataset=spec.dataset,
        key=_digest(spec.batch and spec.batch.pk, options),
        defaults={"batch": spec.batch, "options": options},
    )
    if is_new:
        newest_first = StoredReport.objects.filter(dataset=spec.dataset).order_by("-pk")
        surplus = list(newest_first.values_list("pk", flat=True)[MAX_STORED_FOR_A_DATASET:])
        StoredReport.objects.filter(pk__in=surplus).delete()
    return row


def _digest(*parts: Any) -> str:
    # Postgres gives a sum of ids as a Decimal.
    return hashlib.sha256(orjson.dumps(parts, default=int)).hexdigest()


def _basis(spec: Spec) -> str:
    return _digest(EDITION, spec.conversations().aggregate(Count("pk"), Sum("pk"), Sum("mask_count")))


def _stamp(spec: Spec) -> str:
    """What is neither a label nor a conversation, such as a new scheme version, leaves an audit event."""
    events = spec.subject.project.audit_events.exclude(action__regex=_CHANGES_NO_FIGURE)
    parts = [
        spec.subject.name,
        events.order_by("-pk").values_list("pk", flat=True).first(),
        spec.annotations().aggregate(Count("pk"), Sum("pk")),
    ]
    if second_sources(spec).exists():
        every = Annotation.objects.current().filter(conversation__dataset=spec.dataset)
        parts.append(every.aggregate(Count("pk"), Sum("pk")))
    if spec.source == "consensus":
        not_computed = spec.resolutions().filter(Q(method__in=BY_HAND) | Q(batch=None))
        parts.append(not_computed.aggregate(Count("pk"), Max("pk")))
    return _digest(*parts)


def _is_large(spec: Spec) -> bool:
    read = Spec(spec.dataset) if spec.batch and second_sources(spec).exists() else spec
    if (read.conversations().aggregate(turns=Sum("turn_count"))["turns"] or 0) > MAX_TURNS_ON_THE_SPOT:
        return True
    labels = Label.objects.filter(annotation__in=spec.annotations().values("pk"))
    return labels[MAX_ANSWERS_ON_THE_SPOT:].exists()


def _has_rested(job: Job, seconds: float, *, has_figures: bool) -> bool:
    """While workers submit, a report is stale as soon as it is stored. A failed job must not loop either."""
    if job.finished_at is None or (job.state == JobState.DONE and not has_figures):
        return True
    return timezone.now() - job.finished_at >= max(SHORTEST_REST, seconds * REST_FOR_EACH_SECOND)


@transaction.atomic
def _start(spec: Spec, row: StoredReport) -> Job:
    # Under a lock, or two pages opened together would start a job each.
    locked = StoredReport.objects.select_for_update().only("job").filter(pk=row.pk).first()
    if locked and locked.job and not locked.job.is_finished:
        return locked.job
    job = start_job(REPORT_JOB.name, project=spec.subject.project, actor=None, report=row.pk)
    StoredReport.objects.filter(pk=row.pk).update(job=job)
    return job


def _compute(spec: Spec, on_progress: Progress = lambda share: None) -> tuple[Report, dict[str, Any]]:
    # The stamps come first, so that whatever changes meanwhile leaves the report stale.
    columns = {"stamp": _stamp(spec), "basis": _basis(spec), "computed_at": timezone.now()}
    began = time.monotonic()
    report = build_report(spec, on_progress)
    return report, columns | {"report": report.model_dump_json(), "seconds": time.monotonic() - began}


def _store(row: StoredReport, columns: dict[str, Any]) -> None:
    """An erasure meanwhile has deleted the row, and then nothing is stored."""
    StoredReport.objects.filter(pk=row.pk).update(**columns)


def _work(run: Run) -> None:
    row = StoredReport.objects.defer("report").filter(pk=run.params["report"]).first()
    if row is None:
        return
    options = row.options
    spec = Spec(row.batch or row.dataset, options["source"], options["split"], tuple(options["datasets"]))
    stage = _("Working out the figures")
    columns = _compute(spec, lambda share: run.report(share, stage))[1]
    with run.last_step():
        _store(row, columns)


REPORT_JOB = JobKind("report", _work, "quick", watchers=STAFF)
