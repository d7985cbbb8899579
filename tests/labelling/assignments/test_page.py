import json
import re

import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import Annotator, Membership
from annotation.labelling.batches.lifecycle import pause_batch
from annotation.models import Annotation, Assignment, Enrolment, Flag
from tests.factories.labelling import Tab, crd_answers, make_batch, stored_answers


@pytest.fixture
def batch(project):
    return make_batch(project, meta=lambda number: {"model": "secret-model", "topic": "gardening"})


@pytest.fixture
def tab(batch):
    return Tab.join(batch)


def test_opening_a_join_link_makes_no_worker_until_they_start(client, batch):
    address = batch.join_links.get().get_absolute_url()
    assert "Start labelling" in client.get(address).text
    assert not Annotator.objects.exists()
    assert client.post(address).url == client.post(address).url
    assert Annotator.objects.count() == 1


def test_a_revoked_link_turns_strangers_away_and_lets_its_workers_back(client, batch, tab):
    batch.join_links.update(revoked_at=timezone.now())
    address = batch.join_links.get().get_absolute_url()
    assert client.post(address).status_code == 410
    assert tab.client.post(address).url == tab.address


def test_a_paused_batch_admits_nobody_and_says_why(client, batch):
    pause_batch(batch, actor=None)
    assert "paused" in client.post(batch.join_links.get().get_absolute_url()).text
    assert not Annotator.objects.exists()


def test_the_private_link_resumes_in_another_browser(tab):
    tab.save(tab.draft(crd_answers(motive="joke")[:1]))
    link = re.search(r"/resume/\w+/", tab.client.get(tab.address).text).group()
    other = Client()
    assert other.get(tab.address).status_code == 401
    page = other.post(other.get(link).url, follow=True)
    assert json.loads(page.context["work"])["answers"] == crd_answers(motive="joke")[:1]
    assert link.split("/")[2] not in Annotator.objects.get().key_hash


def test_one_browser_is_one_annotator_across_a_projects_batches(project, tab):
    tab.client.post(make_batch(project).join_links.get().get_absolute_url())
    assert (Annotator.objects.count(), Enrolment.objects.count()) == (1, 2)


def test_a_member_labels_as_one_annotator_until_removed(batch, annotator_member, page_as):
    page = page_as(annotator_member)
    address = page.post(f"/batches/{batch.pk}/enter/").url
    assert page.post(batch.join_links.get().get_absolute_url()).url == address
    Membership.objects.filter(user=annotator_member).delete()
    assert page.get(address).status_code == 404


def test_a_worker_sees_only_the_listed_metadata_and_no_real_id(project):
    batch = make_batch(
        project, meta=lambda _: {"model": "secret-model", "topic": "gardening"}, visible_meta=["topic"]
    )
    batch.dataset.conversations.filter(items__position=0).update(name="BOSS116")
    tab = Tab.join(batch)
    html = tab.client.get(tab.address).text
    assert "gardening" in html
    assert "secret-model" not in html
    assert "BOSS116" not in html


def test_one_worker_cannot_reach_anothers_item(batch, tab):
    intruder = Tab(Tab.join(batch).client, tab.address)
    assert intruder.client.get(tab.address).status_code == 404
    assert intruder.submit(crd_answers()).status_code == 404
    assert intruder.save(intruder.draft(crd_answers())).status_code == 404
    assert (tab.assignment.draft, Annotation.objects.count()) == ([], 0)


@pytest.mark.scenario("S3")
def test_s3_autosaves_out_of_order_leave_the_last_answer(tab):
    drafts = [tab.draft(crd_answers(motive=motive)) for motive in ("joke", "assist", "joke")]
    assert [tab.save(drafts[index]).status_code for index in (0, 2, 1)] == [204, 204, 409]
    assert tab.assignment.draft == crd_answers(motive="joke")


