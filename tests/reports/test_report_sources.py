import json

import pytest
from click.testing import CliRunner

from accounts.models import Project
from annotation.labelling.batches.creation import create_batch
from annotation.models.reports import StoredReport
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.reports.drill_down import turns_behind
from annotation.reports.loaders import corpus
from annotation.reports.services import Spec, build_report, choices_for, current_report
from annotation.schemes.catalogue import source_of
from annotation.schemes.engine import Scheme
from tests.factories.datasets import make_dataset
from tests.factories.reports import column, label
from turnmark.commands.report import report as command


@pytest.fixture
def dataset(project):
    return make_dataset(project, turns=4, meta=lambda number: {"arm": f"arm-{number}"})


@pytest.fixture
def chats(dataset):
    return list(dataset.conversations.order_by("pk"))


def test_a_leads_own_scheme_gets_shares_means_and_sequences(project, dataset, chats):
    choices = [{"key": key, "name": key.title()} for key in ("ask", "tell")]
    questions = [
        {"key": "acts", "type": "multi", "about": "user", "title": "Acts", "choices": choices},
        {"key": "kind", "type": "boolean", "title": "Kind"},
        {"key": "warmth", "type": "scale", "title": "Warmth"},
        {"key": "why", "type": "text", "title": "Why"},
    ]
    scheme = Scheme.model_validate({"key": "own", "title": "Own", "questions": questions})
    project.schemes.create(key="own", version=1, source=source_of(scheme), is_own=True)
    first = [(0, "acts", ["ask", "tell"]), (1, "kind", True), (1, "warmth", 5.0), (3, "warmth", 2)]
    label(chats[0], [*first, (1, "why", "secret")], scheme="own")
    label(
        chats[1], [(0, "acts", ["ask"]), (1, "kind", False), (3, "kind", 1), (9, "kind", True)], scheme="own"
    )

    report = current_report(Spec(dataset))[0]

    assert report.labels == {
        "acts": {"ask": 2, "tell": 1},
        "kind": {"true": 1, "false": 1},
        "warmth": {"2": 1, "5": 1},
    }
    assert column(report, "shares-acts") == {"Ask": 1, "Tell": 0.5}
    assert column(report, "means-1-to-5") == {"Warmth": 3.5}
    assert column(report, "along-warmth") == {"1": 5, "2": 2}
    assert column(report, "follows1-acts-kind") == {"Ask": 0.5, "Tell": 1}
    assert report.warnings[0] == "Answers left out because they do not fit their question: 2."
    stored = StoredReport.objects.get().report
    assert "secret" not in stored
    assert "of chat" not in stored


def test_a_files_model_judge_is_not_counted_among_its_people(dataset, chats):
    label(chats[0], [(1, "tone", "warm")], scheme="theirs")
    label(chats[0], [(1, "tone", "cold")], "gpt4_pair", scheme="theirs", source="model")
    assert current_report(Spec(dataset))[0].labels == {"tone": {"warm": 1}}
    assert current_report(Spec(dataset, "model"))[0].labels == {"tone": {"cold": 1}}
    assert [key for key, _ in choices_for(dataset).sources] == ["imported", "model"]


def test_a_file_that_only_a_model_labelled_is_reported_on_by_default(dataset, chats):
    label(chats[0], [(1, "tone", "cold")], "gpt4_pair", scheme="theirs", source="model")
    assert current_report(Spec(dataset))[0].labels == {"tone": {"cold": 1}}
    assert [key for key, _ in choices_for(dataset).sources] == ["model"]


def test_labels_with_no_scheme_are_counted_unless_they_are_prose(dataset, chats):
    label(chats[0], [(1, "my tone", "warm"), (1, "note", "She said that she lives alone.")], scheme="theirs")
    label(chats[0], [(1, "motive", 3)], scheme="theirs")
    label(chats[1], [(0, "motive", "joke")])
    labels = build_report(Spec(dataset)).labels
    assert labels == {"motive": {"joke": 1}, "my tone": {"warm": 1}, "theirs.motive": {"3": 1}}


