"""Every answer reaches a final label, and the pages on the way say what is so."""

import json
from typing import get_args

import pytest
from django.urls import reverse

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.quality import ALWAYS_REVIEWED
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.consensus.resolutions import resolve_batch
from annotation.quality.gold.places import fitted, reply_choices
from annotation.quality.workers.status import exclude_worker
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.questions import QuestionType
from annotation.schemes.engine.values import Place, Unfit
from annotation.schemes.services import create_scheme
from tests.factories.adjudication import (
    case_of,
    decide,
    exported,
    faults_batch,
    motives_batch,
    on_reply,
    post,
    rate,
)
from tests.factories.datasets import make_dataset
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch

CHOICES = {"choices": [{"key": key, "name": key} for key in "xy"]}
# By type: the rest of the question, and two answers.
TYPES = {
    "choice": (CHOICES, "x", "y"),
    "multi": (CHOICES, ["x"], ["x", "y"]),
    "boolean": ({}, False, True),
    "scale": ({}, 1, 4),
    "scores": ({"questions": [{"key": "part", "type": "scale", "title": "Part", "min": 0, "max": 3}]}, 1, 2),
    "number": ({"min": 0, "max": 99}, 0, 40),
    "date": ({}, "2024-01-31", "2023-05-01"),
    "text": ({}, "Curt.", "Rude."),
    "spans": ({}, [{"start": 0, "end": 2}], [{"start": 1, "end": 3}]),
    "turn": ({}, 0, 1),
    "persona_line": ({}, 0, 1),
    "alternative": ({}, 0, "tie"),
    "group": ({"questions": [{"key": "at", "type": "turn", "title": "At"}]}, [{"at": 0}], [{"at": 1}]),
    "derived": ({"source": "choice", "mapping": {"x": "ex", "y": "why"}}, "ex", "why"),
}


def answers(which):
    return {"part" if kind == "scores" else kind: row[which] for kind, row in TYPES.items()}


@pytest.mark.parametrize("second", [1, 2], ids=["agreed", "split"])
def test_every_type_of_question_is_resolved_or_queued_and_then_exported(project, lead, second):
    assert set(TYPES) == set(get_args(QuestionType))
    questions = [{"key": kind, "type": kind, "title": kind, **row[0]} for kind, row in TYPES.items()]
    create_scheme(project, Scheme(key="all", title="All", questions=questions), actor=None)
    reply = {"role": "assistant", "text": "Hello.", "alternatives": [{"text": "Hi.", "meta": {}}]}
    dataset = make_dataset(project, 1, [{"role": "user", "text": "Hey."}, reply])
    persona = {"speaker": "assistant", "kind": "persona", "explicit": True, "lines": ["I row.", "I sing."]}
    dataset.conversations.update(personas=[persona])
    batch = create_batch(dataset=dataset, name="All", scheme="all", raters=2, actor=None)
    open_batch(batch, actor=None)
    for which in (1, second):
        rate(enrol(fresh(batch)), on_reply(**answers(which)))
    refresh_queue(batch := fresh(batch))
    queued = set(batch.disputes.values_list("question", flat=True))
    assert queued == (set(ALWAYS_REVIEWED) if second == 1 else set(answers(1)) - {"derived"})
    for dispute in batch.disputes.all():
        settle(
            dispute, reviewer=lead, version=DisputeCase(dispute).version, value=answers(1)[dispute.question]
        )
    assert exported(batch) == answers(1)
    summary = json.loads(resolve_batch(batch).summary)
    assert {key: figures["resolved"] for key, figures in summary.items()} == dict.fromkeys(answers(1), 1)
    assert exported(batch) == answers(1)


def test_an_edited_prompt_is_offered_neither_as_a_decision_nor_as_gold():
    others = [{"text": "Edited.", "meta": {"role": "user"}}, {"text": "Hi.", "meta": {}}]
    place = Place([{"role": "assistant", "text": "Hello.", "alternatives": others}], 0, [])
    assert reply_choices(place) == [0, 2, "tie"]
    with pytest.raises(Unfit, match="a reply that workers are shown"):
        fitted(Question(key="best", type="alternative", title="Best"), 1, place)


def test_a_lone_list_is_in_dispute_and_no_evidence_is_not_ambiguous(project, lead, page_as):
    bad = {"bad": True, "how": 2}
    more = {"proof": [{"start": 0, "end": 6}], "fixes": [{"at": 0}], "why": "Curt."}
    batch, client = faults_batch(project, bad, bad | more), page_as(lead)
    assert dict(batch.disputes.values_list("question", "disagreement")) == {"proof": 1, "fixes": 1, "why": 0}
    assert ">0.00<" not in client.get(reverse("adjudication:queue", args=[batch.pk])).text
    for outcome, counts in [({"value": []}, (1, 1, 0)), ({"ambiguous": True}, (0, 0, 1))]:
        decide(batch, lead, "proof", **outcome)
        figures = json.loads(resolve_batch(batch).summary)["proof"]
        assert (figures["resolved"], figures["adjudicated"], figures["ambiguous"]) == counts


def test_a_conversation_shows_its_final_labels(project, lead, page_as):
    batch = motives_batch(project, ("convo", "assist"))
    decide(batch, lead, value="coach")
    page = page_as(lead).get(batch.dataset.conversations.get().get_absolute_url()).text
    leaves = case_of(batch).scheme.leaves
    assert f"Final: {leaves['motive'].describe('coach')}<" in page
    assert f"Final: {leaves['naturalness'].describe('nat')}<" in page
    assert "Adjudicated · Batch" in page


def test_the_pages_tell_what_an_exclusion_and_its_undoing_did(project, lead, page_as):
    batch, client = make_batch(project, conversations=1, raters=3), page_as(lead)
    workers = [enrol(batch) for _ in range(4)]
    for worker, motive in zip(workers, ("convo", "assist", "coach"), strict=False):
        rate(worker, crd_answers(motive=motive))
    undo = reverse("workers:readmit", args=[workers[0].pk])
    exclude_worker(fresh(workers[0]), actor=lead)
    page = client.get(reverse("adjudication:queue", args=[batch.pk])).text
    assert "1 item waits for another worker" in page
    assert "Nothing is in dispute" not in page
    assert "can work again. Their answers count." in client.post(undo, follow=True).text
    exclude_worker(fresh(workers[0]), actor=lead)
    rate(workers[3], crd_answers())
    assert "all their answers are surplus and do not count" in client.post(undo, follow=True).text


def test_a_gold_is_replaced_only_when_asked_and_says_whom_it_marks(project, lead, page_as):
    batch, client = motives_batch(project, ("convo", "coach")), page_as(lead)
    decide(batch, lead, value="coach")
    post(client, case_of(batch), "gold", explanation="It sets a manner.")
    decide(batch, lead, value="convo")
    page = client.get(case_of(batch).dispute.get_absolute_url()).text
    assert "Nobody has been marked against it. Ratings from before it was made are not marked." in page
    assert "It sets a manner.</textarea>" in page
    assert post(client, case_of(batch), "gold").status_code == 422
    assert list(batch.golds.values_list("accepted", "explanation")) == [(["coach"], "It sets a manner.")]
    post(client, case_of(batch), "gold", replace="on", explanation="Small talk.")
    assert list(batch.golds.values_list("accepted", "explanation")) == [(["convo"], "Small talk.")]
