import pytest
from django.urls import reverse

from annotation.models import Annotation, Gold, ReturnedWork
from annotation.quality.adjudication.queue import refresh_queue
from annotation.schemes.catalogue import find_scheme
from tests.factories.adjudication import case_of, decide, faults_batch, motives_batch, post, resolved
from tests.factories.labelling import Tab, crd_answers, make_batch

SPLIT = ("convo", "assist")
FULL = {"bad": True, "how": 2, "proof": [{"start": 0, "end": 6}], "why": "Curt.", "fixes": [{"at": 0}]}


def test_the_page_names_no_worker_and_moves_on(project, reviewer, page_as):
    batch, client = motives_batch(project, SPLIT, SPLIT), page_as(reviewer)
    assert "2 open, 0 settled" in client.get(reverse("adjudication:queue", args=[batch.pk])).text
    page = client.post(reverse("adjudication:claim", args=[batch.pk]), follow=True).text
    assert "Worker B" in page
    assert not any(annotation.annotator in page for annotation in batch.annotations.all())
    response = post(client, case_of(batch), "settle", outcome="rater-A")
    assert response.url == batch.disputes.get(state="open").get_absolute_url()


@pytest.mark.parametrize(
    ("question", "fields", "shown", "value"),
    [
        ("proof", {"other-value": "of chat"}, "“Turn 1”", '[{"end":14,"start":7}]'),
        ("why", {"other-value": "Too short."}, "Curt.", '"Too short."'),
        ("fixes", {"other-1-at": "1"}, "At: Turn 1", '[{"at":1}]'),
    ],
)
def test_another_answer_can_be_given(project, reviewer, page_as, question, fields, shown, value):
    batch, client = faults_batch(project, FULL, FULL), page_as(reviewer)
    case = case_of(batch, question)
    assert shown in client.get(case.dispute.get_absolute_url()).text
    post(client, case, "settle", outcome="other", **fields)
    assert resolved(batch)[question] == (value, "adjudicated")


def test_a_refused_answer_keeps_the_note(project, reviewer, page_as):
    case = case_of(faults_batch(project, FULL), "proof")
    response = post(page_as(reviewer), case, "settle", outcome="other", note="Mine", **{"other-value": "no"})
    assert (response.status_code, "Mine" in response.text, "not in the turn" in response.text) == (
        422,
        True,
        True,
    )


@pytest.mark.parametrize(("motive", "revisions"), [("assist", 1), ("convo", 2)])
def test_returned_work_is_shown_to_its_worker_until_they_submit(
    project, reviewer, page_as, motive, revisions
):
    batch = make_batch(project, conversations=1, raters=2)
    tab, other = Tab.join(batch), Tab.join(batch)
    tab.submit(crd_answers(motive="assist"))
    other.submit(crd_answers())
    refresh_queue(batch)
    case = case_of(batch)
    letter = next(rater.letter for rater in case.raters if rater.value == "assist")
    post(page_as(reviewer), case, "return", rater=letter, comment="Nothing is asked for")
    home = reverse("work:home", args=[tab.assignment.enrolment_id])
    assert "Nothing is asked for" in tab.client.get(home).text
    assert all(words in tab.client.get(tab.address).text for words in ("Nothing is asked", "this turn again"))
    assert "Nothing is asked for" not in other.client.get(other.address).text
    assert Annotation.objects.counted().count() == 2

    tab.submit(crd_answers(motive=motive))
    assert ReturnedWork.objects.get().closed_at
    assert "Nothing is asked for" not in tab.client.get(home).text
    assert (tab.assignment.annotations.count(), tab.assignment.enrolment.submitted) == (revisions, 1)


def test_a_settled_dispute_becomes_gold_and_an_example(project, reviewer, lead, page_as):
    batch = motives_batch(project, SPLIT)
    assert post(page_as(reviewer), case_of(batch), "gold").status_code == 422
    decide(batch, reviewer, value="coach")
    case = case_of(batch)
    post(page_as(reviewer), case, "gold", explanation="It sets a manner.")
    assert Gold.objects.get().accepted == ["coach"]
    assert post(page_as(reviewer), case, "example", key="ours", text="One").status_code == 404
    address = reverse("adjudication:example", args=[batch.pk], query={"dispute": case.dispute.pk})
    assert "“Turn 0 of chat" in page_as(lead).get(address).text
    assert post(page_as(lead), case, "example", key="crd", text="One").status_code == 422
    for text in ("One", "Two"):
        post(page_as(lead), case, "example", key="ours", text=text)
    choices = find_scheme(project, "ours").leaves["motive"].choices
    assert next(choice for choice in choices if choice.key == "coach").example.endswith("\nOne\nTwo")


def test_the_same_verbs_by_rest(project, reviewer, api_as):
    batch, api = motives_batch(project, SPLIT), api_as(reviewer)

    def call(verb, **data):
        return api.post(f"/api/v1/batches/{batch.pk}/adjudication/{verb}/", data)

    claimed = call("claim", question="motive").json()
    assert {answer["value"] for answer in claimed["answers"]} == set(SPLIT)
    named = {"dispute": claimed["id"], "version": claimed["version"]}
    assert call("claim", question="nonsense").status_code == 422
    assert call("settle", **named).status_code == 422
    assert call("settle", **named, value="nonsense").status_code == 422
    assert call("return", **named, rater="B", comment="Look again").status_code == 204
    assert call("release", dispute=claimed["id"], skip=True).status_code == 204
    assert call("claim").status_code == 204
    assert call("settle", **named, value="coach", note="Neither").json()["note"] == "Neither"
    assert call("settle", **named, rater="A").status_code == 409
    named["version"] = call("open", dispute=claimed["id"]).json()["version"]
    assert call("settle", **named, ambiguous=True).json()["method"] == "ambiguous"
    listed = api.get(f"/api/v1/batches/{batch.pk}/adjudication/decisions/").json()["results"]
    assert [(each["value"], each["is_current"]) for each in listed] == [("coach", False), (None, True)]
