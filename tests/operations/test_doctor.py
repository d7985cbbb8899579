from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.db import connection
from django.utils import timezone

from annotation.studies.platforms.keys import store_token
from datasets.models import Dataset, Upload
from jobs.models import Job
from turnmark.cli import main
from turnmark.doctor import files, services


def test_each_fault_is_named_with_its_fix(project, lead, settings, monkeypatch, tmp_path):
    store_token(project, "a-long-token", actor=lead)
    Job.objects.create(project=project, kind="export", heartbeat_at=timezone.now() - timedelta(hours=1))
    settings.SECRET_KEY = "another"
    settings.PUBLIC_URL = "http://turnmark.example.org"
    settings.EMAIL_HOST, settings.EMAIL_HOST_USER = "mail.example.org", "turnmark"
    monkeypatch.setenv("TURNMARK_NAME_MODEL", str(tmp_path))
    # Django's own checks build the whole API schema, and the other test runs them.
    monkeypatch.setattr("django.core.checks.run_checks", lambda **options: [])
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 1
    assert "Faults in: workers, jobs, stored keys, name model, address, mail." in result.stderr
    for fix in ("turnmark serve", "TURNMARK_VAULT_KEY", "TURNMARK_NAME_MODEL", "TURNMARK_URL", "_PASSWORD"):
        assert fix in result.stdout


def test_files_that_were_left_in_another_place_are_missed(project):
    assert [finding.level for finding in files.stored_files()] == ["ok"]
    Upload.objects.create(dataset=Dataset.objects.create(project=project, name="Chats"), file="uploads/lost")
    (finding,) = files.stored_files()
    assert finding.level == "warning"
    assert "uploads/lost" in finding.words


def test_settings_that_serve_would_refuse_are_a_fault(db, settings, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("Only Postgres is shared by servers.")
    assert [finding.level for finding in services.servers()] == ["ok"]
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL application_name = 'turnmark 00000000 00000000'")
        cursor.execute("SELECT pg_stat_clear_snapshot()")
    assert ["different SECRET_KEY" in finding.fix for finding in services.servers()] == [True]
    settings.BUCKET = {"bucket_name": "files", "location": ""}
    monkeypatch.delenv("SECRET_KEY", raising=False)
    assert ["set SECRET_KEY" in finding.fix for finding in services.servers()] == [True]


def test_a_queue_that_nobody_reads_is_found(monkeypatch):
    monkeypatch.setattr(services, "PATIENCE_SECONDS", 0.1)
    assert services._unheard(["unread"]) == ["unread"]


def test_a_running_server_has_no_fault(production_server):
    assert "ok      Workers" in production_server.run("doctor")
