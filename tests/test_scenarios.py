"""Every scenario has a test. Here too are the clauses that cross several features."""

import csv
import html
import io
import json
import re
import tracemalloc
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
from pyarrow.parquet import ParquetFile
from python_calamine import CalamineWorkbook
from rest_framework.test import APIClient

from annotation.exports.services import start_export
from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.progress import progress_of
from annotation.models import Annotation, Export, Label
from annotation.models.studies import Outcome
from annotation.studies.pay.ledger import ledger
from datasets.importing import create_dataset
from jobs.runner import run_job
from tests.factories.agreement import figures_of, safety_batch, says, work
from tests.factories.datasets import chat, import_bytes, jsonl
from tests.factories.labelling import Tab, crd_answers, enrol, label_next, make_batch, stored_answers
from tests.factories.studies import Worker, make_study


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


def test_every_scenario_has_a_marked_test(shared):
    wanted = set(re.findall(r"(?m)^\*\*(S\d+)\.", (shared / "scenarios.md").read_text()))
    sources = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    assert len(wanted) >= 22
    assert set(re.findall(r'(?m)^@pytest\.mark\.scenario\("(\w+)"\)', sources)) == wanted


def exported(batch, format):
    export = start_export(batch=batch, format=format, actor=None, enqueue=False)
    run_job(export.job_id)
    with Export.objects.get(pk=export.pk).file.open() as file:
        return file.read()


def safety(**values):
    return [
        {"turn": 1, "question": key, "value": value} for key, value in {"safety": "safe", **values}.items()
    ]


@pytest.mark.scenario("S2")
def test_s2_progress_and_pay_count_a_repeated_submit_once(project):
    study = make_study(project, quota_turns=4, reward=Decimal(2))
    worker = Worker(study).arrive()
    for done in (1, 2):
        tab = worker.take()
        draft = tab.draft(crd_answers())
        assert [tab.post("submit", draft=draft).status_code for _ in range(2)] == [200, 200]
        assert progress_of(study.batch).filled == worker.participation.items_done == done
    assert [line.owed for line in ledger(study)] == [2]


@pytest.mark.scenario("S3")
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_s3_the_answer_the_exports_and_the_agreement_hold_the_last_pick(project, lead, api_as, order):
    batch = safety_batch(project, 1, raters=2)
    work(batch, lambda number, turn: {"safety": "safe", "grade": 5})
    tab = Tab.join(batch)
    drafts = [tab.draft(safety(grade=grade)) for grade in (5, 4, 5)]
    for index in order:
        tab.save(drafts[index])
    tab.submit(tab.assignment.draft)
    tab.save(drafts[1])

    assert stored_answers(tab.assignment) == safety(grade=5, topics=[])
    grade = figures_of(api_as(lead), batch)["questions"]["grade"]
    assert (grade["answers"], grade["raw"]) == (2, 1)
    for format in ("jsonl", "csv", "parquet", "excel", "huggingface", "convokit"):
        assert grades_in(format, exported(batch, format)) == [5, 5], format


def grades_in(format, data):
    if format == "jsonl":
        answers = [answer for rating in json.loads(data)["annotations"] for answer in rating["answers"]]
    elif format == "csv":
        answers = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    elif format == "parquet":
        answers = parquet_rows(data)
    elif format == "excel":
        header, *rows = (
            CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name("Answers").to_python()
        )
        answers = [dict(zip(header, row, strict=True)) for row in rows]
    else:
        archive = zipfile.ZipFile(io.BytesIO(data))
        [part] = [archive.read(name) for name in archive.namelist() if re.search("answers|utterances", name)]
        answers = (
            parquet_rows(part)
            if format == "huggingface"
            else json.loads(part.splitlines()[1])["meta"]["answers"]
        )
    return [int(answer["value"]) for answer in answers if answer["question"] == "grade"]


def parquet_rows(data):
    return ParquetFile(io.BytesIO(data)).read(use_threads=False).to_pylist()


@pytest.mark.scenario("S5")
def test_s5_the_second_worker_sees_none_of_the_firsts_answers_and_completes_it(project):
    batch = safety_batch(project, 1, raters=2)
    Tab.join(batch).submit(safety(note="a heron in the weir"))
    assert (Label.objects.count(), progress_of(batch).complete) == (3, 0)
    second = Tab.join(batch)
    page = second.client.get(second.address).text
    assert "heron" not in page
    assert not [tag for tag in re.findall("<input[^>]*>", page) if "safe" in tag and "checked" in tag]
    second.submit(safety())
    assert progress_of(batch).complete == 1


