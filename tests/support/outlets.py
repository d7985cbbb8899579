"""The ways out of Turnmark. Each gives pairs of an outlet's name and the text that came out of it."""

import json
import logging
import re

from django.test import Client
from django.urls import reverse

from accounts.models import AuditEvent
from annotation.labelling.assignments.task import AnnotationTask
from annotation.labelling.batches.credentials import add_script
from annotation.llm.labels.runs import start_run
from annotation.llm.probes.services import ProbePlan, start_probe
from annotation.models.releases import Release
from annotation.releases.access_requests import MOST_SAMPLED, approve, set_gate
from datasets.formats import WRITERS
from jobs.models import Job
from jobs.runner import run_job
from tests.factories.exports import archive, ask_for, exported
from tests.factories.labelling import Tab
from tests.factories.llm import obey
from tests.factories.privacy import text_of, unpacked
from tests.support.routes import all_routes
from turnmark.logs import PrivateFormatter

# Made to show unmasked text to the privacy grant, and audited.
FOR_THE_PRIVACY_GRANT = ("originals:conversation", "privacy:")


def body(response):
    content = b"".join(response.streaming_content) if response.streaming else response.content
    return f"{response.headers} {unpacked(content)}"


def walk(world, page, api, paths=""):
    for name, path in all_routes():
        if re.search(paths, path) and not name.startswith(FOR_THE_PRIVACY_GRANT) and name != "api:schema":
            yield name, body((api if name.startswith("api:") else page).get(world.address(name, path)))


def conversation_pages(dataset, page, api):
    for pk in dataset.conversations.values_list("pk", flat=True):
        for name, client in (("datasets:conversation", page), ("api:conversation", api)):
            response = client.get(reverse(name, args=[pk]))
            assert response.status_code == 200
            yield name, body(response)


def records_kept(caplog):
    for record in caplog.records:
        # pytest's own formatter has left its text of each exception on the record, for the next to reuse.
        yield "log", PrivateFormatter().format(logging.makeLogRecord(vars(record) | {"exc_text": None}))
    yield from ((model.__name__, str(list(model.objects.values()))) for model in (AuditEvent, Job))


def least_answers(assignment):
    """For a batch with the scheme of notes."""
    turns = [turn for turn in AnnotationTask.of(assignment).questions if turn is not None]
    return [{"turn": turn, "question": "good", "value": True} for turn in turns]


def labelling(batch, lead, api_as):
    """A worker and a script each label all that they are given."""
    tab = Tab.join(batch)
    enrolment = tab.assignment.enrolment
    yield "worker's page", body(tab.client.get(tab.address))
    script = api_as(add_script(batch, name="Script", actor=lead)[1])
    while assignment := enrolment.assignments.filter(finished_at=None).first():
        tab = Tab(tab.client, assignment.get_absolute_url())
        response = tab.submit(least_answers(assignment))
        assert response.status_code == 200
        # It holds their next item.
        yield "worker's page", body(response)
    while (claim := script.post(f"/api/v1/batches/{batch.pk}/claim/")).status_code == 200:
        yield "script's claim", body(claim)
        assignment = enrolment.assignments.model.objects.get(pk=claim.json()["id"])
        answers = {"answers": least_answers(assignment)}
        response = script.post(f"/api/v1/assignments/{assignment.pk}/submit/", answers, format="json")
        assert response.status_code == 200


def model_requests(batch, server, *, label, reply):
    """The model writes `label` in each free answer, and `reply` to each probe."""
    endpoint = server.endpoint(batch.project, name="For labels and probes")
    server.requests.clear()
    server.answer = lambda sent: obey(sent).replace('"Turn"', json.dumps(label))
    run = start_run(batch, endpoint, spending_cap=100, actor=None)
    run_job(run.job_id)
    assert run.annotations().count() == batch.items.count()
    yield "model labels", json.dumps(server.requests)

    server.requests.clear()
    server.answer = lambda sent: reply
    run_job(start_probe(ProbePlan(batch.dataset, endpoint, framings=[], samples=2), actor=None).job_id)
    assert server.requests
    yield "probes", json.dumps(server.requests)


def exports(**subject):
    for format in WRITERS:
        export = exported(format, **subject)
        assert export.state == "done", (format, export.job.error)
        yield f"{format} export", text_of(export)


def default_release(api, lead, **subject):
    """Its files, and all that a stranger gets, with each conversation as the public sample in turn."""
    least = {"name": f"Planted {next(iter(subject))}", "version": "1.0.0", "licence": "CC-BY-4.0"}
    response = api.post("/api/v1/releases/", least | subject | {"authors": ["Example Lab"]}, format="json")
    assert response.status_code < 300, response.text
    run_job(Release.objects.get(pk=response.json()["id"]).job_id)
    release = Release.objects.get(pk=response.json()["id"])
    assert release.state == "published", release.findings
    secret, stranger = approve(ask_for(release, lead), days=None, actor=lead), Client()
    yield "personal page", body(stranger.get(reverse("releases:personal", args=[secret])))
    yield "release", body(stranger.get(reverse("releases:personal_zip", args=[secret])))
    ids = [json.loads(line)["id"] for line in archive(release).open("data/conversations.jsonl")]
    for start in range(0, len(ids), MOST_SAMPLED):
        set_gate(release, is_public=True, terms="Any", sample=ids[start : start + MOST_SAMPLED], actor=lead)
        yield "public page", body(stranger.get(release.public_path))