def test_an_autosave_that_arrives_after_the_submit_changes_nothing(tab):
    late = tab.draft(crd_answers(motive="joke"))
    tab.submit(crd_answers())
    assert tab.save(late).status_code == 409
    assert tab.assignment.draft == stored_answers(tab.assignment) == crd_answers()


def test_a_second_tab_cannot_overwrite_work_it_has_not_seen(tab):
    second = Tab(tab.client, tab.address, writer="two")
    tab.save(tab.draft(crd_answers(motive="joke")))
    second.revision = 10
    refused = second.save(second.draft([]))
    assert (refused.status_code, refused.json()["answers"]) == (409, crd_answers(motive="joke"))
    assert second.submit(crd_answers()).status_code == 409
    assert not Annotation.objects.exists()
    assert not tab.assignment.enrolment.slots.get().is_filled

    second.base = refused.json()["revision"]
    assert second.submit(crd_answers()).status_code == 200


@pytest.mark.parametrize("body", ["", "[]", '{"answers": 3}', "[" * 1900, b"\xff"])
def test_a_broken_draft_is_refused_and_the_old_one_stays(tab, body):
    tab.save(tab.draft(crd_answers()))
    assert tab.save(body).status_code == 400
    assert tab.assignment.draft == crd_answers()


def test_a_draft_with_characters_that_postgres_refuses_is_still_saved(tab):
    tab.save(tab.draft([{"turn": 1, "question": "reason", "value": "a\0b\ud83d"}]))
    assert tab.assignment.draft[0]["value"] == "a\ufffdb\ufffd"


def test_submit_names_what_is_missing_and_swaps_only_the_summary(tab):
    response = tab.submit(crd_answers()[:1])
    assert (response.status_code, response["HX-Retarget"]) == (422, "#problems")
    assert "Turn 2, Naturalness: choose an answer" in response.text
    assert not Annotation.objects.exists()


def test_active_time_cannot_exceed_the_time_since_the_claim(tab):
    tab.submit(crd_answers(), seconds={"0": 5000, "1": 4000})
    assert 0 < tab.assignment.active_seconds < 600


@pytest.mark.parametrize("cap", [None, 10])
@pytest.mark.scenario("S8")
def test_s8_the_last_item_leads_to_the_finish_page(project, cap):
    tab = Tab.join(make_batch(project, raters=1, cap=cap))
    for _ in range(2):
        tab = Tab(tab.client, tab.submit(crd_answers())["HX-Push-Url"])
    assert "You have finished" in tab.client.get(tab.submit(crd_answers())["HX-Redirect"]).text


def test_skip_and_flag_need_a_reason(tab):
    assert tab.post("skip", reason=" ").status_code == 422
    assert tab.post("flag", kind="broken", reason="").status_code == 422
    assert tab.post("flag", kind="broken", reason="Turn 2 is cut off").status_code == 204
    assert tab.post("skip", reason="Broken")["HX-Push-Url"] != tab.address
    assert (Flag.objects.get().reason, tab.assignment.skip_reason) == ("Turn 2 is cut off", "Broken")


def test_the_preview_checks_answers_and_stores_nothing(batch, reviewer, page_as, tab):
    page, address = page_as(reviewer), f"/batches/{batch.pk}/preview/"
    assert "Nothing is stored" in page.get(address).text
    assert page.post(address, {"draft": tab.draft([])}).status_code == 422
    assert page.post(address, {"draft": tab.draft(crd_answers())}).context["task"].item.position == 1
    assert (Assignment.objects.count(), Annotation.objects.count()) == (1, 0)


@pytest.mark.parametrize("turns", [2, 500])
def test_a_longer_conversation_costs_no_extra_queries(project, django_assert_num_queries, turns):
    tab = Tab.join(make_batch(project, turns=turns))
    draft = tab.draft(crd_answers(turns))
    # Two of these are the test's savepoint.
    with django_assert_num_queries(15):
        assert tab.post("submit", draft=draft).status_code == 200
