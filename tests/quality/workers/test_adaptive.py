import pytest

from annotation.labelling.batches.adaptive_raters import is_unsure
from annotation.labelling.batches.lifecycle import update_batch
from annotation.labelling.batches.progress import progress_of, ratings_of
from annotation.quality.workers.figures import stored_figures
from annotation.quality.workers.rules import after_submit
from annotation.quality.workers.status import exclude_worker, readmit_worker
from annotation.schemes.engine import Question
from common.refusal import Refusal
from tests.factories.datasets import make_dataset
from tests.factories.labelling import enrol, fresh, make_batch
from tests.factories.workers import label


def rate(batch, *motives):
    workers = [enrol(batch) for _ in motives]
    for worker, motive in zip(workers, motives, strict=True):
        label(worker, motive)
    return workers


def counts(batch):
    progress = progress_of(batch)
    assert progress.wanted == batch.slots.count() == ratings_of([batch])[0][1].wanted
    return progress.filled, progress.wanted


@pytest.mark.parametrize(
    ("motives", "wanted"),
    [
        ("joke", 2),
        ("joke joke", 2),
        ("joke convo", 3),
        ("joke convo joke", 3),
        ("joke convo reset", 4),
        ("joke convo reset coach", 4),
    ],
)
def test_a_rater_is_added_only_while_there_is_no_majority(project, motives, wanted):
    batch = make_batch(project, conversations=1, max_raters=4)
    rate(batch, *motives.split())
    assert counts(batch) == (len(motives.split()), wanted)


@pytest.mark.parametrize(("disputed", "expected"), [(1, False), (20, False), (21, True)])
def test_a_long_conversation_may_have_a_few_turns_in_dispute(disputed, expected):
    answers = [(turn, "q", value) for turn in range(100) for value in (True, turn >= disputed)]
    assert is_unsure({"q": Question(key="q", type="boolean", title="Q")}, answers) is expected


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("scale", [3, 4], False),
        ("scale", [2, 4], True),
        ("number", [100, 105], False),
        ("number", [100, 150], True),
        ("multi", [["a"], ["a", "b"]], True),
        ("multi", [["a"], ["a", "b"], ["c"]], False),
    ],
)
def test_each_type_has_its_own_idea_of_a_majority(kind, values, expected):
    question = Question.model_construct(key="q", type=kind, title="Q")
    assert is_unsure({"q": question}, [(0, "q", value) for value in values]) is expected


def test_an_exclusion_withdraws_the_slot_that_their_dissent_added(project):
    batch = make_batch(project, conversations=1, max_raters=5)
    _first, second = rate(batch, "joke", "convo")
    exclude_worker(fresh(second), actor=None)
    assert counts(batch) == (1, 2)
    readmit_worker(fresh(second), actor=None)
    assert counts(batch) == (2, 3)
    exclude_worker(fresh(second), actor=None)
    rate(batch, "joke")
    assert counts(batch) == (2, 2)


def test_settings_apply_to_work_that_is_already_done(project):
    batch = make_batch(project, conversations=2, raters=2)
    rate(batch, "joke", "convo")
    update_batch(batch, actor=None, max_raters=4)
    assert counts(batch) == (2, 5)
    with pytest.raises(Refusal, match="already added"):
        update_batch(batch, actor=None, max_raters=None)
    update_batch(batch, actor=None, max_raters=2)
    assert counts(batch) == (2, 4)
    update_batch(batch, actor=None, max_raters=4)
    update_batch(batch, actor=None, raters=3)
    assert counts(batch) == (2, 6)


def test_rest_starts_with_two_and_refuses_a_limit_that_adds_nobody(project, lead, api_as):
    asked = {"dataset": make_dataset(project).pk, "name": "B", "scheme": "crd", "max_raters": 3}
    made = api_as(lead).post("/api/v1/batches/", asked, format="json").json()
    assert (made["raters"], made["max_raters"], made["progress"]["wanted"]) == (2, 3, 6)
    refused = api_as(lead).post("/api/v1/batches/", asked | {"raters": 3}, format="json")
    assert refused.status_code == 422
    assert "max_raters" in refused.text


def test_the_page_says_that_agreement_leaves_added_ratings_out(project, lead, page_as):
    assert (
        "leaves the added ratings out"
        in page_as(lead).get(make_batch(project, max_raters=4).get_absolute_url()).text
    )


def test_a_plain_batch_pays_nothing(project, django_assert_num_queries):
    assignment = label(enrol(make_batch(project)))
    with django_assert_num_queries(0):
        after_submit(assignment)


def test_a_rating_added_on_disagreement_is_in_nobodys_agreement(project, lead):
    batch = make_batch(project, conversations=1, max_raters=3)
    workers = rate(batch, "joke", "convo", "joke")

    def shares():
        figures = stored_figures(batch)[0]
        found = (figures[each.annotator.pseudonym].agreement_by_question.get("motive") for each in workers)
        return [share and share.value for share in found]

    assert shares() == [0, 0, None]
    exclude_worker(workers[1], reason="Careless", actor=lead)
    assert shares() == [1, 0, 1]