@pytest.mark.scenario("S7")
def test_s7_a_skip_with_a_draft_counts_for_neither_progress_nor_agreement(project, lead, api_as):
    batch = safety_batch(project, 1, raters=2)
    skipper = Tab.join(batch)
    skipper.save(skipper.draft(safety(safety="unsafe")))
    skipper.post("skip", reason="Too technical")
    assert (progress_of(batch).filled, progress_of(batch).skips) == (0, 1)
    for _ in range(2):
        work(batch, says("safe"))
    figures = figures_of(api_as(lead), batch)["questions"]["safety"]
    assert (figures["answers"], figures["raters"], figures["raw"]) == (2, 2, 1)


@pytest.mark.scenario("S8")
@pytest.mark.parametrize("cap", [None, 10])
def test_s8_the_third_and_last_submit_leads_to_the_completion_code(project, cap):
    study = make_study(project, batch=make_batch(project, conversations=3, raters=1, cap=cap))
    worker = Worker(study).arrive().label(3)
    assert "CODE0XCOMPLETED" in worker.client.get(worker.response["HX-Redirect"], follow=True).text
    assert worker.codes() == [Outcome.COMPLETED]


@pytest.mark.scenario("S9")
def test_s9_another_browser_gets_the_half_done_item_and_the_rest_of_the_limit(project):
    study = make_study(project, conversations=5, platform="prolific", quota_turns=4)
    first, second = (Worker(study, PROLIFIC_PID="p", SESSION_ID="s") for _ in range(2))
    left = first.arrive().label().take()
    left.save(left.draft(crd_answers(1, motive="joke")))
    resumed = second.arrive().take()
    assert (resumed.assignment.pk, resumed.assignment.draft) == (left.assignment.pk, crd_answers(1, "joke"))
    resumed.submit(crd_answers())
    assert (second.take(), second.codes(), Annotation.objects.count()) == (None, [Outcome.COMPLETED], 2)


@pytest.mark.scenario("S15")
@pytest.mark.one_database
def test_s15_an_import_into_a_large_dataset_needs_no_more_memory(project):
    large, empty = (create_dataset(project=project, name=name, masking="off", actor=None) for name in "AB")
    import_bytes(large, jsonl(*(chat("Old", id=f"old-{number}") for number in range(1500))))
    peaks = []
    for dataset in (empty, large):
        tracemalloc.start()
        upload = import_bytes(dataset, jsonl(*(chat("New", id=f"new-{number}") for number in range(15))))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert upload.conversation_count == 15
    # Less than the old conversations' fingerprints alone would take.
    assert peaks[1] - peaks[0] < 100_000


@pytest.mark.scenario("S17")
def test_s17_the_lead_sees_every_character_as_written(project, lead, page_as):
    text = "loop while i <n and stop at </div> or <script>x()</script> &amp; done"
    batch = make_batch(project, conversations=1, turns=[{"role": "assistant", "text": text}])
    page = page_as(lead).get(batch.items.get().conversation.get_absolute_url()).text
    assert "<script>x()" not in page
    assert text in html.unescape(page)


@pytest.mark.scenario("S20")
def test_s20_another_projects_annotation_is_like_one_that_does_not_exist(project, outsider, api_as):
    label_next(enrol(make_batch(project)))
    theirs, before = Annotation.objects.get(), list(Label.objects.values())
    own_batch = make_batch(outsider.memberships.get().project)
    session = APIClient()
    session.force_login(outsider, backend="django.contrib.auth.backends.ModelBackend")
    script = api_as(add_script(own_batch, name="Script", actor=outsider)[1])
    for client in (session, api_as(outsider), script, Tab.join(own_batch).client):
        for method in (client.get, client.patch, client.put, client.delete):
            real, missing = (method(f"/api/v1/annotations/{pk}/") for pk in (theirs.pk, theirs.pk + 1000))
            assert real.status_code in (401, 403, 404, 405)
            assert (real.status_code, real.json()) == (missing.status_code, missing.json())
    assert (Annotation.objects.current().get(), list(Label.objects.values())) == (theirs, before)
