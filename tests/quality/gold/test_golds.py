import json

import pytest

from annotation.labelling.assignments import leases
from annotation.models import Annotation, Gold, Label
from annotation.quality.gold.from_labels import make_golds_from_labels
from annotation.quality.gold.scores import gold_results
from annotation.quality.gold.services import change_gold, retire_gold
from annotation.workflows import submit
from annotation.workflows.batch_deletion import delete_batch
from common.refusal import Refusal
from datasets.models import Conversation, Review
from tests.factories.gold import add_gold, gold_batch, own_scheme_batch, spare_conversation
from tests.factories.labelling import crd_answers, enrol, fresh, label_next, make_batch
from tests.factories.privacy import Desk


def span(start, end):
    return [{"start": start, "end": end}]


def import_labels(conversation, answers, source="imported"):
    annotation = Annotation.objects.create(conversation=conversation, scheme="crd", source=source)
    for answer in answers:
        Label.objects.create(annotation=annotation, **answer | {"value": json.dumps(answer["value"])})


@pytest.mark.parametrize(
    ("question", "accepted", "tolerance", "right", "wrong"),
    [
        ("quality", [4], 1, 3, 2),
        ("count", [10, 20], 0, 20, 15),
        ("colours", [["blue", "red"]], 0, ["red", "blue"], ["red"]),
        ("evidence", [span(0, 10)], 0.6, span(0, 6), span(0, 5)),
        ("cause", [0], 0, 0, None),
    ],
)
def test_each_kind_of_answer_is_marked(project, question, accepted, tolerance, right, wrong):
    batch = own_scheme_batch(project, conversations=1)
    add_gold(batch, batch.items.get().conversation, 1, question, accepted, tolerance=tolerance)
    for value in (right, wrong):
        submit.submit(leases.claim(enrol(batch)), [{"turn": 1, "question": question, "value": value}])
    marks = [(result.answer, result.is_right) for [result] in gold_results(batch).values()]
    assert marks == [(right, True), (wrong, False)]


def test_a_gold_that_does_not_fit_is_refused(project):
    batch = own_scheme_batch(project, conversations=1)
    good = {"conversation": batch.items.get().conversation, "turn": 1, "question": "quality", "accepted": [3]}
    for changes, words in [
        ({"turn": 2}, "no such turn"),
        ({"turn": 0}, "not asked"),
        ({"turn": None}, "not asked"),
        ({"question": "nothing"}, "no such question"),
        ({"question": "note"}, "cannot be gold"),
        ({"accepted": []}, "at least one"),
        ({"accepted": [6]}, "from 1 to 5"),
        ({"tolerance": 4}, "every answer"),
        ({"tolerance": float("nan")}, "0 or more"),
        ({"question": "cause", "accepted": [0], "tolerance": 1}, "Only scales"),
        ({"question": "evidence", "accepted": [span(0, 999)]}, "`end`"),
        ({"conversation": make_batch(project).items.first().conversation}, "not in the batch's dataset"),
    ]:
        with pytest.raises(Refusal, match=words):
            add_gold(batch, **good | changes)
    assert batch.items.count() == 1


def test_the_first_submission_is_judged_by_the_gold_as_it_now_stands(project):
    batch = gold_batch(project)
    gold, worker = batch.golds.get(), enrol(batch)
    label_next(worker)
    submit.submit(label_next(worker), crd_answers(motive="joke"))
    [result] = gold_results(batch, [worker])[worker.pk]
    assert (result.gold, result.item, result.answer, result.is_right) == (gold, gold.item, "convo", True)
    assert gold_results(batch, []) == {}
    change_gold(gold, accepted=["joke"], actor=None)
    assert not gold_results(batch)[worker.pk][0].is_right
    retire_gold(gold, actor=None)
    assert gold_results(batch) == {}


