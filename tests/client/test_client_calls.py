import base64
import json
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from accounts.tokens import issue_token
from turnmark import client as api
from turnmark.client import Client, shapes, webhooks


def fits(answer, shape):
    return shape.__annotations__.keys() <= answer.keys()


def test_a_script_goes_from_a_file_to_an_export(connect, lead, tmp_path):
    client, project = connect(issue_token(lead, name="test")), lead.memberships.get().project_id
    turns = [{"role": "user", "text": "Hi"}, {"role": "assistant", "text": "Hello"}]
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"id": name, "turns": turns}))
    started = client.create_dataset(project, "Chats", tmp_path / "a.jsonl", masking="off")
    dataset = started["id"]
    assert fits(started, shapes.ImportStarted)
    assert fits(client.wait(started["job"]), shapes.Job)
    client.wait(client.upload(dataset, tmp_path / "b.jsonl")["job"])
    assert [chat["id"] for chat in client.conversations(dataset, limit=1)] == ["a", "b"]
    assert fits(next(client.projects()), shapes.Project)
    assert fits(client.dataset(dataset), shapes.Dataset)

    batch = client.create_batch(dataset, "Pilot", "crd", raters=1)["id"]
    assert fits(client.open_batch(batch), shapes.Batch)
    script = connect(client.add_annotator(batch, "Rules")["token"])
    with pytest.raises(api.Invalid) as refusal:
        script.submit(script.claim(batch)["id"], [])
    assert refusal.value.errors
    while item := script.claim(batch):
        answers = [(0, "motive", "convo"), (1, "naturalness", "nat")]
        outcome = script.submit(item["id"], ({"turn": t, "question": q, "value": v} for t, q, v in answers))
        assert fits(item, shapes.Assignment)
        assert fits(outcome, shapes.Outcome)
    assert "motive" in client.agreement(batch)["questions"]
    assert client.report(batch=batch)["labels"]["motive"]["convo"] == 2

    export = client.create_export(batch=batch, format="crd")
    assert fits(export, shapes.Export)
    assert client.download_export(export["id"], tmp_path).read_text().count("H: Hi,convo") == 2

    pages = list(client.changes(project, limit=2))
    numbers = [change["number"] for page in pages for change in page["results"]]
    assert len(pages) > 1
    assert numbers == list(range(1, len(numbers) + 1))
    assert [page["results"] for page in client.changes(project, pages[-1]["cursor"])] == [[]]
    with pytest.raises(api.NotFound):
        client.batch(batch + 1)
    with pytest.raises(api.Unauthorised):
        connect("wrong").dataset(dataset)


def scripted(*replies):
    """A client whose server gives these replies in turn, and the requests that it got."""
    requests = []

    def answer(request):
        request.read()
        requests.append(request)
        if isinstance(reply := replies[len(requests) - 1], Exception):
            raise reply
        return reply

    return Client("http://testserver", "t", retries=2, transport=httpx.MockTransport(answer)), requests


@pytest.mark.parametrize("header", ["7", "Tue, 14 Nov 2023 22:13:27 GMT"])
def test_retry_after_is_honoured_and_an_upload_is_sent_whole_again(waits, tmp_path, header):
    (tmp_path / "a.txt").write_text("User: hello there")
    client, requests = scripted(
        httpx.Response(429, headers={"Retry-After": header}), httpx.Response(201, json={"job": 1})
    )
    assert client.upload(1, tmp_path / "a.txt") == {"job": 1}
    assert waits == [7]
    assert b"User: hello there" in requests[1].content


def test_waiting_has_an_end(waits):
    with pytest.raises(api.RateLimited) as refusal:
        scripted(httpx.Response(429, headers={"Retry-After": "86400"}))[0].job(1)
    assert (refusal.value.retry_after, waits) == (86400, [])
    with pytest.raises(api.Problem, match="Bad Gateway"):
        scripted(*(httpx.Response(502, text="<html>") for _ in range(3)))[0].job(1)
    assert waits == [0.5, 1]


@pytest.mark.parametrize("failure", [httpx.Response(503), httpx.ReadTimeout("slow")])
def test_a_read_is_repeated_after_a_failure_and_a_write_is_not(waits, failure):
    assert scripted(failure, httpx.Response(200, json={"id": 1}))[0].job(1) == {"id": 1}
    client, requests = scripted(failure)
    with pytest.raises(api.TurnmarkError):
        client.create_project("Once")
    assert len(requests) == 1


def test_paging_stays_on_the_clients_own_server():
    client, requests = scripted(
        httpx.Response(
            200, json={"results": [1], "next": "http://inner.invalid/api/v1/projects/?cursor=x%3D"}
        ),
        httpx.Response(200, json={"results": [2], "next": None}),
    )
    assert list(client.projects()) == [1, 2]
    assert requests[1].url == "http://testserver/api/v1/projects/?cursor=x%3D"


def test_a_job_that_does_not_finish_raises():
    def job(state):
        return httpx.Response(200, json={"id": 3, "state": state, "error": "Line 2 is not JSON."})

    with pytest.raises(api.JobFailed, match="Job 3 failed: Line 2"):
        scripted(job("failed"))[0].wait(3)
    with pytest.raises(api.TimedOut):
        scripted(job("running"))[0].wait(3, timeout=0)


def test_a_webhook_is_verified_as_the_standards_own_library_signs_it(monkeypatch):
    secret, body = "whsec_" + base64.b64encode(bytes(range(24))).decode(), b'{"type":"batch.done"}'
    signatures = "v1,b2xk v1,LZ4t4YI6RFQ3jvmKNAbtIUpDLCNhcQsLZnmJFuMLyUU="
    headers = {"Webhook-Id": "msg_1", "Webhook-Timestamp": "1700000000", "Webhook-Signature": signatures}
    with pytest.raises(api.BadSignature, match="timestamp"):
        api.verify_webhook(secret, headers, body)
    monkeypatch.setattr(webhooks, "time", SimpleNamespace(time=lambda: 1_700_000_100))
    assert api.verify_webhook(secret, headers, body) == {"type": "batch.done"}
    for unfit in [(headers, body + b" "), ({}, body), (headers | {"Webhook-Signature": "v1,é"}, body)]:
        with pytest.raises(api.BadSignature):
            api.verify_webhook(secret, *unfit)


def test_importing_the_client_loads_nothing_of_the_server():
    code = (
        "import sys; path = sys.path[:]; import turnmark.client; assert sys.path == path; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"django", "celery", "datasets", "annotation", "accounts", "jobs", "common"} & set(
        loaded.split()
    )
