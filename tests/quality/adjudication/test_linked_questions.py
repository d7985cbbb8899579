"""A dissatisfying reply is settled as one decision."""

import json

from django.urls import reverse

from annotation.quality.adjudication.leases import claim_dispute
from annotation.quality.adjudication.linked_questions import linked_case
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.consensus.resolutions import resolve_batch
from tests.factories.adjudication import case_of, on_reply, rate, resolved, states
from tests.factories.labelling import enrol, make_batch

WRONG = {"dissatisfied": True, "D_accuracy": 8, "overall": 7}
UGLY = {"dissatisfied": True, "D_format": 2, "overall": 2}
FINE = {"dissatisfied": False}


def rated(project, *ratings, turns=2, **settings):
    batch = make_batch(project, 1, turns, scheme="dissatisfaction", raters=len(ratings), **settings)
    for values in ratings:
        rate(enrol(batch), on_reply(**values))
    refresh_queue(batch)
    return batch


def post(client, batch, question, *, like=None, **data):
    case = case_of(batch, question)
    linked = linked_case(case)
    if like:
        letter = next(letter for letter, given in linked.answers.items() if like.items() <= given.items())
        data["outcome"] = f"rater-{letter}"
    address = reverse("adjudication:settle", args=[batch.pk], query={"dispute": case.dispute.pk})
    return client.post(address, {"version": linked.version, **data})


def final(batch):
    """Without the scores of 0. Nothing may be left open."""
    resolve_batch(batch)
    assert {"open", "waiting"}.isdisjoint(states(batch).values())
    return {key: json.loads(value) for key, (value, _method) in resolved(batch).items() if value != "0"}


def test_one_raters_whole_answer_settles_the_reply(project, reviewer, page_as):
    batch, client = rated(project, WRONG, UGLY, FINE), page_as(reviewer)
    page = client.get(case_of(batch, "dissatisfied").dispute.get_absolute_url()).text
    assert all(line in page for line in ("Inaccurate: 8", "Format or tone: 2", "Dissatisfying: No"))
    assert ('aria-keyshortcuts="q"' in page, 'aria-keyshortcuts="1"' in page) == (True, False)
    post(client, batch, "dissatisfied", like=WRONG)
    assert final(batch) == WRONG
    assert set(states(batch)) == {"dissatisfied", "D_accuracy", "D_format", "overall"}
    post(client, batch, "overall", like=FINE)
    assert final(batch) == FINE
    post(client, batch, "dissatisfied", like=UGLY)
    assert final(batch) == UGLY


def test_another_answer_must_be_one_that_a_rater_could_give(project, reviewer, page_as):
    batch, client = rated(project, WRONG, UGLY), page_as(reviewer)
    other = {"other-dissatisfied": "True", "other-D_accuracy": "0", "other-overall": "4"}
    refused = post(client, batch, "overall", **other)
    assert refused.status_code == 422
    assert "What went wrong: needs at least one score above 0." in refused.text
    post(client, batch, "overall", **other, **{"other-D_depth": "3"})
    assert final(batch) == {"dissatisfied": True, "D_depth": 3, "overall": 4}
    post(client, batch, "overall", **other | {"other-dissatisfied": "False"})
    assert final(batch) == FINE


def test_ambiguous_scores_leave_what_the_raters_agree_on(project, reviewer, page_as):
    batch = rated(project, WRONG, UGLY)
    post(page_as(reviewer), batch, "overall", outcome="ambiguous")
    assert final(batch) == {"dissatisfied": True, "D_accuracy": None, "D_format": None, "overall": None}


def test_a_reply_is_held_and_skipped_whole(project, lead, reviewer, page_as):
    batch = rated(project, WRONG, UGLY)
    held = claim_dispute(batch, reviewer=reviewer)
    assert claim_dispute(batch, reviewer=lead) is None
    skip = reverse("adjudication:release", args=[batch.pk], query={"dispute": held.pk})
    page_as(reviewer).post(skip, {"skip": ""})
    assert claim_dispute(batch, reviewer=reviewer) is None
    assert claim_dispute(batch, reviewer=lead) == held


def test_a_script_settles_a_reply_in_one_call(project, lead, api_as):
    batch, api = rated(project, WRONG, UGLY), api_as(lead)
    address = f"/api/v1/batches/{batch.pk}/adjudication/"
    dispute = api.post(f"{address}claim/").json()
    assert sorted(given["overall"] for given in dispute["linked"]["answers"].values()) == [2, 7]
    asked = {"dispute": dispute["id"], "version": dispute["linked"]["version"], "linked": True}
    for unfit in (3, {"dissatisfied": True, "overall": 3}, WRONG | {"unknown": 1}):
        assert api.post(f"{address}settle/", asked | {"value": unfit}).status_code == 422
    first, again = (api.post(f"{address}settle/", asked | {"value": WRONG}).json() for _ in range(2))
    assert (first, final(batch)) == (again, WRONG)
    assert api.post(f"{address}settle/", asked | {"value": UGLY}).status_code == 409


def test_tactics_are_in_words_and_have_a_distance(project, lead, page_as):
    tactic = {"tactic_type": "user_prompt", "tactic_turn": 2, "tactic_code": "T4", "tactic_effectiveness": 5}
    ratings = (WRONG | {"tactics": [tactic | {"tactic_code": code}]} for code in ("T4", "T8"))
    batch = rated(project, *ratings, turns=3, options=["tactics"])
    dispute = batch.disputes.get()
    assert dispute.disagreement == 0.4
    for page in (dispute, dispute.conversation):
        text = page_as(lead).get(page.get_absolute_url()).text
        assert "More exact instruction" in text
        assert "T_specify" not in text


def test_the_queue_counts_and_lists_a_replys_scores_once(project, reviewer, page_as):
    batch, client = rated(project, WRONG, UGLY, FINE), page_as(reviewer)

    def queue(**query):
        shown = client.get(reverse("adjudication:queue", args=[batch.pk]), query).context
        return {state: count for state, count in shown["totals"].items() if count}, len(shown["rows"])

    assert len(states(batch)) > 1
    assert queue() == ({"open": 1}, 1)
    assert "1 open in the queue" in client.get(case_of(batch, "dissatisfied").dispute.get_absolute_url()).text
    post(client, batch, "dissatisfied", like=WRONG)
    assert queue(state="settled") == queue(state="settled", question="overall") == ({"settled": 1}, 1)
