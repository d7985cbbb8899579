import html
import re

import pytest
from django.urls import reverse

from annotation.web.quality.views import agreement
from datasets.models import Conversation, Turn
from tests.factories.agreement import safety_batch, says, work

S, U = "safe", "unsafe"


def question_address(batch, key="safety"):
    return reverse("agreement:question", args=[batch.pk, key])


def test_a_batch_with_no_answers_says_so(project, reviewer, page_as):
    batch, client = safety_batch(project, 1), page_as(reviewer)
    page = client.get(reverse("agreement:overview", args=[batch.pk])).text
    assert "No answers to compare yet" in page
    assert "They go to adjudication" in page
    for key in ("safety", "grade", "topics", "evidence"):
        assert "Not defined" in client.get(question_address(batch, key)).text
    assert [client.get(question_address(batch, key)).status_code for key in ("note", "nope")] == [404, 404]


def test_each_cell_opens_as_many_turns_as_it_counts(project, reviewer, page_as):
    batch, client = safety_batch(project, 2, turns=4, raters=3), page_as(reviewer)
    topics = [["work", "art"], ["home"], ["work", "art"], ["work"]]
    for shift in (0, 0, 1):
        work(
            batch,
            lambda number, turn, shift=shift: {
                "safety": [S, U][number * shift],
                "grade": turn + shift,
                "topics": topics[number + turn // 2 + shift],
            },
        )
    for key in ("safety", "grade", "topics"):
        page = client.get(question_address(batch, key)).text
        links = re.findall(r'href="([^"]+/turns/[^"]+)">(\d+)', page)
        assert len(links) >= 3
        assert "style=" not in page
        for address, count in links:
            assert client.get(html.unescape(address)).context["page"].paginator.count == int(count)


def test_turns_are_paged_escaped_and_withheld_during_a_review(project, lead, page_as, monkeypatch):
    monkeypatch.setattr(agreement, "PAGE_SIZE", 2)
    batch = safety_batch(project, 3, raters=2)
    work(batch, says(S, S, S))
    work(batch, says(U, U, U))
    Conversation.objects.filter(name="c1").update(review="flagged")
    Turn.objects.filter(conversation__name="c0", index=1).update(text="<script>x</script>")
    address, cell = f"{question_address(batch)}turns/", {"row": '"safe"', "column": '"unsafe"'}
    first, second = (page_as(lead).get(address, cell | {"page": number}).text for number in (1, 2))
    assert "&lt;script&gt;x" in first
    assert "waiting for a privacy review" in first
    assert "of chat 1" not in first
    assert "Turn 1 of chat 2." in second


@pytest.mark.parametrize(
    "query", [{"row": "\0"}, {"row": '"nope"'}, {"row": "[{}]"}, {"reference": "\0"}, {"reference": "9" * 30}]
)
def test_a_bad_cell_leads_back_to_the_matrix(project, lead, page_as, query):
    batch = safety_batch(project, 1)
    cell = {"row": '"safe"', "column": '"safe"'} | query
    assert page_as(lead).get(f"{question_address(batch)}turns/", cell).url == question_address(batch)


def test_rest_gives_a_cells_turns_and_pairs_link_to_workers(project, reviewer, page_as, api_as, monkeypatch):
    monkeypatch.setattr("annotation.api.quality.agreement.TURNS_A_PAGE", 1)
    batch, api = safety_batch(project, 3, raters=2), api_as(reviewer)
    work(batch, says(S, S, S))
    work(batch, says(U, S, U))
    address = reverse("api:agreement_turns", args=[batch.pk, "safety"])
    first = api.get(address, {"row": '"safe"', "column": '"unsafe"'}).json()
    second = api.get(first["next"]).json()
    assert (first["count"], second["next"]) == (2, None)
    ids = dict(Conversation.objects.values_list("name", "pk"))
    assert first["results"] + second["results"] == [
        {"conversation": ids[name], "turn": 1, "answers": [S, U]} for name in ("c0", "c2")
    ]
    refused = api.get(address, {"row": "nope", "column": '"safe"', "reference": "7"})
    assert [each["field"] for each in refused.json()["errors"]] == ["row", "reference"]
    page = page_as(reviewer).get(question_address(batch)).text
    for worker in batch.enrolments.all():
        assert f'href="/workers/{worker.pk}/">{worker.annotator.pseudonym}<' in page