def test_a_batch_gives_its_consensus_and_its_raters_share_a_turn(dataset, chats, lead, api_as):
    batch = create_batch(dataset=dataset, name="Pilot", scheme="crd", raters=3, actor=lead)
    work = {"source": "worker", "batch": batch, "scheme_version": 1}
    for name, motive, reply in (("a", "joke", "nat"), ("b", "joke", "nat"), ("c", "convo", "ai")):
        label(chats[0], [(0, "motive", motive), (1, "naturalness", reply)], name, **work)
    label(chats[1], [(0, "motive", "joke"), (1, "naturalness", "nat")], "a", **work)
    label(chats[1], [(0, "motive", "reset")], "d", is_excluded=True, **work)
    label(chats[2], [(0, "motive", "coach")], source="model")

    labels = api_as(lead).get(f"/api/v1/batches/{batch.pk}/report/").json()["labels"]
    assert labels == {"motive": {"joke": 2}, "naturalness": {"nat": 2}}
    raw = build_report(Spec(batch, "workers"))
    assert raw.labels["motive"] == {"convo": 1, "joke": 3}
    assert column(raw, "shares-motive")["Joking"] == pytest.approx((2 / 3 + 1) / 2)
    assert column(raw, "shares-motive", "count")["Joking"] == 2
    chatting = raw.tables["follows1-motive-naturalness"].rows[0]
    assert [turns_behind(Spec(batch, "workers"), cell.where) for cell in chatting.cells] == [
        [],
        [(chats[0].pk, 1)],
    ]
    assert build_report(Spec(batch, "model")).labels == {"motive": {"coach": 1}}
    assert [key for key, _words in choices_for(batch).sources] == ["consensus", "model", "workers"]


def test_a_person_who_reports_on_two_chats_counts_once(dataset, chats):
    for chat, person, level in zip(chats, "aab", (2, 3, 7), strict=True):
        label(chat, [(None, "knowledge_level", level)], person, "self-report", "self_report")
    assert build_report(Spec(dataset, "self_report")).labels == {"knowledge_level": {"3": 1, "7": 1}}


def test_withheld_conversations_leave_the_report_at_once(dataset, chats):
    label(chats[0], [(0, "motive", "joke")])
    assert current_report(Spec(dataset))[0].labels == {"motive": {"joke": 1}}
    dataset.conversations.filter(pk=chats[0].pk).update(review="flagged")
    report = current_report(Spec(dataset))[0]
    assert (report.conversations, report.labels) == (2, {})
    assert "privacy review is done: 1" in report.warnings[0]


def test_a_field_with_many_values_ends_in_other_and_a_large_corpus_is_sampled(project, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_SCORED_TURNS", 16)
    dataset = make_dataset(project, 11, meta=lambda number: {"n": min(number + 4, 12)})
    report = build_report(Spec(dataset, split="n"))
    assert report.groups == ["4", "5", "6", "7", "8", "9", "12", "Other (2 values)"]
    other = report.tables["corpus-size"].rows[1].cells[-1]
    assert len(turns_behind(Spec(dataset, split="meta.n"), other.where)) == other.value == 4
    assert "From a sample" in report.tables["corpus-sentiment"].note


def test_a_large_report_is_made_by_one_job_and_dropped_by_an_erasure(
    dataset, chats, lead, api_as, run_jobs, monkeypatch
):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    client, url = api_as(lead), f"/api/v1/datasets/{dataset.pk}/report/?split=meta.arm"
    waiting = client.get(url)
    assert (waiting.status_code, waiting.json()["job"]) == (202, client.get(url).json()["job"])
    run_jobs()
    assert client.get(url).json()["is_stale"] is False
    label(chats[1], [(0, "motive", "joke")])
    assert client.get(url).status_code == 202
    run_jobs()

    erase_conversation(chats[0], actor=lead)

    assert not StoredReport.objects.filter(report__contains="arm-0").exists()
    assert client.get(url).status_code == 202
    run_jobs()
    assert client.get(url).json()["groups"] == ["arm-1", "arm-2"]


def test_rest_gives_the_turns_behind_a_cell_and_names_bad_input(dataset, chats, lead, api_as):
    label(chats[1], [(3, "naturalness", "nat")])
    client, url = api_as(lead), f"/api/v1/datasets/{dataset.pk}/report/"
    where = client.get(url).json()["sections"][1]["tables"][0]["rows"][0]["cells"][0]["where"]
    found = client.get(f"{url}turns/", {"where": json.dumps(where)}).json()
    assert found["results"] == [{"conversation": chats[1].pk, "name": "c1", "turn": 3}]
    foreign = make_dataset(Project.objects.create(name="Not theirs"))
    for field, value in (("source", "x"), ("split", "meta.x"), ("datasets", foreign.pk), ("where", "{")):
        problem = client.get(f"{url}turns/", {"where": "{}", field: value}).json()
        assert [error["field"] for error in problem["errors"]] == [field]


@pytest.mark.parametrize(
    ("name", "mark"), [("r.json", '"joke": 1'), ("r.csv", "Joking"), ("r.tex", "tabular"), ("r.html", "<svg")]
)
def test_the_command_writes_each_format(dataset, chats, tmp_path, monkeypatch, name, mark):
    monkeypatch.setattr("turnmark.commands.report.start_django", lambda: None)
    label(chats[0], [(0, "motive", "joke")])
    arguments = ["--dataset", str(dataset.pk), "-o", str(tmp_path / name)]
    assert CliRunner().invoke(command, arguments, catch_exceptions=False).exit_code == 0
    refused = CliRunner().invoke(command, [*arguments, "--table", "nope"])
    assert "There is no table nope" in refused.output
    assert mark in (tmp_path / name).read_text()
