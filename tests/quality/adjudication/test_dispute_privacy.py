import pytest

from annotation.labelling.answers import masks
from annotation.models import Decision, Dispute, Label, ReturnedWork
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.erasure.workers import erase_worker
from annotation.privacy.review import services
from annotation.quality.adjudication import notes
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.leases import claim_dispute
from annotation.quality.adjudication.returned_work import return_work
from common.refusal import Refusal
from tests.factories.adjudication import case_of, decide, faults_batch, motives_batch, resolved
from tests.factories.labelling import fresh

NAME = "[MASKED: PROPER NOUN]"


def test_notes_are_masked_and_go_with_an_erasure(project, reviewer, lead):
    batch = motives_batch(project, ("convo", "assist"))
    case = case_of(batch)
    return_work(
        case.dispute, reviewer=reviewer, version=case.version, rater="A", comment="See zq@example.org"
    )
    decide(batch, reviewer, rater="A", note="See zq@example.org")
    assert Label.objects.filter(value__contains="See [MASKED").count() == 2
    erase_conversation(case.dispute.conversation, actor=lead)
    assert not any(model.objects.exists() for model in (Label, Decision, Dispute, ReturnedWork))


def test_a_later_mask_reaches_the_note_and_moves_the_evidence(project, reviewer, lead):
    batch = faults_batch(project, {"bad": True, "how": 2, "proof": [{"start": 10, "end": 14}]})
    decide(batch, reviewer, "proof", rater="A", note="Turn is a name")
    action = services.Action(services.open_case(batch.items.get().conversation), lead)
    before = action.case.snapshot()
    services.mask_words(action, "Turn", NAME)
    services.store(action, before)
    case = case_of(batch, "proof")
    [(decision, record)] = case.history
    assert (record.note, case.in_lines(record.value)) == (f"{NAME} is a name", ["“chat”"])
    assert decision.basis == case.basis


def test_words_wait_for_the_name_model(project, reviewer, run_jobs, monkeypatch):
    batch = faults_batch(project, {"bad": False, "why": "Curt."})
    batch.dataset.masking = "full"
    batch.dataset.save()
    decide(fresh(batch), reviewer, "why", value="Zorla is curt", note="Zorla")
    assert "Zorla" not in f"{resolved(batch)} {case_of(batch, 'why').history}"
    monkeypatch.setattr(
        masks, "mask_words", lambda texts, *_, mode: {t: t.replace("Zorla", NAME) for t in texts}
    )
    notes.queue_note_upkeep()
    run_jobs()
    assert resolved(batch)["why"][0] == f'"{NAME} is curt"'
    assert case_of(batch, "why").history[0][1].note == NAME


def test_an_erased_workers_words_leave_the_decision_that_chose_them(project, reviewer, lead):
    batch = faults_batch(project, {"bad": False, "why": "Curt."})
    decide(batch, reviewer, "why", rater="A")
    notes.queue_note_upkeep()
    assert resolved(batch)["why"][0] == '"Curt."'
    erase_worker(batch.enrolments.get().annotator, actor=lead)
    notes.queue_note_upkeep()
    assert resolved(batch)["why"][0] == "null"
    assert not Label.objects.filter(value__contains="Curt").exists()


def test_a_conversation_under_privacy_review_is_out_of_reach(project, reviewer, page_as):
    batch = motives_batch(project, ("convo", "assist"))
    case = case_of(batch)
    batch.dataset.conversations.update(review="flagged")
    assert claim_dispute(batch, reviewer=reviewer) is None
    assert page_as(reviewer).get(case.dispute.get_absolute_url()).status_code == 302
    with pytest.raises(Refusal, match="privacy review"):
        settle(case.dispute, reviewer=reviewer, version=case.version, rater="A")
