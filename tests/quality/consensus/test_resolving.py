import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotation.models import Annotation, Resolution, Unresolved
from annotation.quality.consensus import resolutions, storage
from annotation.quality.consensus.resolutions import resolve_batch, set_method
from annotation.quality.consensus.selectors import standing, still_open
from annotation.quality.consensus.votes import Count
from annotation.schemes.engine import Scheme
from datasets.models import WITHHELD
from jobs.models import Job
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate, bare_batch

KINDS = [
    f"D_{kind}" for kind in ("intent", "depth", "accuracy", "transparency", "refuse", "ethics", "format")
]
CONTENT = {"dissatisfied": False}


def upset(kind="D_depth", overall=5, **more):
    return {"dissatisfied": True, **dict.fromkeys(KINDS, 0), kind: 6, "overall": overall, **more}


def rated(project, *conversations):
    """Each argument is one conversation's ratings of its reply."""
    dataset = make_dataset(project, len(conversations))
    batch = bare_batch(dataset, scheme="dissatisfaction")
    for conversation, ratings in zip(dataset.conversations.order_by("pk"), conversations, strict=True):
        for number, answers in enumerate(ratings):
            annotate(conversation, f"a-{number}", [(1, *answer) for answer in answers.items()], batch=batch)
    set_method(batch, "majority", actor=None)
    return batch


def state(batch):
    resolve_batch(batch)
    resolved = {row.question: json.loads(row.value) for row in standing(batch.resolutions.all())}
    return resolved, {row.question: row.reason for row in still_open(batch.unresolved.all())}


def adjudicate(batch, question, value):
    return batch.resolutions.create(
        conversation=batch.dataset.conversations.order_by("pk")[0],
        scheme="dissatisfaction",
        turn=1,
        question=question,
        value=json.dumps(value),
        method="ambiguous" if value is None else "adjudicated",
    )


def test_a_conditional_question_is_resolved_among_those_who_were_asked(project):
    batch = rated(project, [upset(overall=2, reason="Thin."), upset(overall=9), upset(overall=4), CONTENT])
    assert state(batch) == (upset(overall=4), {"reason": "manual"})
    row = batch.resolutions.get(question="dissatisfied")
    assert (row.method, row.confidence) == ("majority", 0.75)
    votes = [{"value": True, "count": 3}, {"value": False, "count": 1}]
    assert json.loads(row.extra) == {"raters": 4, "votes": votes}
    assert "Thin" not in str(list(Unresolved.objects.values()))


def test_nothing_is_resolved_under_a_parent_that_rules_it_out(project):
    assert state(rated(project, [upset(), CONTENT, CONTENT])) == (CONTENT, {})


def test_a_tie_holds_back_its_children_until_it_is_adjudicated(project):
    batch = rated(project, [upset(), CONTENT])
    assert state(batch) == ({}, {"dissatisfied": "tie", **dict.fromkeys([*KINDS, "overall"], "parent")})
    adjudicate(batch, "dissatisfied", True)
    assert state(batch) == (upset(), {})
    row = batch.resolutions.get(question="overall")
    assert (row.method, row.confidence) == ("single", None)


def test_an_adjudication_outranks_the_votes_and_is_never_touched(project):
    batch = rated(project, [upset(), upset(), CONTENT])
    kept = [adjudicate(batch, "overall", 9).pk]
    assert state(batch) == (upset(overall=9), {})
    kept.append(adjudicate(batch, "dissatisfied", False).pk)
    assert state(batch) == (CONTENT, {})
    assert Resolution.objects.filter(pk__in=kept).count() == 2


def test_a_question_that_adjudication_opens_up_waits_for_an_answer(project):
    batch = rated(project, [CONTENT, CONTENT])
    adjudicate(batch, "dissatisfied", True)
    assert state(batch) == ({"dissatisfied": True}, dict.fromkeys([*KINDS, "overall"], "unanswered"))