def test_ratings_from_before_a_gold_was_made_are_not_judged(project):
    batch = make_batch(project)
    done = label_next(enrol(batch))
    add_gold(batch, done.item.conversation)
    submit.submit(done, crd_answers(motive="joke"))
    assert gold_results(batch) == {}


def test_a_later_mask_moves_a_span_gold_and_reaches_its_explanation(project, lead, api_as):
    batch = own_scheme_batch(project, conversations=1)
    conversation = batch.items.get().conversation
    gold = add_gold(batch, conversation, 1, "evidence", [span(10, 14)], explanation="It follows Turn.")
    Desk(api_as(lead), conversation).do("mask_text", text="Turn")
    gold.refresh_from_db()
    [[moved]] = gold.accepted
    assert conversation.turns.get(index=1).text[moved["start"] : moved["end"]] == "chat"
    assert moved["start"] > 10
    assert "Turn" not in gold.explanation


def test_a_batch_with_gold_can_be_deleted(project):
    delete_batch(gold_batch(project), actor=None)
    assert not Gold.objects.exists()


def test_golds_in_bulk_are_seeded_and_leave_out_what_is_disputed_or_unfit(project):
    batch = make_batch(project, conversations=2)
    spares = [spare_conversation(batch) for _ in range(6)]
    for conversation in batch.dataset.conversations.all():
        import_labels(conversation, crd_answers())
        import_labels(conversation, [{"turn": 0, "question": "motive", "value": "joke"}])
        import_labels(conversation, [{"turn": 9, "question": "motive", "value": "joke"}])
        import_labels(conversation, [{"turn": 1, "question": "naturalness", "value": "?"}], source="model")

    def draw(seed):
        Gold.objects.all().delete()
        assert make_golds_from_labels(batch, conversations=3, seed=seed, actor=None).golds == 3
        return set(batch.golds.values_list("conversation", flat=True))

    assert draw(1) == draw(1) != draw(2) < {each.pk for each in spares}
    assert {(gold.question, *gold.accepted) for gold in batch.golds.all()} == {("naturalness", "nat")}
    assert make_golds_from_labels(batch, conversations=50, actor=None).conversations == 5
    with pytest.raises(Refusal, match="No conversation is left"):
        make_golds_from_labels(batch, conversations=1, actor=None)


def test_a_lead_sets_the_rate_makes_golds_and_sees_which_most_miss(project, lead, reviewer, page_as):
    batch, page = make_batch(project, conversations=8), page_as(lead)
    address = f"/batches/{batch.pk}/gold/"
    assert "no golds yet" in page.get(address).text
    assert page.post(f"{address}rate/", {"percent": 51}).status_code == 422
    assert page.post(f"{address}from-labels/", {"conversations": 1, "seed": 0}).status_code == 422
    import_labels(spare_conversation(batch), crd_answers(motive="joke"))
    page.post(f"{address}from-labels/", {"conversations": 1, "seed": 0, "question": "motive"})
    assert "too few golds" in page.post(f"{address}rate/", {"percent": 50}, follow=True).text
    for worker in [enrol(batch) for _ in range(3)]:
        label_next(worker), label_next(worker)
    gold, other = batch.golds.get(), page_as(reviewer)
    assert all(words in other.get(address).text for words in ("0 of 3", "Most miss it"))
    assert "The others gave" in other.get(gold.get_absolute_url()).text
    assert other.post(gold.get_absolute_url(), {"accepted": '"convo"'}).status_code == 404
    assert other.post(f"{address}rate/", {"percent": 5}).status_code == 404
    assert "3 of 3" in page.post(gold.get_absolute_url(), {"accepted": '"convo"'}, follow=True).text
    assert "Retired" in page.post(f"/golds/{gold.pk}/retire/", follow=True).text
    assert "3 of 3" in page.post(f"/golds/{gold.pk}/restore/", follow=True).text


