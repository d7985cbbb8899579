import pytest
from click.testing import CliRunner

from accounts.models import Membership, Project
from datasets.models import Dataset
from tests.factories.datasets import chat, jsonl, records, stored_files
from turnmark.cli import main


@pytest.fixture
def good(tmp_path):
    path = tmp_path / "good.jsonl"
    path.write_bytes(jsonl(chat("Hi"), "{broken"))
    return path


def run(*args, project="New study"):
    return CliRunner().invoke(
        main, ["import", "--masking", "patterns", *map(str, args), "--project", project, "--dataset", "Pilot"]
    )


def test_it_makes_the_project_and_dataset_once_and_keeps_the_file(lead, good):
    first, second = run(good), run(good)
    dataset = Dataset.objects.get()
    assert (first.exit_code, first.stdout) == (second.exit_code, second.stdout) == (0, f"{dataset.pk}\n")
    assert "good.jsonl:2: skipped:" in first.stderr
    assert "Added 1 conversation" in first.stderr
    assert "already in the dataset" in second.stderr
    assert dataset.project.memberships.get().user == lead
    assert (good.exists(), stored_files()) == (True, [])


def test_a_failed_file_fails_the_command_but_not_the_other_files(db, good, tmp_path):
    bad = tmp_path / "bad.txt"
    bad.write_text("Only some words")
    result = run(bad, good)
    assert (result.exit_code, Dataset.objects.get().conversations.count()) == (1, 1)
    assert "bad.txt: The file looks like plain text" in result.stderr


def test_with_several_leads_a_new_project_has_no_members_unless_one_is_named(lead, outsider, good):
    assert "no members" in run(good).stderr
    assert not Membership.objects.filter(project__name="New study").exists()
    run(good, "--lead", outsider.email.upper(), project="Second")
    assert Membership.objects.get(project__name="Second").user == outsider


def test_masking_cannot_change_by_the_way(db, good):
    run(good, "--masking", "off")
    result = run(good, "--masking", "full")
    assert (result.exit_code, Dataset.objects.get().uploads.count()) == (1, 1)
    assert "cannot be changed" in result.stderr


def test_bad_arguments_make_nothing(db, good):
    results = [run(good, "missing.csv"), run(good, "--lead", "nobody@example.org"), run(good, project=" ")]
    assert [result.exit_code for result in results] == [2, 1, 2]
    assert not Project.objects.exists()


def test_an_import_of_nothing_leaves_no_project_and_prints_no_id(lead, tmp_path):
    (tmp_path / "bad.txt").write_text("Only some words")
    result = run(tmp_path / "bad.txt")
    assert (result.exit_code, result.stdout) == (1, "")
    assert not Project.objects.filter(name="New study").exists()


def test_a_folder_and_a_file_with_its_neighbours_give_the_same(db, shared):
    corpus = shared / "data/formats/convokit/written_corpus"
    assert run(corpus).exit_code == run(corpus / "utterances.jsonl", project="Second").exit_code == 0
    whole, found = map(records, Dataset.objects.all())
    assert whole == found != []
    assert stored_files() == []


def test_it_takes_columns_and_masking_settings(db, tmp_path):
    (tmp_path / "log.csv").write_text("a,b\nIt is noon.,What time is it in Zorblax?\n")
    options = ["--from", "table", "--column", "prompt=b", "--column", "reply=a", "--always-mask", "Zorblax"]
    assert run(tmp_path / "log.csv", *options, "--review").exit_code == 0
    dataset = Dataset.objects.get()
    assert records(dataset)[0]["turns"][0]["text"].startswith("What time is it in [MASKED")
    assert not dataset.conversations.released().exists()
