from datetime import timedelta

import pytest
from celery import current_app
from django.utils import timezone

from jobs import runner
from jobs.kinds import KINDS, JobKind
from jobs.models import Job
from jobs.queue import SILENCE_LIMIT, start_job


@pytest.fixture(autouse=True)
def report_every_time(monkeypatch):
    monkeypatch.setattr(runner, "REPORT_SECONDS", 0)


@pytest.fixture
def cleaned():
    """The ids of the jobs that were cleaned up after."""
    return []


@pytest.fixture
def make_job(project, monkeypatch, cleaned):
    def make(work=lambda run: None, *, clean_up=None, **options):
        name = f"test-{len(KINDS)}"
        kind = JobKind(name, work, "bulk", clean_up or (lambda job: cleaned.append(job.pk)))
        monkeypatch.setitem(KINDS, name, kind)
        return start_job(name, project=project, actor=None, **options)

    return make


@pytest.fixture
def rings(monkeypatch):
    """The messages sent to the broker, as (job id, queue)."""
    sent = []
    task = current_app.tasks["jobs.run"]
    monkeypatch.setattr(task, "apply_async", lambda arguments, queue: sent.append((*arguments, queue)))
    return sent


@pytest.fixture
def fall_silent():
    def age(job):
        long_ago = timezone.now() - SILENCE_LIMIT - timedelta(seconds=1)
        Job.objects.filter(pk=job.pk).update(heartbeat_at=long_ago)

    return age
