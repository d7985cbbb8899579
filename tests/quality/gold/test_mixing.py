import re
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.exports.services import start_export
from annotation.labelling.assignments import leases
from annotation.labelling.assignments.gold_schedule import is_due
from annotation.labelling.batches.lifecycle import close_batch, update_batch
from annotation.labelling.batches.progress import progress_of, ratings_of
from annotation.models import Annotation, Assignment, Batch, Enrolment, Gold
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.quality.gold.scores import gold_results
from annotation.quality.gold.services import retire_gold
from annotation.workflows import submit
from datasets.models import Conversation, Review
from jobs.runner import run_job
from tests.factories.gold import add_gold, gold_batch, label_all, set_standing, spare_conversation, with_rate
from tests.factories.labelling import Tab, crd_answers, enrol, expire_leases, fresh, label_next, make_batch
from tests.support.threads import at_once


def hold_second(batch):
    worker = enrol(batch)
    label_next(worker)
    return worker, leases.claim(fresh(worker))


@pytest.mark.parametrize("rate", [0.05, 0.1, 0.3, 0.5])
def test_gold_comes_early_at_the_rate_and_in_other_places_for_each_worker(rate):
    batch = Batch(seed=4, gold_rate=rate)
    places = [
        tuple(n for n in range(200) if is_due(Enrolment(pk=worker, batch=batch, submitted=n)))
        for worker in range(1, 6)
    ]
    assert {len(each) for each in places} == {round(200 * rate)}
    assert {each[0] for each in places} <= {1, 2}
    assert len(set(places)) == 5


def test_gold_uses_no_slot_comes_once_and_is_no_part_of_progress_or_exports(project, lead, api_as):
    batch = gold_batch(project, golds=2, conversations=8, raters=1)
    worker = enrol(batch)
    done = label_all(worker)
    assert Counter(each.item.is_gold for each in done) == {False: 8, True: 2}
    assert fresh(worker).submitted == 10
    assert (Annotation.objects.counted().count(), Annotation.objects.filter(is_gold=True).count()) == (8, 2)
    progress = progress_of(batch)
    assert (progress.wanted, progress.filled, progress.conversations, progress.surplus) == (8, 8, 8, 0)
    assert ratings_of([batch])[0][1].wanted == 8
    for source in ({"batch": batch}, {"dataset": batch.dataset}):
        export = start_export(**source, format="jsonl", actor=lead, enqueue=False)
        run_job(export.job_id)
        text = api_as(lead).get(f"/api/v1/exports/{export.pk}/file/").getvalue().decode()
        assert (text.count(worker.annotator.pseudonym), '"spare' in text) == (8, "dataset" in source)
    update_batch(batch, actor=None, raters=2, wait=False)
    assert batch.slots.count() == 16


def test_no_gold_is_handed_out_once_the_ordinary_work_is_gone(project):
    assert len(label_all(enrol(gold_batch(project, golds=3, conversations=1)))) == 1


def test_gold_counts_towards_the_cap(project):
    done = label_all(enrol(gold_batch(project, cap=2)))
    assert [each.item.is_gold for each in done] == [False, True]


def test_a_gold_is_never_surplus(project):
    batch = gold_batch(project)
    _worker, held = hold_second(batch)
    expire_leases()
    close_batch(batch, actor=None)
    submit.submit(fresh(held), crd_answers())
    assert Annotation.objects.filter(assignment=held.pk, is_gold=True, is_surplus=False).exists()


def test_a_gold_that_is_retired_or_under_review_is_not_handed_out(project):
    batch = gold_batch(project, golds=2)
    retired, flagged = batch.golds.all()
    retire_gold(retired, actor=None)
    Conversation.objects.filter(pk=flagged.conversation_id).update(review=Review.FLAGGED)
    assert not any(each.item.is_gold for each in label_all(enrol(batch)))


def test_a_gold_on_an_ordinary_conversation_leaves_it_its_raters_and_still_marks_everyone(project):
    batch = with_rate(make_batch(project, conversations=6, raters=2), 0.5)
    last = batch.items.order_by("position").last()
    add_gold(batch, last.conversation)
    first, second, third = (enrol(batch) for _ in range(3))
    seconds = [(label_next(worker), label_next(worker))[1].item for worker in (first, second, third)]
    assert [(item.conversation_id, item.is_gold) for item in seconds] == [
        (last.conversation_id, is_gold) for is_gold in (False, False, True)
    ]
    for worker in (first, second, third):
        label_all(worker)
    assert progress_of(batch).is_complete
    assert Assignment.objects.filter(item__conversation=last.conversation).count() == 3
    assert [len(results) for results in gold_results(batch).values()] == [1, 1, 1]


def test_a_slot_that_reopens_is_filled_by_the_answers_given_as_gold(project):
    batch = make_batch(project, conversations=3, raters=1)
    rated = label_next(enrol(batch)).item
    add_gold(batch, rated.conversation)
    worker = enrol(with_rate(batch, 0.5))
    assert len(label_all(worker)) == 3
    update_batch(batch, actor=None, raters=2)
    assert leases.prospect(fresh(worker)) == "free"
    assert label_next(worker) is None
    assert rated.slots.filter(is_filled=True).count() == 2
    assert Annotation.objects.counted().filter(conversation=rated.conversation).count() == 2
    assert [result.is_right for result in gold_results(batch)[worker.pk]] == [True]
    assert leases.prospect(fresh(worker)) == "finished"


def test_a_gold_in_a_windowed_batch_is_the_window_that_holds_its_turn(project):
    batch = with_rate(make_batch(project, window=2), 0.5)
    add_gold(batch, spare_conversation(batch, turns=6), turn=2)
    worker, held = hold_second(batch)
    assert (held.item.start, held.item.end) == (2, 4)
    submit.submit(held, crd_answers(4)[2:])
    assert gold_results(batch)[worker.pk][0].is_right


