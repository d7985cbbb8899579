import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from accounts.models import Project
from common.refusal import Refusal
from jobs import runner
from jobs.models import Job
from jobs.queue import cancel_job, sweep
from jobs.runner import MAX_ATTEMPTS, run_job, run_to_end
from tests.stack import wait_until


class Killed(BaseException):
    """Like SIGKILL, this gives the runner no chance to tidy up."""


def raising(error):
    def work(run):
        raise error

    return work


def fresh(job):
    return Job.objects.get(pk=job.pk)


def test_a_job_shows_its_progress_and_ends_done(make_job, cleaned):
    seen = []

    def work(run):
        run.report(0.4, "Reading")
        seen.append(Job.objects.values_list("state", "progress", "stage").get())

    job = run_to_end(make_job(work))
    assert seen == [("running", 0.4, "Reading")]
    assert (job.state, job.progress, job.stage, cleaned) == ("done", 1, "", [])


def test_a_second_message_runs_nothing_during_or_after_the_first(make_job):
    runs = []

    def work(run):
        runs.append(run.job.attempt)
        run_job(run.job.pk)

    job = make_job(work)
    run_job(job.pk)
    run_job(job.pk)
    assert runs == [1]


@pytest.mark.django_db(transaction=True)
def test_workers_that_get_the_same_message_at_once_run_it_once(make_job):
    runs, together = [], threading.Barrier(6)
    job = make_job(runs.append)

    def worker(_):
        together.wait()
        try:
            run_job(job.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(worker, range(6)))
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (Refusal("Line 3 has no role."), "Line 3 has no role."),
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (ValueError("my name is Wren"), "ValueError"),
    ],
)
def test_a_failure_is_explained_without_chat_text_and_cleaned_up(make_job, cleaned, error, shown):
    job = run_to_end(make_job(raising(error)))
    assert (job.state, cleaned) == ("failed", [job.pk])
    assert shown in job.error
    assert "Wren" not in job.error


def test_a_lane_runs_oldest_first_and_rings_for_the_next(make_job, rings):
    first, second, other = (
        make_job(concurrency_key="a"),
        make_job(concurrency_key="a"),
        make_job(concurrency_key="b"),
    )
    run_job(second.pk)
    run_job(other.pk)
    assert [fresh(job).state for job in (first, second, other)] == ["queued", "queued", "done"]
    run_job(first.pk)
    assert rings == [(second.pk, "bulk")]


def test_a_command_runs_what_is_ahead_in_its_lane_even_if_that_fails(make_job):
    first, second = make_job(raising(Refusal("No.")), concurrency_key="a"), make_job(concurrency_key="a")
    assert run_to_end(second).state == "done"
    assert fresh(first).state == "failed"


def test_a_waiting_job_is_cancelled_without_waiting_its_turn(
    make_job, cleaned, rings, django_capture_on_commit_callbacks
):
    runs = []
    make_job(concurrency_key="a")
    job = make_job(runs.append, concurrency_key="a")
    with django_capture_on_commit_callbacks(execute=True):
        cancel_job(job)
    assert rings == [(job.pk, "quick")]
    run_job(job.pk)
    assert (fresh(job).state, runs, cleaned) == ("cancelled", [], [job.pk])


def test_a_running_job_stops_at_its_next_report(make_job, cleaned):
    def work(run):
        cancel_job(fresh(run.job))
        run.report(0.5, "Masking")
        Project.objects.create(name="Too late")

    job = run_to_end(make_job(work))
    assert (job.state, cleaned) == ("cancelled", [job.pk])
    assert not Project.objects.filter(name="Too late").exists()


def test_a_cancel_after_the_last_step_undoes_nothing(make_job, cleaned):
    def work(run):
        with run.last_step():
            pass
        cancel_job(fresh(run.job))

    assert (run_to_end(make_job(work)).state, cleaned) == ("done", [])


def test_ctrl_c_in_a_command_cancels_its_job(make_job, cleaned):
    job = make_job(raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        run_to_end(job)
    assert (fresh(job).state, cleaned) == ("cancelled", [job.pk])


def test_a_stopping_worker_hands_its_job_back_for_the_next_sweep(make_job, cleaned, rings):
    job = make_job(raising(SystemExit()))
    with pytest.raises(SystemExit):
        run_job(job.pk)
    sweep()
    assert (fresh(job).state, fresh(job).attempt, cleaned) == ("queued", 0, [])
    assert rings == [(job.pk, "bulk")]


def test_a_crashed_job_is_swept_up_once_it_has_been_silent(make_job, rings, fall_silent):
    def work(run):
        if run.job.attempt == 1:
            raise Killed

    job = make_job(work)
    with pytest.raises(Killed):
        run_job(job.pk)
    assert sweep() == 0
    fall_silent(job)
    sweep()
    assert rings == [(job.pk, "bulk")]
    run_job(job.pk)
    assert fresh(job).state == "done"


def test_a_job_that_kills_every_worker_fails_in_the_end(make_job, cleaned, fall_silent):
    job = make_job(raising(Killed()))
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(Killed):
            run_job(job.pk)
        fall_silent(job)
    job = run_to_end(job)
    assert (job.state, cleaned) == ("failed", [job.pk])
    assert "memory" in job.error


def test_a_run_that_was_thought_dead_can_write_nothing(make_job, cleaned, fall_silent):
    def work(run):
        if run.job.attempt == 1:
            fall_silent(run.job)
            run_job(run.job.pk)
        with run.step():
            Project.objects.create(name=f"Attempt {run.job.attempt}")

    job = run_to_end(make_job(work))
    assert [project.name for project in Project.objects.filter(name__startswith="Attempt")] == ["Attempt 2"]
    assert (job.state, cleaned) == ("done", [])


def test_a_run_that_was_thought_dead_cannot_fail_the_job(make_job, cleaned, fall_silent):
    def work(run):
        if run.job.attempt == 1:
            fall_silent(run.job)
            run_job(run.job.pk)
            raise Refusal("The file is gone.")

    assert (run_to_end(make_job(work)).state, cleaned) == ("done", [])


@pytest.mark.django_db(transaction=True)
def test_one_long_call_does_not_look_like_a_crash(make_job, monkeypatch, fall_silent):
    monkeypatch.setattr(runner, "HEARTBEAT_SECONDS", 0.01)

    def work(run):
        fall_silent(run.job)
        wait_until(lambda: sweep() == 0, "the heart beats", timeout=30)

    assert run_to_end(make_job(work)).state == "done"
