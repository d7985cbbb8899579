import csv
import io
from itertools import pairwise
from math import ceil

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.exports.services import start_export
from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import BadSetting
from annotation.labelling.batches.progress import progress_of, ratings_of
from annotation.labelling.batches.samples import cut
from annotation.models import Assignment, Batch
from annotation.workflows import submit
from jobs.runner import run_job
from tests.factories.datasets import import_files, make_dataset
from tests.factories.exports import content, records
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch


def label_window(enrolment):
    assignment = leases.claim(fresh(enrolment))
    item = assignment.item
    submit.submit(assignment, crd_answers(item.conversation.turn_count)[item.start : item.end])
    return assignment


def export(**what):
    started = start_export(actor=None, enqueue=False, **{"format": "jsonl"} | what)
    run_job(started.job_id)
    return fresh(started)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["user", "assistant", "tool"]), min_size=1, max_size=90), st.integers(2, 30))
def test_the_fewest_windows_cover_every_turn_once_and_keep_to_the_limit(roles, most):
    windows = cut(roles, most)
    spoken = [role in ("user", "assistant") for role in roles]
    assert len(windows) == max(1, ceil(sum(spoken) / most))
    assert (windows[0][0], windows[-1][1]) == (0, None)
    assert all(before[1] == after[0] for before, after in pairwise(windows))
    assert all(any(spoken) <= sum(spoken[start:end]) <= most for start, end in windows)


@pytest.mark.parametrize(
    ("roles", "most", "starts"),
    [
        (["user", "assistant"] * 25, 20, [0, 16, 32]),
        (["user", "assistant"] * 11, 20, [0, 10]),
        (["system", *["user", "assistant"] * 2], 2, [0, 3]),
        (["system", *["user", "assistant"] * 6], 8, [0, 7]),
        (["user", "assistant"] * 5, 5, [0, 5]),
        (["user", "user", *["tool"] * 20], 20, [0]),
        ([], 5, [0]),
    ],
)
def test_windows_are_even_and_begin_with_a_user_where_they_can(roles, most, starts):
    assert [start for start, _end in cut(roles, most)] == starts


def test_a_conversations_windows_stay_together_in_the_same_shuffle(project):
    whole, windowed = (make_batch(project, 6, turns=10, window=window) for window in (None, 4))
    order = list(whole.items.order_by("position").values_list("conversation__name", flat=True))
    items = windowed.items.order_by("position").values_list("conversation__name", "start", "end")
    assert order != sorted(order)
    assert list(items) == [(name, *window) for name in order for window in [(0, 4), (4, 6), (6, None)]]


@pytest.mark.parametrize("window", [0, 1, 10**6])
def test_a_window_that_could_not_work_is_refused(project, window):
    with pytest.raises(BadSetting, match="Most turns in one item"):
        make_batch(project, window=window)


def test_counts_tell_items_from_conversations(project, lead, page_as, api_as):
    batch = make_batch(project, 2, turns=8, window=4, raters=1)
    worker = enrol(batch)
    for _ in range(3):
        label_window(worker)
    Assignment.objects.update(active_seconds=20, turn_seconds={"4": 20})
    progress, [(_, listed)] = progress_of(batch), ratings_of([batch])
    for figures in (progress, listed):
        assert (figures.conversations, figures.items, figures.wanted, figures.filled) == (2, 4, 4, 3)
    assert progress.complete == 1
    api = api_as(lead)
    assert api.get(f"/api/v1/batches/{batch.pk}/workers/").json()["results"][0]["seconds_per_turn"] == 5
    timings = api.get(f"/api/v1/batches/{batch.pk}/timings/").json()["results"]
    assert [(row["start"], row["end"]) for row in timings] == [(0, 4), (4, None), (0, 4)]
    assert (timings[1]["active_seconds"], timings[1]["turn_seconds"]) == (20, {"4": 20})
    page = page_as(lead).get(batch.get_absolute_url()).text
    assert all(words in page for words in ("on 4 items", "Time an item", "/schemes/crd/?version=1"))
    chat = batch.items.get(position=0).conversation
    assert page_as(lead).get(chat.get_absolute_url()).text.count("20.0 s") == 1


def test_the_form_foretells_the_items_and_makes_them(project, lead, page_as):
    client = page_as(lead)
    fields = {"dataset": make_dataset(project, 2, turns=9).pk, "raters": 2, "window": 4}
    size = client.get(reverse("batches:size", args=[project.pk]), fields).text
    assert all(words in size for words in ("2 conversations", "6 items", "12 ratings"))
    fields |= {"name": "Long", "scheme": "crd", "lease_minutes": 30, "content_warning": "Grief."}
    client.post(reverse("batches:new", args=[project.pk]), fields | {"reveal": "on", "is_self_report": "on"})
    batch = Batch.objects.get()
    assert (batch.reveal, batch.is_self_report, batch.content_warning) == (True, True, "Grief.")
    assert batch.slots.count() == 12


def test_only_the_warning_can_be_changed_later(project, lead, api_as):
    api, fixed = api_as(lead), {"reveal": True, "window": 4, "is_self_report": True}
    fields = {"dataset": make_dataset(project).pk, "name": "Mine", "scheme": "self-report"}
    made = api.post("/api/v1/batches/", fields | fixed).json()
    assert made.items() >= fixed.items()
    address = f"/api/v1/batches/{made['id']}/"
    assert [api.patch(address, {name: value}).status_code for name, value in fixed.items()] == [422] * 3
    assert api.patch(address, {"content_warning": "Grief."}).json()["content_warning"] == "Grief."
    assert api.patch(address, {"content_warning": "x" * 301}).status_code == 422


def test_a_conversation_is_exported_once_with_its_windows_and_imports_again(project, monkeypatch):
    monkeypatch.setattr("annotation.exports.contents.CHUNK_CONVERSATIONS", 1)
    batch = make_batch(project, 1, turns=8, window=4, is_self_report=True)
    worker = enrol(batch)
    label_window(worker)
    label_window(worker)
    first = export(batch=batch)
    [record] = records(first)
    assert [(item["source"], item["meta"]) for item in record["annotations"]] == [
        ("self_report", {"window": [0, 4]}),
        ("self_report", {"window": [4, 8]}),
    ]
    assert records(export(dataset=import_files(project, {"again.jsonl": content(first)}))) == [record]
    for what in ({"batch": batch}, {"dataset": batch.dataset}):
        rows = csv.DictReader(io.StringIO(content(export(format="csv", **what)).decode()))
        assert [row["batch"] for row in rows] == ["Batch"] * 8


def test_the_order_of_replies_survives_export_and_import(project):
    turn = {"role": "assistant", "text": "Yes.", "alternatives": [{"text": "No.", "meta": {}}]}
    batch = make_batch(project, 1, turns=[turn], scheme="preference")
    answers = {"preference": 1, "preference_reason": "It is right."}
    submit.submit(
        leases.claim(enrol(batch)), [{"turn": 0, "question": key, "value": answers[key]} for key in answers]
    )
    first = export(batch=batch)
    assert sorted(records(first)[0]["annotations"][0]["meta"]["order"]["0"]) == [0, 1]
    assert records(export(dataset=import_files(project, {"again.jsonl": content(first)}))) == records(first)
