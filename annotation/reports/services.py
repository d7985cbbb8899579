"""Keeps reports: a small one is computed in the request, and a large one by a job."""

import hashlib
from dataclasses import replace
from typing import Any

import orjson
from django.db.models import Sum
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.labelling.statistics.cache import (
    Fingerprint,
    Freshness,
    job_starter,
    measured,
    refresh,
    store,
)
from annotation.models.answers import Label
from annotation.models.reports import StoredReport
from annotation.reports.comparisons import second_sources
from annotation.reports.loaders.corpus import Progress
from annotation.reports.sections import Report, build_report
from annotation.reports.spec import Choices, Spec, choices_for
from datasets.stored_counts import is_over_limit
from datasets.versions import INPUTS, Part, versions_of
from jobs.kinds import JobKind
from jobs.runner import Run

__all__ = ["Choices", "Freshness", "Report", "Spec", "build_report", "choices_for", "current_report"]

MAX_STORED_FOR_A_DATASET = 50
# Raise it when an analysis changes, so that stored reports are made again.
EDITION = 4


def current_report(spec: Spec, *, at_once: bool = False) -> tuple[Report | None, Freshness]:
    """The report, after doing or starting what it needs. None while a large one has no figures to show.

    `at_once` cuts the rest between two jobs short.
    """
    spec = spec.settled()
    row = _row_for(spec)
    freshness = refresh(
        row,
        _fingerprint(spec),
        is_large=lambda: _is_large(spec),
        compute=lambda: store(row, _compute(spec)),
        start=job_starter(REPORT_JOB.name, spec.subject, report=row.pk),
        is_awaited=at_once,
    )
    return Report.model_validate_json(row.report) if freshness.computed_at else None, freshness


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
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()


def _reads_one_batch(spec: Spec) -> bool:
    return spec.batch is not None and not second_sources(spec).exists()


def _fingerprint(spec: Spec) -> Fingerprint:
    batch = spec.subject.pk if _reads_one_batch(spec) else None
    versions = versions_of(spec.datasets or [spec.dataset.pk], batch)
    # Figures of other conversations are never shown: one of them may since have been erased or withheld.
    return Fingerprint(f"{EDITION}/{batch}/{versions.of([Part.CONVERSATIONS])}", versions, INPUTS)


def _is_large(spec: Spec) -> bool:
    read = Spec(spec.dataset) if spec.batch and not _reads_one_batch(spec) else spec
    if is_over_limit(read.conversations().aggregate(turns=Sum("turn_count"))["turns"] or 0):
        return True
    return is_over_limit(Label.objects.filter(annotation__in=spec.annotations().values("pk")))


def _compute(spec: Spec, on_progress: Progress = lambda share: None) -> dict[str, Any]:
    def compute() -> dict[str, str]:
        # Its own settings may have changed since it was fetched.
        subject = type(spec.subject).objects.filter(pk=spec.subject.pk).first() or spec.subject
        return {"report": build_report(replace(spec, subject=subject), on_progress).model_dump_json()}

    return measured(_fingerprint(spec), compute)


def _work(run: Run) -> None:
    row = StoredReport.objects.defer("report").filter(pk=run.params["report"]).first()
    if row is None:
        return
    options = row.options
    spec = Spec(row.batch or row.dataset, options["source"], options["split"], tuple(options["datasets"]))
    stage = _("Working out the figures")
    columns = _compute(spec, lambda share: run.report(share, stage))
    with run.last_step():
        store(row, columns)


REPORT_JOB = JobKind("report", _work, "quick", watchers=STAFF)
