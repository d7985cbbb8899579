"""Prometheus metrics. Requests are counted in memory; the database is asked only when they are scraped."""

import hmac
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, transaction
from django.db.models import Count, Min
from django.db.models.signals import post_save
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from annotation.models.answers import Annotation
from jobs.kinds import KINDS
from jobs.models import Job, JobState

if TYPE_CHECKING:
    from prometheus_client import Metric

# Where forked processes keep their counts. prometheus_client reads it once, as it is imported.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Meters:
    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Histogram

        self.registry = own = CollectorRegistry()
        self.requests = Counter(
            "turnmark_requests", "Requests answered.", ["route", "method", "status"], registry=own
        )
        self.seconds = Histogram(
            "turnmark_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=own
        )
        self.submits = Counter("turnmark_submits", "Submits stored, with revisions.", registry=own)
        post_save.connect(self._count_submit, sender=Annotation)

    def count_request(self, route: str, method: str, status: int, seconds: float) -> None:
        # The work is committed by now, and a count that cannot be kept must not fail it.
        with suppress(OSError):
            self.requests.labels(route, method, status).inc()
            self.seconds.labels(route).observe(seconds)

    def _count_submit(self, instance: Annotation, created: bool, **_: Any) -> None:
        if created and instance.assignment_id:
            transaction.on_commit(self.submits.inc, robust=True)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.multiprocess import MultiProcessCollector

        is_forked = FOLDER_VARIABLE in os.environ
        yield from (MultiProcessCollector(None) if is_forked else self.registry).collect()
        yield from _job_metrics()


@cache
def meters() -> Meters:
    return Meters()


def _job_metrics() -> Iterator["Metric"]:
    from prometheus_client.core import GaugeMetricFamily as Gauge

    groups = None
    with suppress(Error):
        groups = list(Job.objects.values_list("kind", "state").annotate(Count("pk"), Min("created_at")))
    yield Gauge("turnmark_database_up", "Whether the database answered.", int(groups is not None))
    if groups is None:
        return
    # Zeros too, or an alert on a rise would miss a kind's first failure.
    counts = {(kind, state): 0 for kind in KINDS for state in JobState.values}
    counts |= {(kind, state): count for kind, state, count, _ in groups}
    jobs = Gauge("turnmark_jobs", "Jobs in the database.", labels=["kind", "state"])
    for labels, count in counts.items():
        jobs.add_metric(labels, count)
    yield jobs
    now = timezone.now()
    oldest = min((since for _, state, _, since in groups if state == JobState.QUEUED), default=now)
    age = (now - oldest).total_seconds()
    yield Gauge("turnmark_oldest_waiting_job_seconds", "Age of the oldest queued job, or 0.", age)


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), settings.METRICS_TOKEN.encode()):
        advice = "Send TURNMARK_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    from prometheus_client import generate_latest

    return HttpResponse(generate_latest(meters()), "text/plain; version=0.0.4; charset=utf-8")
