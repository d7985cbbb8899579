import csv
import io
import random

import pytest
from django.urls import reverse

from annotation.models import Annotation, Batch, Enrolment
from tests.factories.agreement import figures_of, import_labels, safety_batch, says, work

S, U = "safe", "unsafe"


@pytest.fixture
def batch(project):
    """Five safe and three unsafe answers, and one of four turns disputed: alpha is 1 - 7 / 15."""
    batch = safety_batch(project, 4, raters=2)
    work(batch, says(S, S, U, U))
    work(batch, says(S, S, U, S))
    return batch


def test_figures_worked_by_hand(api, batch):
    report = figures_of(api, batch)
    safety = report["questions"]["safety"]
    assert safety["alpha"] == pytest.approx(8 / 15)
    assert (safety["units"], safety["raw"]) == (4, 0.75)
    assert safety["fleiss_kappa"] == pytest.approx(7 / 15)
    assert safety["pairs"][0]["kappa"] == pytest.approx(0.5)
    assert safety["confusion"]["units"] == [[2, 1], [1, 1]]
    assert safety["ci"][0] <= safety["alpha"] <= safety["ci"][1]
    assert (report["is_stale"], report["job"]) == (False, None)


def test_krippendorffs_own_example_at_the_ordinal_level(api, project):
    batch = safety_batch(project, 1, turns=24, raters=4)
    for row in ("123321412...", "1233224125.3", ".3332342251.", "12332441251."):
        grades = {2 * unit + 1: {"grade": int(mark)} for unit, mark in enumerate(row) if mark != "."}
        work(batch, lambda number, turn, grades=grades: {"safety": S} | grades.get(turn, {}))
    grade = figures_of(api, batch)["questions"]["grade"]
    assert grade["alpha"] == pytest.approx(0.815, abs=0.0005)
    assert (grade["units"], grade["lone_units"], grade["ci"]) == (11, 1, None)
    assert "two conversations" in grade["reasons"]["ci"]


def test_random_labels_on_each_turn_are_near_zero(api, project, lead, page_as):
    batch, dice = safety_batch(project, 20, turns=40, raters=2), random.Random(1)
    for _ in range(2):
        work(batch, lambda number, turn: {"safety": dice.choice([S, U, "unsure"])})
    safety = figures_of(api, batch)["questions"]["safety"]
    assert (safety["units"], safety["conversations"]) == (400, 20)
    assert abs(safety["alpha"]) < 0.08
    assert safety["ci"][0] < 0 < safety["ci"][1]
    assert [part["units"] for part in safety["drift"]] == [200, 200]
    page = page_as(lead).get(reverse("agreement:question", args=[batch.pk, "safety"]))
    assert page.text.count("<circle") == 2


@pytest.mark.scenario("S21")
def test_s21_everyone_picks_the_same_label(api, project, lead, page_as):
    batch = safety_batch(project, 2, turns=10, raters=3)
    for _ in range(3):
        work(batch, says(S, S))
    safety = figures_of(api, batch)["questions"]["safety"]
    assert (safety["raw"], safety["units"]) == (1, 10)
    assert [safety[name] for name in ("alpha", "ci", "fleiss_kappa")] == [None] * 3
    assert "Every answer is the same" in safety["reasons"]["alpha"]
    assert "NaN" not in api.get(reverse("api:agreement_json", args=[batch.pk])).text
    for address in (f"/batches/{batch.pk}/agreement/", f"/batches/{batch.pk}/agreement/questions/safety/"):
        page = page_as(lead).get(address).text
        assert all(words in page for words in ("100%", "Not defined", "Every answer is the same"))


def test_a_hidden_question_is_missing_and_text_goes_to_adjudication(api, project):
    batch = safety_batch(project, 3, raters=2)
    work(batch, lambda number, turn: {"safety": U, "harm": number + 1, "note": "Odd"})
    work(batch, lambda number, turn: {"safety": U, "harm": number + 1} if number else {"safety": S})
    questions = figures_of(api, batch)["questions"]
    assert [questions["harm"][name] for name in ("alpha", "units", "lone_units")] == [1, 2, 1]
    assert questions["harm"]["pairs"][0]["quadratic_kappa"] == 1
    assert (questions["note"]["alpha"], questions["note"]["units"]) == (None, 0)
    assert "adjudication" in questions["note"]["reading"]


