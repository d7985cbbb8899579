"""What the consensus leaves open reaches a reviewer, and what a reviewer returns reaches a script."""

import pytest

from annotation.labelling.batches.credentials import add_script
from annotation.models.quality import Unresolved
from annotation.quality.adjudication.examples import turn_into_gold
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.adjudication.returned_work import return_work
from annotation.quality.consensus.resolutions import resolve_batch
from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from common.refusal import Refusal
from tests.factories.adjudication import case_of, decide, motives_batch, on_reply, rate, states
from tests.factories.labelling import crd_answers, enrol, make_batch


def rated(project, questions, *ratings):
    scheme = Scheme.model_validate({"key": "own", "title": "Own", "questions": questions})
    create_scheme(project, scheme, actor=None)
    batch = make_batch(project, conversations=1, scheme="own", raters=len(ratings))
    for values in ratings:
        rate(enrol(batch), on_reply(**values))
    refresh_queue(batch)
    return batch


def left_open(batch):
    resolve_batch(batch)
    return dict(Unresolved.objects.filter(batch=batch).values_list("question", "reason"))


def test_scores_cannot_be_settled_to_all_zero_one_by_one(project, lead):
    parts = [{"key": key, "type": "scale", "title": key, "min": 0, "max": 3} for key in "abcd"]
    scores = {"key": "faults", "type": "scores", "title": "Faults", "questions": parts}
    batch = rated(project, [scores], *(dict.fromkeys("abcd", 0) | {key: 2} for key in "abc"))
    assert left_open(batch) == dict.fromkeys("abcd", "misfit")
    assert states(batch) == dict.fromkeys("abc", "open")
    for key in "ab":
        decide(batch, lead, key, value=0)
    with pytest.raises(Refusal, match="every score of “Faults” at 0"):
        decide(batch, lead, "c", value=0)
    decide(batch, lead, "c", value=2)
    assert (left_open(batch), states(batch)) == ({}, dict.fromkeys("abc", "settled"))


def test_an_empty_multiple_choice_and_an_unanswered_question_are_queued(project, lead):
    choices = [{"key": key, "name": key} for key in "xyz"]
    questions = [
        {"key": "kinds", "type": "multi", "title": "Kinds", "choices": choices},
        {"key": "tone", "type": "choice", "title": "Tone", "choices": choices},
        {"key": "meant", "type": "boolean", "title": "Meant", "when": {"question": "tone", "is": ["z"]}},
    ]
    batch = rated(project, questions, *({"kinds": [k], "tone": t} for k, t in zip("xyz", "xxy", strict=True)))
    decide(batch, lead, "tone", value="z")
    assert left_open(batch) == {"kinds": "misfit", "meant": "unanswered"}
    assert states(batch) == {"kinds": "open", "tone": "settled", "meant": "open"}


def test_a_script_reads_a_comment_and_answers_it(project, lead, api_as):
    batch = make_batch(project, conversations=1, raters=2)
    scripts = [api_as(add_script(batch, name=name, actor=lead)[1]) for name in ("One", "Two")]
    for script, motive in zip(scripts, ("convo", "assist"), strict=True):
        item = script.post(f"/api/v1/batches/{batch.pk}/claim/").json()
        own = f"/api/v1/assignments/{item['id']}/"
        script.post(f"{own}submit/", {"answers": crd_answers(motive=motive)})
    refresh_queue(batch)
    case = case_of(batch)
    letter = next(rater.letter for rater in case.raters if rater.value != "convo")
    return_work(case.dispute, reviewer=lead, version=case.version, rater=letter, comment="Look again.")
    returned, (other, script) = f"/api/v1/batches/{batch.pk}/returned/", scripts
    assert (other.get(returned).json()["results"], other.post(f"{own}reopen/").status_code) == ([], 404)
    assert script.get(returned).json()["results"] == [
        {"assignment": item["id"], "turn": 0, "question": "motive", "comment": "Look again."}
    ]
    assert script.post(f"{own}reopen/").json() == item
    script.post(f"{own}submit/", {"answers": crd_answers()})
    assert (script.get(returned).json()["results"], script.post(f"{own}reopen/").status_code) == ([], 409)


def test_a_scripts_answers_are_shown_as_a_scripts(project, lead, api_as, page_as):
    batch = make_batch(project, conversations=1, raters=2)
    rate(enrol(batch), crd_answers())
    script = api_as(add_script(batch, name="One", actor=lead)[1])
    item = script.post(f"/api/v1/batches/{batch.pk}/claim/").json()
    script.post(f"/api/v1/assignments/{item['id']}/submit/", {"answers": crd_answers()})
    person, program = api_as(lead).get("/api/v1/annotations/").json()["results"]
    assert (person["is_script"], program["is_script"], program["source"]) == (False, True, "worker")
    page = page_as(lead).get(batch.dataset.conversations.get().get_absolute_url()).text
    assert f"Worker: {person['annotator']}<" in page
    assert f"Script: {program['annotator']}<" in page


def test_a_changed_decision_warns_of_the_gold_that_it_left_behind(project, reviewer, page_as):
    batch, client = motives_batch(project, ("convo", "coach")), page_as(reviewer)
    decide(batch, reviewer, value="coach")
    turn_into_gold(case_of(batch), actor=reviewer)
    address = case_of(batch).dispute.get_absolute_url()
    assert "This answer is gold. Nobody has been marked" in client.get(address).text
    decide(batch, reviewer, value="convo")
    assert "does not list this decision" in client.get(address).text
    assert client.get(batch.golds.get().get_absolute_url()).status_code == 200
