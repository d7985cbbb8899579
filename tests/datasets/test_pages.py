import csv
import html
import io
import re

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.models.batches import Batch
from annotation.models.exports import Export
from annotation.models.schemes import SchemeVersion
from datasets.models import Conversation, Dataset, ImportDraft, Original
from tests.factories.datasets import (
    as_file,
    chat,
    import_bytes,
    jsonl,
    labelled,
    make_dataset,
    queue,
    stored_files,
)

MARKUP = "loop while i <n and stop at </div> or <script>x()</script> &amp; done"


def url(name, row):
    return reverse(f"datasets:{name}", args=[row.pk])


def test_a_lead_imports_several_files_at_once(page_as, lead, project, run_jobs):
    client = page_as(lead)
    files = [as_file(jsonl(chat("first chat")), "a.jsonl"), as_file(b"plain words", "b.txt")]
    page = client.post(
        url("new", project), {"name": "Pilot", "masking": "patterns", "files": files}, follow=True
    )
    assert "looks like plain text" in page.text
    page = client.post(url("import_draft", ImportDraft.objects.get()), follow=True)
    assert "<progress" in page.text
    assert "first chat" not in page.text
    run_jobs()
    page = client.get(url("detail", Dataset.objects.get(name="Pilot")))
    for words in ("first chat", "Added 1 conversation", "Names are not masked."):
        assert words in page.text
    assert "Pilot" in client.get(url("list", project)).text


def test_the_upload_script_gets_errors_and_the_next_page_as_json(page_as, lead, dataset):
    def send(data):
        return page_as(lead).post(
            url("add_files", dataset), {"files": [as_file(data)]}, HTTP_ACCEPT="application/json"
        )

    assert send(b"").json() == {"errors": ["Files: chats.jsonl is empty."]}
    assert send(jsonl(chat("Hi"))).json() == {"next": url("draft", ImportDraft.objects.get())}


def test_a_form_without_files_makes_no_dataset(page_as, lead, project):
    page = page_as(lead).post(url("new", project), {"name": "Pilot\0", "masking": "patterns"})
    assert (page.status_code, Dataset.objects.count()) == (422, 0)
    assert "Choose one or more files" in page.text


def test_the_page_says_when_masking_is_off(page_as, reviewer, dataset):
    Dataset.objects.update(masking="off")
    assert "Masking is off." in page_as(reviewer).get(url("detail", dataset)).text


def test_search_marks_its_matches_and_carries_into_a_batch_and_the_next_conversation(page_as, lead, dataset):
    import_bytes(dataset, jsonl(chat("Hi", "Un CAFÉ"), chat("Tea"), chat("café")))
    first, second, third = Conversation.objects.order_by("pk")
    client = page_as(lead)
    page = client.get(url("detail", dataset), {"q": "café", "min_turns": ""}).text
    assert "Un <mark>CAFÉ</mark>" in page
    assert f"{url('conversation', first)}?q=caf%C3%A9#turn-2" in page
    assert url("conversation", second) not in page
    assert f"?dataset={dataset.pk}&amp;q=caf%C3%A9" in page
    assert client.get(url("conversation", first), {"q": "café"}).context["next"] == third.pk


@pytest.mark.parametrize("params", [{"q": "\0"}, {"meta_key": "\0"}, {"upload": "x"}, {"min_turns": "-1"}])
def test_a_bad_filter_is_explained(page_as, lead, project, params):
    dataset = make_dataset(project)
    assert page_as(lead).get(url("detail", dataset), params).status_code == 422
    assert page_as(lead).get(url("conversation", dataset.conversations.first()), params).status_code == 200


def test_text_that_looks_like_markup_shows_as_written(page_as, reviewer, dataset):
    import_bytes(dataset, jsonl(chat(MARKUP, id="<script>x()</script>", meta={"<script>x()": MARKUP})))
    conversation = Conversation.objects.get()
    assert conversation.turns.get().text == MARKUP
    for address in (
        url("conversation", conversation),
        url("detail", dataset),
        url("detail", dataset) + "?q=<n",
    ):
        page = page_as(reviewer).get(address).text
        assert "<script>x()" not in page
        assert MARKUP in html.unescape(re.sub("</?mark>", "", page))


