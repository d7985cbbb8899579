import pytest
from celery import current_app
from django.db import transaction

from jobs import tasks
from jobs.models import Job
from jobs.queue import enqueue_job, sweep
from turnmark.logs import PrivateFormatter


def test_the_broker_hears_of_a_job_only_once_it_is_committed(
    make_job, rings, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        job = make_job()
        make_job(enqueue=False)
        with transaction.atomic():
            make_job()
            transaction.set_rollback(True)
        assert rings == []
    assert rings == [(job.pk, "bulk")]


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(make_job, rings, fall_silent):
    job = make_job()
    fall_silent(job)
    assert (sweep(), sweep()) == (1, 0)
    assert rings == [(job.pk, "bulk")]


def test_a_dead_broker_loses_no_job(make_job, rings):
    def refuse(*arguments, **options):
        raise ConnectionError

    job = make_job()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(current_app.tasks["jobs.run"], "apply_async", refuse)
        enqueue_job(job)
        sweep()
    sweep()
    assert rings == [(job.pk, "bulk")]


def test_a_clean_up_that_breaks_is_logged_without_its_words_and_tried_again(make_job, caplog):
    chat = "my name is Wren"

    def fail(_):
        raise ValueError(chat)

    job = make_job(fail, clean_up=fail)
    caplog.handler.setFormatter(PrivateFormatter())
    tasks.run.apply([job.pk])
    assert "ValueError" in caplog.text
    assert chat not in caplog.text
    assert Job.objects.get().state == "running"


def test_a_lead_follows_and_cancels_a_job_that_others_cannot_see(make_job, api_as, lead, reader, outsider):
    url = f"/api/v1/jobs/{make_job().pk}/"
    for user in (reader, outsider):
        assert api_as(user).get(url).status_code == 404
        assert api_as(user).post(url + "cancel/").status_code == 404
    assert api_as(lead).get(url).json()["state"] == "queued"
    assert api_as(lead).post(url + "cancel/").status_code == 202
    assert Job.objects.get().cancel_requested


def test_the_progress_widget_reloads_its_page_when_the_job_ends(make_job, page_as, lead, run_jobs):
    url = f"/jobs/{make_job().pk}/"
    assert "<progress" in page_as(lead).get(url).text
    run_jobs()
    assert page_as(lead).get(url)["HX-Refresh"] == "true"
