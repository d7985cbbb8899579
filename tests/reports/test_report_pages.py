import html
import re

import pytest

from datasets.models import Conversation, Dataset, Turn
from jobs.models import Job
from tests.factories.agreement import safety_batch, says, work

CHAT_TEXT = "the heron stood in the weir"


@pytest.fixture
def batch(project):
    batch = safety_batch(project, 3, raters=1)
    Turn.objects.update(text=f"<b>{CHAT_TEXT}</b>")
    work(batch, says("safe", "unsafe", "safe"))
    return batch


def test_a_bar_opens_its_turns_and_a_withheld_conversation_is_not_among_them(batch, reviewer, page_as):
    page = page_as(reviewer)
    report = page.get(f"/batches/{batch.pk}/report/").text
    assert "Up to date" in report
    assert "1 worker labelled 3 conversations" in report
    assert CHAT_TEXT not in report
    address = html.unescape(re.search(r'<a href="([^"]+)" tabindex="-1"><title>Safe, ', report)[1])
    turns = page.get(address)
    assert [(case["conversation"].name, case["number"]) for case in turns.context["cases"]] == [
        ("c0", 2),
        ("c2", 2),
    ]
    assert f"&lt;b&gt;{CHAT_TEXT}" in turns.text
    Conversation.objects.filter(name="c0").update(review="flagged")
    assert [case["conversation"].name for case in page.get(address).context["cases"]] == ["c2"]

    for wrong in (
        "?source=nobody",
        "?split=meta.none",
        "?split=dataset&datasets=x",
        "turns/?table=shares-safety&row=99&column=0",
        "turns/?table=shares-safety&row=-1&column=0",
        "file/?kind=pdf",
        "file/?kind=svg&table=corpus-size",
    ):
        assert "notice error" in page.get(f"/batches/{batch.pk}/report/{wrong}", follow=True).text, wrong


def test_every_kind_of_file_comes_from_the_page_and_from_rest(batch, lead, page_as, api_as):
    page, api, path = page_as(lead), api_as(lead), f"/batches/{batch.pk}/report/file/"
    files = {}
    for kind in ("html", "svg", "png", "csv", "tex", "txt"):
        query = {"kind": kind, "table": "shares-safety"}
        response = api.get(f"/api/v1{path}", query, HTTP_ACCEPT="image/png")
        assert re.fullmatch(rf'attachment; filename=".+\.{kind}"', response["Content-Disposition"])
        assert response.content == page.get(path, query).content
        files[kind] = response.content.decode(errors="ignore")
    assert all("66.7" in files[kind] for kind in ("html", "svg", "tex"))
    assert "Safe,0.666" in files["csv"]
    assert "1 worker labelled" in files["txt"]
    assert "1 worker labelled" in files["html"]
    assert CHAT_TEXT not in files["html"]
    assert not re.search(r'<script|<link|src=|url\(|href="[^#]', files["html"])
    assert api.get(f"/api/v1{path}", {"kind": "csv"}).json()["errors"][0]["field"] == "table"
    assert "shares-safety" in api.get(f"/api/v1{path}", {"kind": "csv", "table": "none"}).json()["detail"]


def test_a_large_report_shows_its_job_and_why_it_failed(batch, lead, page_as, api_as, run_jobs, monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    page, path = page_as(lead), f"/batches/{batch.pk}/report/"
    assert "<progress" in page.get(path).text
    assert api_as(lead).get(f"/api/v1{path}file/").status_code == 409
    run_jobs()
    assert "66.7%" in page.get(path).text

    path = f"/datasets/{batch.dataset_id}/report/"
    job = page.get(path).context["job"]
    Job.objects.filter(pk=job.pk).update(
        state="failed", error="The disk is full.", finished_at=job.created_at
    )
    assert "The disk is full." in page.get(path).text


def test_an_empty_dataset_says_so(project, lead, page_as):
    dataset = Dataset.objects.create(project=project, name="Empty")
    assert "Nothing to report yet" in page_as(lead).get(f"/datasets/{dataset.pk}/report/").text
