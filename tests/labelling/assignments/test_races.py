"""Real threads on real connections. scripts/test runs these on SQLite and on Postgres."""

import random
import threading
import time
from collections import Counter

import pytest
from django.test import Client

from annotation.labelling.assignments import leases
from annotation.models import Annotation, Assignment, Enrolment, Label
from annotation.workflows import batch_deletion, submit
from tests.factories.labelling import Tab, crd_answers, enrol, expire_leases, fresh, label_next, make_batch
from tests.support.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)


def assert_three_different_raters_each(batch):
    ratings = list(Annotation.objects.counted().values_list("conversation", "annotator"))
    assert len(ratings) == len(set(ratings))
    wanted = {item.conversation_id: 3 for item in batch.items.all()}
    assert Counter(conversation for conversation, _ in ratings) == wanted
    assert not batch.slots.filter(is_filled=False).exists()


def test_twenty_workers_leave_every_item_with_exactly_three_raters(project):
    batch = make_batch(project, conversations=60, raters=3)

    def work(worker):
        while label_next(worker):
            pass

    at_once(work, [enrol(batch) for _ in range(20)])
    assert_three_different_raters_each(batch)
    assert Annotation.objects.count() == 180


def test_skips_expiries_and_double_submits_in_a_crowd_double_nothing(project):
    batch = make_batch(project, conversations=30, raters=3)

    def work(worker):
        dice, acknowledged = random.Random(worker.pk), 0
        while assignment := leases.claim(fresh(worker)):
            roll = dice.random()
            if roll < 0.15:
                submit.skip(assignment, "No")
                continue
            if roll < 0.3:
                batch.slots.filter(holder=worker, is_filled=False).update(expires_at=assignment.claimed_at)
            for _ in range(dice.choice([1, 2])):
                submit.submit(fresh(assignment), crd_answers())
            acknowledged += 1
        return acknowledged

    acknowledged = sum(at_once(work, [enrol(batch) for _ in range(20)]))
    expire_leases()
    acknowledged += sum(work(enrol(batch)) for _ in range(12))
    assert_three_different_raters_each(batch)
    assert Annotation.objects.count() == acknowledged == sum(e.submitted for e in Enrolment.objects.all())


@pytest.mark.scenario("S4")
def test_s4_ten_arrivals_share_three_places(project):
    batch = make_batch(project, conversations=3, raters=1)
    claims = at_once(leases.claim, [enrol(batch) for _ in range(10)])
    assert sorted(claim.item.position for claim in claims if claim) == [0, 1, 2]


@pytest.mark.scenario("S2")
def test_s2_a_double_click_stores_one_annotation_and_shows_no_error(project):
    tab = Tab.join(make_batch(project))
    draft = tab.draft(crd_answers())
    responses = at_once(lambda _: tab.post("submit", draft=draft), [1, 2])
    assert [response.status_code for response in responses] == [200, 200]
    assert responses[0]["HX-Push-Url"] == responses[1]["HX-Push-Url"] != tab.address
    assert (Annotation.objects.count(), Label.objects.count(), Enrolment.objects.get().submitted) == (1, 2, 1)


def test_two_tabs_claiming_at_once_get_the_same_item(project):
    worker = enrol(make_batch(project))
    claims = at_once(lambda _: leases.claim(fresh(worker)), range(6))
    assert set(claims) == {Assignment.objects.get()}
    assert worker.slots.count() == 1


def test_a_single_use_link_admits_one_of_many(project, client):
    link = make_batch(project).join_links.get()
    link.is_single_use = True
    link.save()
    responses = at_once(lambda _: type(client)().post(link.get_absolute_url()), range(8))
    assert Counter(response.status_code for response in responses) == {302: 1, 410: 7}
    assert Enrolment.objects.count() == 1


@pytest.mark.parametrize("rows_in_a_request", [10, 5000])
def test_deleting_a_batch_under_its_workers_loses_nothing_and_breaks_no_request(
    project, monkeypatch, rows_in_a_request
):
    monkeypatch.setattr("datasets.removal.MOST_ROWS_IN_A_REQUEST", rows_in_a_request)
    monkeypatch.setattr("jobs.queue.enqueue_job", lambda job: None)
    batch = make_batch(project, conversations=10)
    tabs, link = [Tab.join(batch) for _ in range(8)], batch.join_links.get().get_absolute_url()
    expire_leases()
    has_locks, check = threading.Event(), batch_deletion.holds_work

    def check_once_workers_wait(batch):
        has_locks.set()
        time.sleep(0.3)
        return check(batch)

    def act(number):
        if number == len(tabs) + 1:
            return batch_deletion.delete_batch(batch, actor=None)
        has_locks.wait(10)
        if number == len(tabs):
            return Client().post(link)
        tab = tabs[number]
        return [
            lambda: tab.submit(crd_answers()),
            lambda: tab.save(tab.draft(crd_answers())),
            lambda: tab.post("skip", reason="Too long"),
            lambda: tab.post("flag", kind="personal_data", reason="A name"),
        ][number % 4]()

    monkeypatch.setattr(batch_deletion, "holds_work", check_once_workers_wait)
    *responses, _job = at_once(act, range(len(tabs) + 2))
    assert [response.status_code for response in responses] == [404] * len(responses)
    assert not Enrolment.objects.exists()
