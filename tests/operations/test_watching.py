"""Readiness, JSON logs and metrics in one process. test_production.py has them on real services."""

import io
import json
import logging
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import post_save
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from annotation.models import Annotation
from jobs.models import Job
from tests.factories.labelling import Tab, crd_answers, make_batch
from turnmark.logs import JsonFormatter
from turnmark.metrics import meters

TOKEN = "a-token-for-these-tests"
CHAT = "my name is Wren"
CHECKS = {"database", "migrations", "storage", "broker"}


@contextmanager
def failing_queries(error):
    def fail(*_):
        raise error

    with connection.execute_wrapper(fail):
        yield


@pytest.fixture
def readiness(db, client, settings, tmp_path):
    settings.BROKER_FILE, settings.MEDIA_ROOT = tmp_path / "broker.sqlite3", tmp_path / "files"
    with closing(sqlite3.connect(settings.BROKER_FILE)) as broker:
        broker.execute("CREATE TABLE kombu_queue (id)")

    def ask():
        response = client.get("/readyz")
        checks = response.json()["checks"]
        faults = {name: words for name, words in checks.items() if words != "ok"}
        assert checks.keys() == CHECKS
        return response.status_code, response.json()["status"], faults

    return ask


def test_a_server_without_its_database_is_neither_live_nor_ready(readiness, client):
    assert readiness() == (200, "ok", {})
    with failing_queries(OperationalError("no route to db.internal")):
        assert readiness() == (503, "unready", {"database": "cannot be read", "migrations": "unknown"})
        assert client.get("/healthz").status_code == 503


def test_a_server_ahead_of_its_database_is_live_but_not_ready(readiness, client):
    MigrationRecorder(connection).migration_qs.filter(app="jobs").delete()
    assert readiness() == (503, "unready", {"migrations": "not all applied"})
    assert client.get("/healthz").status_code == 200


def test_faults_that_spare_labelling_are_named_and_leave_it_in_service(readiness, settings):
    settings.MEDIA_ROOT.write_text("Not a folder")
    settings.BROKER_FILE.unlink()
    faults = {"storage": "cannot be written: Not a directory", "broker": "cannot be reached"}
    assert readiness() == (200, "degraded", faults)
    assert not settings.BROKER_FILE.exists()


@pytest.fixture
def log(settings):
    settings.LOG_FORMAT = "json"
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(JsonFormatter())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_fault_and_its_request_share_an_id_and_name_no_path_or_text(log, project):
    link = make_batch(project, conversations=1).join_links.first().get_absolute_url()
    with failing_queries(ValueError(CHAT)):
        response = Client(raise_request_exception=False).get(link, {"q": CHAT})
    fault, answered = log()
    assert fault["request_id"] == answered["request_id"] == response["X-Request-ID"]
    assert fault["route"] == answered["route"] == "work:join"
    assert (fault["level"], answered["method"], answered["status"]) == ("ERROR", "GET", 500)
    assert "ValueError" in fault["exception"]
    assert not any(secret in json.dumps(log()) for secret in ("Wren", link.split("/")[2]))


def test_nothing_that_a_client_chooses_reaches_the_log_but_a_well_formed_id(log, client, db):
    client.get("/healthz", headers={"X-Request-ID": "0123456789abcdef"})
    client.generic("WREN", "/Wren", headers={"X-Request-ID": CHAT})
    Client(enforce_csrf_checks=True).post("/join/Wren/")
    logging.getLogger("gunicorn.error").error("Error handling request %s", "/datasets/1/?q=Wren")
    assert log()[0]["request_id"] == "0123456789abcdef"
    assert (log()[1]["route"], log()[1]["method"]) == ("unmatched", "other")
    assert "request_id" not in log()[-1]
    assert "wren" not in json.dumps(log()).lower()


@pytest.fixture
def scrape(settings):
    settings.METRICS_TOKEN = TOKEN

    def samples():
        text = Client().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        families = text_string_to_metric_families(text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    yield samples
    post_save.disconnect(meters()._count_submit, sender=Annotation)
    meters.cache_clear()


def test_metrics_and_request_ids_are_off_by_default(client, db):
    response = client.get("/metrics", headers={"Authorization": "Bearer "})
    assert (response.status_code, response.get("X-Request-ID")) == (404, None)


def test_metrics_need_the_token_and_a_sign_in_will_not_do(scrape, lead, page_as):
    for header in ("", "Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
        assert page_as(lead).get("/metrics", headers={"Authorization": header}).status_code == 401


def test_a_submit_is_counted_once_and_at_no_query(
    scrape, settings, project, django_capture_on_commit_callbacks
):
    batch = make_batch(project, conversations=4, raters=1)
    queries = []
    for settings.METRICS_TOKEN in ("", TOKEN):
        tab = Tab.join(batch)
        with django_capture_on_commit_callbacks(execute=True):
            with CaptureQueriesContext(connection) as captured:
                tab.submit(crd_answers())
            queries.append(len(captured))
            tab.submit(crd_answers())
            tab.submit([])
    assert queries[1] <= queries[0]
    samples = scrape()
    assert samples["turnmark_submits_total",] == 1
    assert samples["turnmark_requests_total", "POST", "work:submit", "200"] == 2
    assert samples["turnmark_request_seconds_count", "work:submit"] == 3


def test_jobs_are_counted_and_a_dead_database_spoils_no_scrape(scrape, project):
    assert scrape()["turnmark_oldest_waiting_job_seconds",] == 0
    for state, days in [("queued", 1), ("queued", 2), ("failed", 9)]:
        job = Job.objects.create(project=project, kind="export", state=state)
        Job.objects.filter(pk=job.pk).update(created_at=timezone.now() - timedelta(days=days))
    samples = scrape()
    assert [samples["turnmark_jobs", "export", state] for state in ("queued", "failed", "done")] == [2, 1, 0]
    assert samples["turnmark_oldest_waiting_job_seconds",] // 86400 == 2
    with failing_queries(OperationalError()):
        samples = scrape()
    assert samples["turnmark_database_up",] == 0
    assert samples["turnmark_requests_total", "GET", "metrics", "200"] == 2
