import html
import json
import re

import pytest
from django.urls import reverse

from annotation.models import Annotation, AttentionCheck, Label
from annotation.studies.checks import attention
from tests.factories.labelling import crd_answers, make_batch
from tests.factories.studies import Worker, make_study


def start(project, **fields):
    study = make_study(project, conversations=4, **{"quota_turns": 6, "attention_checks": 3} | fields)
    return Worker(study).arrive()


def shown(tab):
    text = tab.client.get(tab.address).text
    found = re.search(r'id="extra-controls" data-controls="(.*?)"', text)
    return json.loads(html.unescape(found[1])) if found else []


def answering(tab, *, right):
    shown(tab)
    return [
        {
            "turn": check.turn,
            "question": attention.key_of(check),
            "value": next(
                k for k, words in attention.choices_of(check).items() if (words in check.accepted) == right
            ),
        }
        for check in tab.assignment.checks.all()
    ]


def do(worker, *, right):
    tab = worker.take()
    assert tab.submit(crd_answers(), asides=answering(tab, right=right)).status_code == 200
    return tab


def test_a_stop_locks_the_dataset_before_the_worker(project, monkeypatch):
    worker, order = start(project, failures_to_stop=1), []
    tab = worker.take()
    wrong = answering(tab, right=False)
    monkeypatch.setattr("annotation.studies.flow.recount.lock_texts_of", lambda ids: order.append("dataset"))
    monkeypatch.setattr(
        "annotation.labelling.assignments.leases.lock_worker", lambda enrolment: order.append("worker")
    )
    tab.submit(crd_answers(), asides=wrong)
    assert (order[:2], worker.participation.outcome) == (["dataset", "worker"], "failed_checks")


def test_the_bank_has_both_permitted_kinds_and_repeats_none():
    drawn = [attention.draw("seed", number) for number in range(1, 13)]
    assert len({each.prompt for each in drawn}) == 12
    assert {each.kind for each in drawn[:2]} == {"instruction", "nonsense"}
    for each in drawn:
        if each.kind == "instruction":
            assert [f"“{choice}”" in each.prompt for choice in each.choices] == [
                [choice] == each.accepted for choice in each.choices
            ]
        else:
            assert (len(each.choices), each.accepted) == (4, ["Strongly disagree", "Disagree"])


@pytest.mark.parametrize("quota", [4, 100])
def test_each_share_of_the_quota_has_one_check(quota):
    for seed in "abcdef":
        assert [turn * 4 // quota for turn in attention.due_turns(seed, 4, quota)] == [0, 1, 2, 3]


@pytest.mark.scenario("S12")
def test_s12_one_miss_saved_three_times_is_one_failure(project):
    worker = start(project)
    tab = worker.take()
    wrong = answering(tab, right=False)
    for _ in range(2):
        assert tab.save(tab.draft(crd_answers(), asides=wrong)).status_code == 204
    assert worker.participation.failed_checks == 0
    draft = tab.draft(crd_answers(), asides=wrong)
    assert [tab.post("submit", draft=draft).status_code for _ in range(2)] == [200, 200]
    assert tab.submit(crd_answers(motive="assist"), asides=wrong).status_code == 200
    assert (worker.participation.failed_checks, worker.participation.step) == (1, "work")

    tab = worker.take()
    tab.save(tab.draft(crd_answers(), asides=answering(tab, right=False)))
    tab.submit(crd_answers(), asides=answering(tab, right=True))
    do(worker, right=True)
    assert (worker.participation.failed_checks, worker.codes()) == (1, ["completed"])
    assert set(Label.objects.values_list("question", flat=True)) == {"motive", "naturalness"}
    assert [annotation.meta for annotation in Annotation.objects.all()] == [{}] * 4


@pytest.mark.scenario("S12")
def test_the_second_failure_ends_it_even_on_the_last_item_and_its_work_is_left_out(
    project, lead, page_as, api_as
):
    worker = start(project)
    for right in (False, True, False):
        do(worker, right=right)
    assert worker.codes() == ["failed_checks"]
    assert (worker.participation.items_done, Annotation.objects.counted().count()) == (3, 0)
    assert Annotation.objects.filter(left_out="failed_checks").count() == 3
    record = api_as(lead).get(reverse("api:attention_checks", args=[worker.study.pk])).json()["results"]
    assert sorted((row["number"], row["is_passed"]) for row in record) == [(1, False), (2, True), (3, False)]
    for route, pk in [
        ("checks:record", worker.study.pk),
        ("workers:detail", worker.participation.enrolment_id),
    ]:
        assert page_as(lead).get(reverse(route, args=[pk])).text.count('warning">Failed<') == 2


def test_a_check_is_required_and_its_data_does_not_say_what_passes(project):
    tab = start(project).take()
    (control,) = shown(tab)
    assert control["chips"] == [{"value": f"c{index}", "key": str(index + 1)} for index in range(4)]
    assert set(control) == {
        *["key", "type", "required", "when", "points_to", "later_only", "chips", "parts", "place"]
    }
    made_up = [{"turn": int(control["place"]), "question": "@1", "value": "c9"}]
    for answers, problems in [(crd_answers(), 1), ([], 3)]:
        response = tab.submit(answers, asides=made_up)
        assert (response.status_code, response.text.count("data-question=")) == (422, problems)
    assert not Annotation.objects.exists()
    assert AttentionCheck.objects.get().is_passed is None


def test_a_check_on_a_skipped_item_comes_with_the_next(project):
    worker = start(project)
    first = worker.take()
    shown(first)
    first.post("skip", reason="Too long")
    assert [control["key"] for control in shown(worker.take())] == ["@1"]
    assert worker.participation.failed_checks == 0


def test_with_reveal_checks_wait_for_the_last_step(project):
    study = make_study(project, batch=make_batch(project, reveal=True), quota_turns=2, attention_checks=2)
    worker = Worker(study).arrive()
    tab = worker.take()
    assert shown(tab) == []
    tab.submit(crd_answers()[:1])
    assert [control["place"] for control in shown(tab)] == ["1", "1"]
    tab.submit(crd_answers(), asides=answering(tab, right=True), locked_turns=1)
    assert worker.codes() == ["completed"]
