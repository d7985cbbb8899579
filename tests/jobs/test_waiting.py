"""Long jobs give way, and a job says what it waits for and how long it has to go."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from jobs import runner
from jobs.models import Job
from jobs.runner import run_job


@pytest.fixture(autouse=True)
def no_shortest_run(monkeypatch):
    monkeypatch.setattr(runner, "SHORTEST_RUN_SECONDS", 0)


def let_time_pass():
    earlier = timezone.now() - timedelta(seconds=5)
    Job.objects.filter(state="queued").update(created_at=earlier, heartbeat_at=earlier)


def three_steps(run):
    for step in range(run.params.get("done", 0), 3):
        with run.step():
            run.remember(done=step + 1)
            run.count(steps=1)
        run.give_way()


def test_a_job_gives_way_to_one_that_waits_and_goes_on_where_it_was(make_job):
    long, short = make_job(three_steps), make_job()
    let_time_pass()
    row = Job.objects.filter(pk=long.pk).values_list("state", "attempt", "result")
    run_job(long.pk, gives_way=True)
    assert row.get() == ("queued", 0, {"steps": 1})
    run_job(short.pk)
    run_job(long.pk, gives_way=True)
    assert row.get() == ("done", 1, {"steps": 3})


def test_it_does_not_give_way_to_one_that_could_not_start(make_job):
    long, _behind = make_job(three_steps, concurrency_key="a"), make_job(concurrency_key="a")
    let_time_pass()
    run_job(long.pk, gives_way=True)
    assert Job.objects.get(pk=long.pk).state == "done"


def test_a_waiting_job_says_why(make_job, lead, page_as):
    first, behind, other = make_job(concurrency_key="a"), make_job(concurrency_key="a"), make_job()
    Job.objects.filter(pk=first.pk).update(state="running", progress=0.4, seconds_left=600)
    let_time_pass()
    shown = [
        page_as(lead).get(reverse("jobs:progress", args=[job.pk])).text for job in (first, behind, other)
    ]
    assert "40% · about 10 minutes left" in shown[0]
    assert "Waiting for an earlier job to finish (40% done)." in shown[1]
    assert "Waiting for a free worker" in shown[2]


def test_the_time_left_follows_the_stages_own_pace(make_job, monkeypatch):
    clock, left = [0.0], []
    monkeypatch.setattr(runner, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def work(run):
        for clock[0], progress, stage in [(1, 0, "Reading"), (100, 0.2, "Masking"), (110, 0.4, "Masking")]:
            run.report(progress, stage, timed=stage == "Masking")
            left.append(Job.objects.get().seconds_left)

    run_job(make_job(work).pk)
    assert (left, Job.objects.get().seconds_left) == ([None, None, 30], None)
