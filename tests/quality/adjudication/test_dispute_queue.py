import pytest

from accounts.models import AuditEvent, Membership, User
from annotation.models import Annotation, Dispute
from annotation.quality.adjudication import queue
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.leases import claim_dispute, disputes_in, release_dispute
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.consensus.resolutions import resolve_batch
from annotation.workflows import submit
from common.refusal import Refusal
from tests.factories.adjudication import case_of, decide, faults_batch, motives_batch, rate, resolved, states
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch
from tests.support.threads import at_once

SPLIT = ("convo", "assist")


def test_the_most_disputed_comes_first_and_agreement_is_left_out(project):
    batch = motives_batch(project, ("convo",) * 3, ("convo", "convo", "coach"), ("convo", "assist", "coach"))
    assert [(d.item.position, round(d.disagreement, 2)) for d in disputes_in(batch)] == [(2, 1), (1, 0.67)]


def test_only_a_complete_item_is_queued_and_a_revision_can_end_the_dispute(project):
    batch = make_batch(project, conversations=1, raters=3)
    first, *_ = (rate(enrol(batch), crd_answers(motive=motive)) for motive in ("assist", "convo"))
    refresh_queue(batch)
    assert states(batch) == {}
    rate(enrol(batch), crd_answers())
    refresh_queue(batch)
    assert states(batch) == {"motive": "open"}
    submit.submit(fresh(first), crd_answers())
    refresh_queue(batch)
    assert states(batch) == {}


def test_a_refresh_reads_only_what_changed(project, monkeypatch, django_assert_num_queries):
    batch = motives_batch(project, SPLIT, SPLIT, SPLIT)
    with django_assert_num_queries(2):
        refresh_queue(batch)
    read = []
    monkeypatch.setattr(queue, "compare_items", lambda batch, items: read.extend(items))
    assignment = batch.annotations.first().assignment
    submit.submit(assignment, crd_answers(motive="coach"))
    refresh_queue(batch)
    assert read == [assignment.item_id]


def test_a_large_batch_is_read_over_several_requests(project, monkeypatch):
    monkeypatch.setattr(queue, "ITEMS_A_REQUEST", 1)
    batch = motives_batch(project, SPLIT, SPLIT, SPLIT)
    assert [refresh_queue(batch), refresh_queue(batch), batch.disputes.count()] == [1, 0, 3]


def test_a_conditional_question_follows_its_parents_decision(project, reviewer):
    batch = faults_batch(project, {"bad": True, "how": 1}, {"bad": True, "how": 5}, {"bad": False})
    assert states(batch) == {"bad": "open", "how": "waiting"}
    with pytest.raises(Refusal, match="earlier one"):
        decide(batch, reviewer, "how", value=3)
    decide(batch, reviewer, "bad", value=True)
    assert claim_dispute(batch, reviewer=reviewer).question == "how"
    decide(batch, reviewer, "how", value=3)
    decide(batch, reviewer, "bad", value=False)
    assert states(batch) == {"bad": "settled", "how": "moot"}
    assert resolved(batch) == {"bad": ("false", "adjudicated")}
    decide(batch, reviewer, "bad", value=True)
    assert resolved(batch)["how"] == ("3", "adjudicated")
    assert [record.value for _, record in case_of(batch, "bad").history] == [True, False, True]


def test_a_decision_replaces_the_consensus_and_outlasts_new_ratings(project, reviewer, api_as):
    batch = motives_batch(project, ("convo", "convo", "assist"))
    resolve_batch(batch)
    decide(batch, reviewer, ambiguous=True)
    assert list(batch.resolutions.filter(question="motive").values_list("method")) == [("ambiguous",)]
    assert AuditEvent.objects.filter(action="dispute.settled", actor=reviewer).count() == 1
    for annotation in list(Annotation.objects.counted()):
        submit.submit(annotation.assignment, crd_answers())
    [listed] = api_as(reviewer).get(f"/api/v1/batches/{batch.pk}/adjudication/decisions/").json()["results"]
    resolve_batch(batch)
    assert (listed["ratings_changed"], listed["is_in_force"]) == (True, True)
    assert resolved(batch)["motive"] == ("null", "ambiguous")
    assert Annotation.objects.counted().count() == 3


def test_a_repeat_changes_nothing_and_a_stale_or_unfit_decision_is_refused(project, reviewer, lead):
    batch = motives_batch(project, SPLIT)
    with pytest.raises(ValueRefused, match="must be one of"):
        decide(batch, reviewer, value="nonsense")
    case = case_of(batch)
    asked = {"version": case.version, "rater": "A"}
    assert settle(case.dispute, reviewer=reviewer, **asked) == settle(
        case.dispute, reviewer=reviewer, **asked
    )
    with pytest.raises(Refusal, match="have changed"):
        settle(case.dispute, reviewer=lead, **asked)


def test_the_letters_do_not_follow_the_workers(project):
    batch = motives_batch(project, *[SPLIT] * 24)
    assert {DisputeCase(dispute).raters[0].value for dispute in batch.disputes.all()} == set(SPLIT)


def test_a_lease_keeps_others_out_until_it_is_given_up_or_runs_out(project, reviewer, lead):
    batch = motives_batch(project, SPLIT)
    held = claim_dispute(batch, reviewer=reviewer)
    assert (claim_dispute(batch, reviewer=reviewer), claim_dispute(batch, reviewer=lead)) == (held, None)
    with pytest.raises(Refusal, match="Another reviewer"):
        decide(batch, lead, rater="A")
    release_dispute(held, reviewer=reviewer, skip=True)
    assert (claim_dispute(batch, reviewer=reviewer), claim_dispute(batch, reviewer=lead)) == (None, held)
    held.skipped_by.clear()
    Dispute.objects.update(expires_at=batch.created_at)
    assert claim_dispute(batch, reviewer=reviewer) == held


@pytest.mark.django_db(transaction=True)
def test_reviewers_at_once_never_get_the_same_dispute(project):
    batch = motives_batch(project, *[SPLIT] * 12)
    reviewers = [User.objects.create_user(f"r{number}@example.org") for number in range(5)]
    Membership.objects.bulk_create(Membership(project=project, user=u, role="reviewer") for u in reviewers)

    def work(reviewer):
        mine = []
        while dispute := claim_dispute(fresh(batch), reviewer=reviewer):
            mine.append(dispute.pk)
            settle(dispute, reviewer=reviewer, version=DisputeCase(dispute).version, rater="A")
        return mine

    given = [pk for mine in at_once(work, reviewers) for pk in mine]
    assert sorted(given) == sorted(batch.disputes.values_list("pk", flat=True))
    assert batch.resolutions.count() == 12