def test_medians_that_are_all_zero_go_to_adjudication(project):
    batch = rated(project, [upset(kind) for kind in KINDS[:3]])
    assert state(batch) == ({"dissatisfied": True, "overall": 5}, dict.fromkeys(KINDS, "misfit"))
    adjudicate(batch, "D_depth", 6)
    assert state(batch) == (upset(), {})


def test_options_are_resolved_one_by_one_and_a_derived_answer_follows_its_source(project, monkeypatch):
    choices = [{"key": key, "name": key} for key in "abc"]
    questions = [
        {"key": "tags", "type": "multi", "choices": choices},
        {"key": "code", "type": "choice", "choices": choices},
        {"key": "theme", "type": "derived", "source": "code", "mapping": {"a": "x"}, "otherwise": "y"},
        {"key": "age", "type": "number", "about": "person"},
    ]
    scheme = Scheme(key="s", title="S", questions=[each | {"title": "T"} for each in questions])
    given = {"tags": [["a", "b"], ["a", "c"], ["b"], ["a"], ["b"], ["c"]], "code": "aabccb", "age": [1] * 6}
    monkeypatch.setattr("annotation.quality.consensus.votes.scheme_of", lambda row: scheme)
    answers = [dict(zip(given, values, strict=True)) for values in zip(*given.values(), strict=True)]
    count = Count(rated(project, answers[:3], answers[3:]), "majority", [])
    found = count.outcomes(sorted(count.conversations))
    assert {key: [each.reason or each.value for each in found[key].values()] for key in found} == {
        "tags": [["a", "b"], "misfit"],
        "code": ["a", "c"],
        "theme": ["x", "y"],
    }


def test_it_follows_the_answers_and_otherwise_does_nothing(project, django_assert_num_queries):
    batch = rated(project, [upset(), CONTENT, CONTENT])
    resolve_batch(batch)
    with django_assert_num_queries(2):
        resolve_batch(batch)
    batch.resolutions.all().delete()
    assert state(batch) == (CONTENT, {})
    Annotation.objects.exclude(annotator="a-0").update(is_excluded=True)
    assert state(batch) == (upset(), {})


def test_a_slow_run_does_not_overwrite_a_newer_one(project):
    batch = rated(project, [upset(), CONTENT, CONTENT])

    def overtake(share):
        if share == 0.9:
            Annotation.objects.exclude(annotator="a-0").update(is_excluded=True)
            resolve_batch(batch)

    resolve_batch(batch, on_progress=overtake)
    assert batch.resolutions.get(question="dissatisfied").value == "true"


@pytest.mark.django_db(transaction=True)
def test_runs_at_the_same_time_leave_one_row_each(project):
    batch = rated(project, *[[CONTENT, CONTENT]] * 5)

    def run(_number):
        try:
            resolve_batch(batch)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    assert batch.resolutions.count() == 5


def test_rest_gives_the_summary_and_the_resolutions(project, lead, reviewer, api_as):
    batch = rated(project, [upset(), CONTENT], [upset(), CONTENT], [upset(), CONTENT, CONTENT])
    adjudicate(batch, "dissatisfied", False)
    api, address = api_as(reviewer), f"/api/v1/batches/{batch.pk}/"
    summary = api.get(f"{address}consensus/").json()
    figures = summary["questions"]["dissatisfied"]
    assert (summary["is_fresh"], figures["open"]["tie"]) == (True, 1)
    assert [figures[key] for key in ("units", "resolved", "adjudicated", "low_confidence")] == [3, 2, 1, 1]
    assert figures["labels"][1] == {"value": False, "count": 2, "share": 1}
    first = api.get(f"{address}resolutions/?limit=1").json()
    rows = first["results"] + api.get(first["next"]).json()["results"]
    assert [(row["method"], row["raters"]) for row in rows] == [("adjudicated", 2), ("majority", 3)]
    assert api.get(f"{address}resolutions/?question=%00").status_code in (400, 422)

    assert api.patch(f"{address}consensus/", {"method": "dawid-skene"}).status_code == 404
    assert api_as(lead).patch(f"{address}consensus/", {"method": "median"}).status_code in (400, 422)
    assert api_as(lead).patch(f"{address}consensus/", {"method": "dawid-skene"}).json()["is_fresh"]
    assert batch.resolutions.filter(method="dawid-skene").exists()