def test_a_reference_is_compared_and_never_mixed_in(api, batch, lead, page_as):
    before = figures_of(api, batch)["questions"]["safety"]
    import_labels(batch, "authors", [S, U, U, "Ask Mira Okafor"])
    after = figures_of(api, batch)["questions"]["safety"]
    assert after | {"references": []} == before
    (against,) = after["references"]
    assert (against["name"], against["units"], against["raw"]) == ("authors", 3, pytest.approx(2 / 3))
    assert against["confusion"] == {"labels": [S, U], "answers": [[2, 0], [2, 2]]}
    client, address = page_as(lead), reverse("agreement:question", args=[batch.pk, "safety"])
    assert "Kappa against the reference" not in client.get(address).text
    assert "Kappa against the reference" in client.get(address, {"reference": against["id"]}).text
    assert "67%" in client.get(f"/batches/{batch.pk}/agreement/", {"reference": against["id"]}).text
    cell = client.get(f"{address}turns/", {"row": '"unsafe"', "column": '"safe"', "reference": against["id"]})
    assert [case["conversation"].name for case in cell.context["cases"]] == ["c1"]


def test_several_imported_annotators_can_be_pooled_and_a_tie_gives_no_label(api, batch):
    import_labels(batch, "one", [S, S, U, U])
    import_labels(batch, "two", [S, S, U, S])
    references = figures_of(api, batch)["questions"]["safety"]["references"]
    assert [(each["units"], each["raw"]) for each in references] == [(4, 0.875), (4, 0.875), (3, 1)]


def test_a_files_model_judge_stands_alone_and_never_votes_with_people(api, batch):
    def figures():
        references = figures_of(api, batch)["questions"]["safety"]["references"]
        return {each["name"]: (each["units"], each["raw"]) for each in references}

    import_labels(batch, "one", [S, S, U, U])
    import_labels(batch, "gpt-4", [U, U, S, S], source="model")
    assert figures() == {"one": (4, 0.875), "gpt-4": (4, 0.125)}
    import_labels(batch, "two", [S, S, U, S])
    assert figures()["All people's imported labels, by majority"] == (3, 1)


def test_another_batch_and_an_excluded_worker_are_left_out(api, project, batch, lead, page_as):
    other = safety_batch(project, 2, raters=3)
    Batch.objects.filter(pk=other.pk).update(max_raters=5)
    careless = [work(other, says(*labels)) for labels in ((S, U), (S, U), (U, S))][-1]
    assert figures_of(api, other)["questions"]["safety"]["alpha"] < 0
    Annotation.objects.filter(assignment__enrolment=careless).update(is_excluded=True)
    Enrolment.objects.filter(pk=careless.pk).update(standing="excluded")
    report = figures_of(api, other)
    assert (report["questions"]["safety"]["alpha"], report["excluded_workers"]) == (1, 1)
    page = page_as(lead).get(reverse("agreement:overview", args=[other.pk])).text
    assert "1 worker is excluded" in page
    assert "adaptive raters" in page


def test_downloads_from_the_page_and_by_rest(api, batch, lead, reader, page_as):
    client, address = page_as(lead), reverse("agreement:csv", args=[batch.pk])
    response = api.get(reverse("api:agreement_csv", args=[batch.pk]), HTTP_ACCEPT="text/csv")
    assert response.content == client.get(address).content
    rows = {row["question"]: row for row in csv.DictReader(io.StringIO(response.text))}
    assert float(rows["safety"]["alpha"]) == pytest.approx(8 / 15)
    assert rows["harm"]["alpha"] == ""
    saved = client.get(reverse("agreement:json", args=[batch.pk]))
    assert saved.json()["questions"] == figures_of(api, batch)["questions"]
    assert "attachment" in saved["Content-Disposition"]
    exports = reverse("exports:list", args=[batch.project_id])
    assert address in client.get(exports).text
    assert address not in page_as(reader).get(exports).text