def test_a_conversation_shows_masked_turns_with_their_labels(page_as, reviewer, dataset):
    record = labelled(
        "joke", personas=[{"speaker": "Mira", "lines": ["I keep bees."]}], contributor={"id": "p-4"}
    )
    record["turns"][1] |= {"text": "Mail mira@example.com", "alternatives": [{"text": "Other reply"}]}
    import_bytes(dataset, jsonl(record))
    page = page_as(reviewer).get(url("conversation", Conversation.objects.get())).text
    for words in (
        ">Human<",
        ">AI<",
        "Turn 2",
        'class="mask',
        "turn-labels",
        "I keep bees.",
        "p-4",
        "Other reply",
    ):
        assert words in page
    assert "mira@" not in page


def test_a_conversation_that_is_not_ready_is_not_found(page_as, lead, project):
    conversation = make_dataset(project, 1).conversations.get()
    Conversation.objects.update(is_ready=False)
    assert page_as(lead).get(url("conversation", conversation)).status_code == 404


def test_larger_datasets_and_conversations_cost_no_more_queries(page_as, lead, project):
    client, counts = page_as(lead), []
    for size in (2, 30):
        dataset = make_dataset(project, size, size)
        pages = (url("detail", dataset) + "?q=turn", url("conversation", dataset.conversations.first()))
        with CaptureQueriesContext(connection) as queries:
            assert [client.get(page).status_code for page in (*pages, url("list", project))] == [200] * 3
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_report_is_paged_filtered_and_downloaded(page_as, reviewer, dataset):
    upload = import_bytes(dataset, jsonl(chat("a\0", "b"), *[{"turns": []}] * 120))
    client = page_as(reviewer)
    assert len(client.get(url("upload", upload), {"page": 2}).context["page"]) == 21
    assert len(client.get(url("upload", upload), {"kind": "altered"}).context["page"]) == 1
    assert client.get(url("upload", upload), {"kind": "\0", "page": "\0"}).status_code == 200
    rows = list(
        csv.DictReader(io.StringIO(client.get(url("report_file", upload)).getvalue().decode("utf-8-sig")))
    )
    assert [int(row["line"]) for row in rows] == list(range(1, 122))


def test_leads_write_reviewers_read_and_others_find_nothing(
    page_as, reviewer, reader, annotator_member, outsider, dataset
):
    upload = import_bytes(dataset, jsonl(chat("Hi")))
    reading = [
        url("list", dataset.project),
        url("detail", dataset),
        url("upload", upload),
        url("report_file", upload),
    ]
    reading.append(url("conversation", Conversation.objects.get()))
    writing = [
        url("new", dataset.project),
        *(url(name, dataset) for name in ("add_files", "settings", "delete")),
    ]
    for user in (reviewer, reader, annotator_member, outsider):
        client = page_as(user)
        assert {client.get(page).status_code for page in reading} == {200 if user == reviewer else 404}
        assert {client.post(page).status_code for page in writing} == {404}


def test_a_lead_renames_a_dataset(page_as, lead, dataset):
    assert page_as(lead).post(url("settings", dataset), {"name": " "}).status_code == 422
    page_as(lead).post(url("settings", dataset), {"name": "Main study"})
    assert Dataset.objects.get().name == "Main study"


def test_deleting_takes_originals_and_export_files_too(
    page_as, lead, dataset, django_capture_on_commit_callbacks
):
    import_bytes(dataset, jsonl(chat("a@example.com"), labelled("joke")))
    Export.objects.create(project=dataset.project, dataset=dataset, file=ContentFile(b"{}", "export.jsonl"))
    with django_capture_on_commit_callbacks(execute=True):
        page_as(lead).post(url("delete", dataset))
    assert (Dataset.objects.count(), Original.objects.count(), stored_files()) == (0, 0, [])


def test_deleting_is_refused_while_there_is_a_batch(page_as, lead, project):
    dataset = make_dataset(project)
    scheme = SchemeVersion.objects.create(project=project, key="own", version=1, source="{}")
    Batch.objects.create(project=project, dataset=dataset, scheme=scheme, name="Pilot")
    assert "The dataset has batches" in page_as(lead).post(url("delete", dataset), follow=True).text
    assert dataset.conversations.count() == 3


def test_deleting_is_refused_while_an_import_is_unfinished(page_as, lead, dataset):
    queue(dataset, jsonl(chat("Hi")))
    assert "is not finished" in page_as(lead).post(url("delete", dataset), follow=True).text
    assert Dataset.objects.exists()
