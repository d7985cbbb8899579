"""Exports and releases that have run to their end, and what they hold."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from annotation.exports.services import start_export
from annotation.models import Export
from annotation.models.releases import Release
from annotation.releases.access_requests import request_access, set_gate, terms_digest
from annotation.releases.details import Details
from annotation.releases.lifecycle import open_release, start_release
from jobs.runner import run_job


def content(export):
    return Path(export.file.path).read_bytes()


def records(export):
    return [json.loads(line) for line in content(export).splitlines()]


def annotators(record):
    return [annotation["annotator"] for annotation in record["annotations"]]


PERSON = {"name": "Requester", "email": "asks@example.org", "affiliation": "", "purpose": "Research"}


def make_release(subject, name="Chats", version="1.0.0", **details):
    usual = {"authors": ["Example Lab"], "licence": "CC-BY-4.0", "year": 2026, "fields": []}
    details = Details(**usual | details)
    release = start_release(subject, name=name, version=version, details=details, actor=None, enqueue=False)
    run_job(release.job_id)
    return Release.objects.get(pk=release.pk)


def ask_for(release, lead, sample=()):
    set_gate(release, is_public=True, terms="Research only.", sample=sample, actor=lead)
    return request_access(release, stamp=terms_digest(release), address="192.0.2.1", **PERSON)


def archive(release):
    with open_release(release) as file:
        return ZipFile(BytesIO(file.read()))


def exported(format="jsonl", **subject):
    export = start_export(format=format, actor=None, enqueue=False, **subject)
    run_job(export.job_id)
    return Export.objects.get(pk=export.pk)