def test_erasure_takes_the_gold_and_frees_the_worker(project):
    batch = gold_batch(project)
    worker, held = hold_second(batch)
    erase_conversation(held.item.conversation, actor=None)
    assert not Gold.objects.exists()
    assert [each.item.is_gold for each in label_all(worker)] == [False, False]


def blurred(response):
    """A reply with all that differs between any two items made alike."""
    text = f"{response.status_code} {sorted(response.items())} {response.text}"
    text = re.sub(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\b[A-Za-z0-9]{64}\b", "ID", text)
    return re.sub(r"(chat |/work/|/batches/|/projects/|'ETag', '[^']*|'Content-Length', ')\d+", r"\1", text)


def second_item_over_rest(batch, api_as, ending):
    worker = enrol(batch)
    script = api_as(worker.annotator)

    def claim():
        return script.post(f"/api/v1/batches/{batch.pk}/claim/")

    def send(action, **body):
        return script.post(f"/api/v1/assignments/{held}/{action}/", body)

    for _ in range(2):
        held = claim().json()["id"]
        replies = [claim(), send("submit", answers=[]), send("reveal", answers=crd_answers(1))]
        if worker.assignments.count() == 1:
            send("submit", answers=crd_answers())
    replies.append(send("flag", reason="Odd"))
    if ending == "submit":
        replies += [send("submit", answers=crd_answers()) for _ in range(2)]
        replies.append(send("submit", answers=[{"turn": 1, "question": "naturalness", "value": "formal"}]))
    elif ending == "flag":
        replies.append(send("flag", kind="personal_data", reason="A name"))
    replies += [send("skip", reason="No"), claim()]
    return Assignment.objects.get(pk=held).item.is_gold, list(map(blurred, replies))


@pytest.mark.parametrize("ending", ["submit", "skip", "flag"])
def test_rest_replies_are_the_same_for_gold(project, api_as, ending):
    batches = [gold_batch(project, rate=rate, reveal=True) for rate in (0.5, 0)]
    gold, ordinary = (second_item_over_rest(batch, api_as, ending) for batch in batches)
    assert (gold[0], ordinary[0]) == (True, False)
    assert gold[1] == ordinary[1]


def test_the_page_is_the_same_for_gold(project):
    def second_item(batch):
        first = Tab.join(batch)
        arrival = first.submit(crd_answers())
        tab = Tab(first.client, arrival["HX-Push-Url"])
        replies = [arrival, tab.client.get(tab.address), tab.save(tab.draft(crd_answers(1))), tab.submit([])]
        replies += [
            tab.submit(crd_answers()),
            tab.submit(crd_answers(motive="joke")),
            tab.client.get(tab.address),
        ]
        pseudonym = tab.assignment.enrolment.annotator.pseudonym
        texts = [
            re.sub(r"/resume/[\w-]+|'Set-Cookie.*", "", blurred(each)).replace(pseudonym, "")
            for each in replies
        ]
        return tab.assignment.item.is_gold, texts

    gold, ordinary = (second_item(gold_batch(project, rate=rate)) for rate in (0.5, 0))
    assert (gold[0], ordinary[0]) == (True, False)
    assert gold[1] == ordinary[1]


def test_gold_costs_a_submit_at_most_two_more_queries(project):
    def costs(batch):
        tab = Tab.join(batch)
        for _ in range(5):
            draft = tab.draft(crd_answers())
            with CaptureQueriesContext(connection) as queries:
                following = tab.post("submit", draft=draft)["HX-Push-Url"]
            yield len(queries)
            tab = Tab(tab.client, following)

    plain, mixed = (max(costs(gold_batch(project, rate=rate, conversations=7))) for rate in (0, 0.5))
    assert mixed <= plain + 2


@pytest.mark.django_db(transaction=True)
def test_twenty_workers_with_gold_on_leave_every_item_with_exactly_its_raters(project):
    batch = gold_batch(project, golds=3, rate=0.3, conversations=40, raters=3)
    ordinary = list(batch.items.filter(is_gold=False))
    for item in ordinary[::8]:
        add_gold(batch, item.conversation)
    at_once(label_all, [enrol(batch) for _ in range(20)])
    counted = Annotation.objects.counted().values_list("conversation", flat=True)
    assert Counter(counted) == {item.conversation_id: 3 for item in ordinary}
    everything = list(Annotation.objects.values_list("conversation", "annotator"))
    assert len(set(everything)) == len(everything) > 120
    assert not Annotation.objects.filter(is_surplus=True).exists()


@pytest.mark.parametrize(("standing", "words"), [("paused", "is paused"), ("excluded", "has ended")])
def test_a_stopped_worker_is_handed_nothing_and_told_so(project, api_as, standing, words):
    batch = make_batch(project)
    tab = Tab.join(batch)
    worker = tab.assignment.enrolment
    set_standing(worker, standing)
    home = tab.submit(crd_answers())["HX-Redirect"]
    assert words in tab.client.get(home).text
    refused = api_as(worker.annotator).post(f"/api/v1/batches/{batch.pk}/claim/")
    assert (refused.status_code, words in refused.json()["detail"]) == (409, True)
    is_excluded = standing == "excluded"
    assert Annotation.objects.get().is_excluded == is_excluded
    assert batch.slots.exclude(holder=None).count() == (not is_excluded)


def test_standing_is_read_under_the_lock(project):
    worker = enrol(make_batch(project))
    done = label_next(worker)
    set_standing(worker, "excluded")
    submit.submit(done, crd_answers(motive="joke"))
    assert Annotation.objects.current().get().is_excluded
    assert leases.claim(worker) is None