def test_the_page_lists_turns_with_their_votes(project, lead, page_as):
    batch = rated(project, [upset(), CONTENT], [upset(), CONTENT], [upset(), CONTENT, CONTENT], [CONTENT])
    adjudicate(batch, "dissatisfied", None)
    page, address = page_as(lead), f"/batches/{batch.pk}/consensus/"
    shown = {show: page.get(address, {"show": show}) for show in ("all", "open", "low", "adjudicated")}
    assert [len(response.context["rows"]) for response in shown.values()] == [4, 1, 1, 1]
    for words in ("Resolved on 2 of 4 rated turns", "Share of 2 resolved", "No: 2 of 3", "One rater"):
        assert words in shown["all"].text
    assert "Yes: 1 of 2" in shown["adjudicated"].text
    assert page.get(address, {"question": "\0", "page": "x"}).status_code == 200
    assert "Dawid-Skene weighs" in page.post(f"{address}method/", {"method": "dawid-skene"}, follow=True).text


def test_a_conversation_that_waits_for_review_is_not_listed(project, lead, page_as, api_as):
    batch = rated(project, [CONTENT])
    batch.dataset.conversations.update(review=next(iter(WITHHELD)))
    assert page_as(lead).get(f"/batches/{batch.pk}/consensus/").context["rows"] == []
    assert api_as(lead).get(f"/api/v1/batches/{batch.pk}/resolutions/").json()["results"] == []


def test_a_large_batch_is_resolved_by_one_job(project, reviewer, page_as, run_jobs, monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    batch = rated(project, [CONTENT, CONTENT])
    page, address = page_as(reviewer), f"/batches/{batch.pk}/consensus/"
    assert all("in the background" in page.get(address).text for _ in range(2))
    assert (Job.objects.filter(kind="consensus").count(), batch.resolutions.count()) == (1, 0)
    run_jobs()
    assert "Up to date" in page.get(address).text
    Annotation.objects.filter(annotator="a-0").update(is_current=False)
    assert "Update the figures" in page.get(address).text
    page.post(f"{address}refresh/")
    run_jobs()
    assert batch.resolutions.get().method == "single"


def test_steps_add_up_and_only_what_changed_is_rewritten(project, monkeypatch):
    monkeypatch.setattr(storage, "CONVERSATIONS_A_STEP", 2)
    batch = rated(project, *[[CONTENT, CONTENT]] * 5)
    assert json.loads(resolve_batch(batch).summary)["dissatisfied"]["resolved"] == 5
    *kept, last = batch.resolutions.order_by("conversation")
    Annotation.objects.filter(conversation=last.conversation_id).update(is_excluded=True)
    assert json.loads(resolve_batch(batch).summary)["dissatisfied"]["resolved"] == 4
    assert list(batch.resolutions.order_by("conversation")) == kept


@pytest.mark.parametrize("ending", ["closed", "full"])
def test_a_large_batch_is_resolved_unasked_when_it_ends(project, run_jobs, monkeypatch, ending):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    batch, jobs = rated(project, [CONTENT, CONTENT]), Job.objects.filter(kind="consensus")
    project.batches.update(state="open")
    item = batch.items.get()
    batch.slots.create(item=item, position=item.position)
    resolutions.resolve_finished_batches()
    assert not jobs.exists()
    if ending == "closed":
        project.batches.update(state="closed")
    else:
        batch.slots.all().delete()
    resolutions.resolve_finished_batches()
    run_jobs()
    assert batch.resolutions.get().method == "majority"
    resolutions.resolve_finished_batches()
    assert jobs.count() == 1
