"""What holds without a bucket to talk to. tests/operations/test_machines.py has a real one."""

import io
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.utils import timezone

from datasets.models import OwedDeletion
from datasets.stores import StorageUnavailable, store
from datasets.stores.deletion import delete_now, make_owed_deletions
from datasets.stores.remote_file import RemoteFile
from tests.factories.datasets import stored_files
from turnmark.bucket_settings import bucket_options
from turnmark.doctor.files import deletions


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"BUCKET": "", "PREFIX": "study"}, "BUCKET"),
        ({"BUCKET": "s3://files"}, "BUCKET"),
        ({"PREFIX": "a/../b"}, "PREFIX"),
        ({"URL": "https://s3.example.org/files"}, "URL"),
        ({"REGION": "eu west"}, "REGION"),
        ({"URL": "https://s3.example.org"}, "ACCESS_KEY"),
        ({"ACCESS_KEY": "half"}, "SECRET_KEY"),
    ],
)
def test_an_unusable_bucket_setting_is_named(monkeypatch, given, named):
    for name, value in ({"BUCKET": "files"} | given).items():
        monkeypatch.setenv(f"TURNMARK_S3_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"TURNMARK_S3_{named}"):
        bucket_options()


def test_a_download_goes_on_from_where_the_bucket_hung_up():
    content, asked = bytes(range(10)), []

    def read_from(position):
        asked.append(position)
        yield content[position : position + 4]
        raise StorageUnavailable

    assert io.BufferedReader(RemoteFile(read_from, 10)).read() == content
    assert asked == [0, 4, 8]
    with pytest.raises(OSError, match="ends before"):
        RemoteFile(read_from, 11).read()


def test_saving_again_leaves_one_file():
    for content in (b"half", b"whole"):
        store.save("exports/1-1", ContentFile(content))
    assert [path.read_bytes() for path in stored_files()] == [b"whole"]


def test_a_deletion_that_fails_is_owed_until_it_is_made(db, monkeypatch):
    def refuse(folder):
        raise PermissionError

    store.save("uploads/sent/0", ContentFile(b"text"))
    with monkeypatch.context() as patch:
        patch.setattr("shutil.rmtree", refuse)
        delete_now("uploads/sent/")
        make_owed_deletions()
    OwedDeletion.objects.update(created_at=timezone.now() - timedelta(hours=1))
    assert [finding.level for finding in deletions()] == ["fault"]
    make_owed_deletions()
    assert (stored_files(), [finding.level for finding in deletions()]) == ([], ["ok"])
