from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.models import Annotator
from annotation.labelling.assignments import leases
from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.lifecycle import close_batch, pause_batch
from annotation.models import Annotation, Assignment, Flag
from annotation.models.studies import Consent, Outcome, Participation, Step
from annotation.quality.workers.status import exclude_worker, pause_worker, readmit_worker
from annotation.studies.flow import transitions, work
from common.refusal import Refusal
from tests.factories.gold import gold_batch
from tests.factories.labelling import Tab, crd_answers, expire_leases, fresh, make_batch
from tests.factories.studies import CODES, Worker, make_study, set_consent


def go_silent():
    expire_leases()
    Participation.objects.update(last_seen_at=timezone.now() - timedelta(hours=1))


def test_the_code_comes_with_the_quota_and_not_before(project):
    study = make_study(project, consent="# Terms\n<b>x</b>", quota_turns=3)
    worker = Worker(study)
    seen = [worker.client.get(worker.link)]
    assert not Annotator.objects.exists()
    seen.append(worker.arrive().page())
    assert "<h2>Terms</h2>" in seen[-1].text
    assert "<b>x" not in seen[-1].text
    assert worker.take() is None
    assert leases.claim(worker.participation.enrolment) is None
    tab = worker.consent().take()
    seen += [tab.submit(crd_answers()), tab.submit(crd_answers()), tab.submit(crd_answers(motive="assist"))]
    assert "2 of 3 turns done" in seen[-1].text
    seen.append(worker.client.get(reverse("journey:end", args=[worker.pk]), follow=True))
    assert not any(CODES[Outcome.COMPLETED] in each.text + str(each.headers) for each in seen)
    done = worker.label().participation
    assert (done.items_done, done.turns_done, done.assignments.count()) == (2, 4, 2)
    assert "4 (3 needed)" in worker.page().text
    assert worker.codes() == [Outcome.COMPLETED]


def test_time_is_counted_once_and_never_beyond_the_clock(project):
    worker = Worker(make_study(project)).arrive()
    first = worker.take()
    a_minute_ago = timezone.now() - timedelta(minutes=1)
    Assignment.objects.update(claimed_at=a_minute_ago)
    first.submit(crd_answers(), seconds={"0": 20})
    first.submit(crd_answers(motive="assist"), seconds={"0": 25})
    second = worker.take()
    Assignment.objects.update(claimed_at=a_minute_ago)
    second.save(second.draft([], seconds={"0": 5}))
    second.post("skip", reason="Too long")
    Participation.objects.update(started_at=a_minute_ago, ended_at=a_minute_ago + timedelta(minutes=1))
    address = reverse("journey:time", args=[worker.pk])
    statuses = [worker.client.post(address, {"seconds": s}).status_code for s in (10, 100, "nan", -1, "x")]
    assert statuses == [204, 204, 400, 400, 400]
    assert (worker.participation.work_seconds, worker.participation.training_seconds) == (30, 30)


def test_a_new_consent_text_is_asked_again(project):
    study = make_study(project, conversations=6, consent="One")
    stays, leaves = (Worker(study).arrive().consent().label() for _ in range(2))
    set_consent(study, "Two")
    assert "has changed" in stays.page().text
    assert stays.post(answer="agree", version=1).status_code == 409
    assert stays.consent().label().participation.items_done == 2
    given = Consent.objects.filter(participation=stays.pk).order_by("pk")
    assert [each.text.version for each in given] == [1, 2]
    held = Tab(leaves.client, leaves.participation.assignments.get(state="active").get_absolute_url())
    assert "HX-Redirect" in held.submit(crd_answers()).headers
    leaves.page()
    assert leaves.consent("decline").codes() == [Outcome.COMPLETED]


def test_declining_gives_its_code_and_frees_the_place(project):
    study = make_study(project, consent="Terms", places=1)
    first, late = Worker(study).arrive(), Worker(study)
    assert "This study is full" in late.client.get(late.link).text
    assert late.arrive().codes() == [Outcome.NO_WORK]
    assert first.consent("decline").codes() == [Outcome.NO_CONSENT]
    assert not Consent.objects.get().is_given
    assert late.arrive(again="").participation.step == Step.CONSENT


def test_withdrawing_takes_labels_and_words_out_and_keeps_the_time(project, lead):
    study = make_study(project, consent="Terms")
    worker = Worker(study).arrive().consent().label()
    tab = worker.take()
    tab.post("flag", kind="other", reason="My own words")
    Participation.objects.update(work_seconds=40)
    assert worker.withdraw().withdraw().codes() == [Outcome.WITHDREW]
    tab.save(tab.draft(crd_answers()))
    tab.submit(crd_answers())
    assert (tab.assignment.draft, Flag.objects.get().reason) == ([], "")
    assert not Annotation.objects.counted().exists()
    assert leases.free_slots(study.batch).count() == 3
    assert Consent.objects.get().withdrawn_at
    assert worker.participation.work_seconds == 40
    with pytest.raises(Refusal, match="withdrew"):
        readmit_worker(worker.participation.enrolment, actor=lead)


def test_withdrawing_after_the_end_keeps_the_code(project):
    worker = Worker(make_study(project, quota_turns=2)).arrive().label().withdraw()
    assert worker.codes() == [Outcome.COMPLETED]
    assert not Annotation.objects.counted().exists()


