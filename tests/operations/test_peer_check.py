"""What a server that differs would lose, and that it is refused."""

import click
import pytest
from django.db import connection

from datasets.models import Dataset
from tests.factories.datasets import chat, finish, jsonl, queue
from turnmark.server import peer_check


def test_a_worker_with_other_files_would_lose_an_upload(project, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "first"
    upload = queue(Dataset.objects.create(project=project, name="Chats", masking="off"), jsonl(chat("Hi")))
    settings.MEDIA_ROOT = tmp_path / "second"
    finish(upload).job.refresh_from_db()
    assert (upload.job.state, upload.file.name, upload.conversations.count()) == ("failed", "", 0)
    # The unmasked file is left where it arrived, and the upload no longer names it.
    assert any(path.is_file() for path in (tmp_path / "first").rglob("*"))


def test_a_server_with_another_data_folder_is_refused(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path
    running = " ".join(["turnmark", *peer_check._digests()])
    monkeypatch.setattr(peer_check, "_running_names", lambda: [running])
    monkeypatch.setattr(connection, "vendor", "postgresql")
    peer_check.refuse_to_differ()
    settings.DATA_DIR = tmp_path / "second"
    settings.DATA_DIR.mkdir()
    with pytest.raises(click.ClickException, match="keeps its files in another place"):
        peer_check.refuse_to_differ()