def test_a_lead_adds_each_kind_of_gold_by_hand(project, lead, page_as):
    batch, page = own_scheme_batch(project), page_as(lead)
    choosing = f"/batches/{batch.pk}/gold/conversations/"
    [conversation] = page.get(choosing, {"q": "chat 1"}).context["page"]
    assert page.get(choosing, {"q": "\0"}).status_code == 200
    address = f"{choosing}{conversation.pk}/"
    assert "?turn=1&amp;question=quality" in page.get(address).text
    assert page.get(f"{address}?turn=0&question=quality").status_code == 404
    for turn, question, entry, accepted in [
        (1, "quality", {"accepted": ["4", "5"], "tolerance": 1}, [4, 5]),
        (1, "count", {"accepted": "7, 9", "tolerance": 0}, [7, 9]),
        (1, "colours", {"accepted_0": ['"red"', '"blue"']}, [["red", "blue"]]),
        (1, "evidence", {"accepted_0": "of chat", "tolerance": 0.5}, [span(7, 14)]),
        (1, "cause", {"accepted": "0"}, [0]),
        ("all", "overall", {"accepted": "false"}, [False]),
    ]:
        form = f"{address}?turn={turn}&question={question}"
        assert page.post(form, entry | {"accepted": "x", "accepted_0": "x"}).status_code == 422
        assert page.post(form, entry).status_code == 302
        gold = batch.golds.get(question=question)
        assert gold.accepted == accepted
        shown = page.get(gold.get_absolute_url()).context["form"]
        assert page.post(gold.get_absolute_url(), {f.name: f.value() for f in shown}).status_code == 302
        assert fresh(gold).accepted == accepted
    assert page.get(f"/batches/{batch.pk}/gold/").status_code == 200


def test_nothing_of_a_conversation_under_review_is_shown(project, lead, page_as, api_as):
    batch, page = make_batch(project), page_as(lead)
    gold = add_gold(batch, explanation="It says Turn 0 of")
    Conversation.objects.update(review=Review.FLAGGED)
    base = f"/batches/{batch.pk}/gold/"
    replies = [page.get(each) for each in (base, f"{base}conversations/", gold.get_absolute_url())]
    for reply in [*replies, api_as(lead).get(f"/api/v1/golds/{gold.pk}/")]:
        assert (reply.status_code, "Turn 0 of" in reply.text) == (200, False)
    assert page.get(f"{base}conversations/{gold.conversation_id}/").status_code == 404


def test_all_of_it_is_in_rest(project, lead, reviewer, api_as):
    batch, api, other = make_batch(project, conversations=10), api_as(lead), api_as(reviewer)
    base = f"/api/v1/batches/{batch.pk}/"
    body = {"conversation": spare_conversation(batch).pk, "turn": 0, "question": "motive"}
    assert api.post(f"{base}golds/", body | {"accepted": ["x"]}, format="json").status_code == 409
    assert other.post(f"{base}golds/", body | {"accepted": ["joke"]}, format="json").status_code == 404
    address = api.post(f"{base}golds/", body | {"accepted": ["joke"]}, format="json")["Location"]
    assert api.patch(f"{base}gold/", {"rate": 0.9}, format="json").status_code == 422
    supply = api.patch(f"{base}gold/", {"rate": 0.5}, format="json").json()
    assert supply == {
        "rate": 0.5,
        "golds": 1,
        "conversations": 1,
        "conversations_needed": 5,
        "is_too_few": True,
    }
    worker = enrol(batch)
    label_next(worker), label_next(worker)
    [listed] = other.get(f"{base}golds/").json()["results"]
    assert (listed["answered"], listed["right"]) == (1, 0)
    assert api.patch(address, {"accepted": ["joke", "convo"]}, format="json").json()["right"] == 1
    assert api.post(f"{address}retire/").json()["retired_at"]
    assert api.post(f"{address}restore/").json()["retired_at"] is None
    import_labels(spare_conversation(batch), crd_answers())
    made = api.post(f"{base}golds/from-labels/", {"conversations": 5}, format="json")
    assert made.json() == {"conversations": 1, "golds": 2}