STOPS = {
    "closed": lambda enrolment: close_batch(enrolment.batch, actor=None),
    "paused": lambda enrolment: pause_batch(enrolment.batch, actor=None),
    "worker paused": lambda enrolment: pause_worker(enrolment, actor=None),
    "excluded": lambda enrolment: exclude_worker(enrolment, actor=None),
}


@pytest.mark.parametrize("stop", STOPS)
def test_whatever_stops_the_work_those_who_did_some_get_the_completion_code(project, stop):
    study = make_study(project, conversations=4, quota_turns=20)
    worked, idle = Worker(study).arrive().label(), Worker(study).arrive()
    worked.post(finish="")
    assert worked.codes() == []
    leases.set_aside(Assignment.objects.get(state="active"))
    for worker, outcome in [(worked, Outcome.COMPLETED), (idle, Outcome.NO_WORK)]:
        STOPS[stop](worker.participation.enrolment)
        if "paused" in stop:
            assert "paused" in worker.page().text
            worker.post(finish="")
        assert worker.codes() == [outcome]


@pytest.mark.scenario("S10")
def test_a_newcomer_hears_that_there_is_no_work_before_any_training(project):
    study = make_study(project, consent="Terms", shows_instructions=True)
    pause_batch(study.batch, actor=None)
    worker = Worker(study)
    assert "paused" in worker.client.get(worker.link).text
    assert worker.arrive().codes() == [Outcome.NO_WORK]


def test_only_those_who_finish_are_asked_the_survey(project):
    study = make_study(project, quota_turns=2, survey=[{"key": "a"}])
    done, failed = Worker(study).arrive().label(), Worker(study).arrive()
    transitions.end(failed.participation, Outcome.FAILED_CHECKS)
    transitions.end(failed.participation, Outcome.COMPLETED)
    assert (done.participation.step, done.participation.outcome) == (Step.SURVEY, Outcome.COMPLETED)
    assert done.skip_to(Step.END).codes() == [Outcome.COMPLETED]
    assert failed.codes() == [Outcome.FAILED_CHECKS]


@pytest.mark.scenario("S5")
def test_s5_a_second_opinion(project):
    study = make_study(project, conversations=1, raters=2)
    first = Worker(study).arrive().label()
    assert first.take() is None
    second = Worker(study).arrive()
    assert second.take().assignment.draft == []
    second.label()
    assert not study.batch.slots.filter(is_filled=False).exists()


@pytest.mark.scenario("S6")
def test_s6_silent_workers_leave_no_place_or_slot_stuck(project):
    study = make_study(project, conversations=1, places=1)
    gone = []
    for _ in range(5):
        gone.append(Worker(study).arrive())
        assert gone[-1].take()
        go_silent()
    assert Worker(study).arrive().label().codes() == [Outcome.COMPLETED]
    assert gone[0].codes() == [Outcome.NO_WORK]


@pytest.mark.scenario("S7")
def test_s7_skipping_everything_earns_no_completion_code(project):
    study = make_study(project, conversations=1)
    worker = Worker(study).arrive()
    worker.take().post("skip", reason="No")
    assert worker.codes() == [Outcome.NO_WORK]
    assert Worker(study).arrive().take()


@pytest.mark.scenario("S8")
def test_s8_the_work_runs_out_or_is_held_by_others(project):
    study = make_study(project, quota_turns=20)
    holder = Worker(study).arrive()
    holder.take()
    worker = Worker(study).arrive().label(2)
    assert "Other people are working" in worker.page().text
    worker.post(finish="")
    assert worker.codes() == holder.label().codes() == [Outcome.COMPLETED]


def test_members_and_scripts_label_outside_the_study(project, lead, annotator_member, page_as, api_as):
    study = make_study(project, consent="Terms", places=1)
    assert page_as(annotator_member).post(Worker(study).link).url.startswith("/work/")
    script = api_as(add_script(study.batch, name="Script", actor=lead)[1])
    assert script.post(f"/api/v1/batches/{study.pk}/claim/").status_code == 200
    assert not Participation.objects.exists()
    token = api_as(Worker(study).arrive().participation.enrolment.annotator)
    assert token.post(f"/api/v1/batches/{study.pk}/claim/").status_code == 409


def test_a_worker_from_before_the_study_must_consent_and_keeps_their_draft(project):
    batch = make_batch(project)
    tab = Tab.join(batch)
    tab.save(tab.draft(crd_answers()[:1]))
    study = make_study(project, batch=batch, consent="Terms")
    assert leases.claim(fresh(tab.assignment.enrolment)) is None
    assert Worker(study, tab.client).arrive().consent().take().assignment.draft == crd_answers()[:1]


def test_gold_counts_towards_the_quota(project):
    batch = gold_batch(project)
    worker = Worker(make_study(project, batch=batch, quota_turns=6)).arrive().label(3)
    assert worker.participation.assignments.filter(item__is_gold=True).exists()
    assert worker.codes() == [Outcome.COMPLETED]


def test_a_claim_during_an_arrival_does_not_turn_the_last_worker_away(project, monkeypatch):
    study = make_study(project, conversations=2)
    first, has_room = Worker(study).arrive(), work.has_room

    def claim_first(*arguments, **keywords):
        work.start(first.participation)
        return has_room(*arguments, **keywords)

    monkeypatch.setattr(work, "has_room", claim_first)
    assert Worker(study).arrive().participation.outcome == ""
