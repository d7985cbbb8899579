from dataclasses import replace

import pytest
from click.testing import CliRunner

from accounts.models import AuditEvent
from annotation.models import Export
from datasets.formats import WRITERS
from tests.factories.exports import content
from turnmark.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)


def test_standard_output_holds_the_file_and_nothing_else(batch, exported):
    result = run("--batch", batch.pk)
    assert (result.exit_code, result.stdout_bytes) == (0, content(exported(batch=batch)))
    assert "annotations 6" in result.stderr
    assert AuditEvent.objects.filter(action="export.downloaded").count() == 1


@pytest.mark.parametrize(("name", "options"), [("labels.txt", ["--format", "csv"]), ("labels.csv", [])])
def test_it_writes_to_a_path(batch, exported, tmp_path, name, options):
    result = run("--dataset", batch.dataset_id, *options, "-o", tmp_path / name)
    assert (result.exit_code, result.stdout) == (0, "")
    assert (tmp_path / name).read_bytes() == content(exported("csv", dataset=batch.dataset))


def test_bad_input_is_named_and_starts_nothing(batch, tmp_path):
    for arguments, message in (
        ([], "either --batch ID or --dataset ID"),
        (["--batch", 1, "--dataset", 1], "either --batch ID or --dataset ID"),
        (["--dataset", 10**30], "There is no dataset 1000"),
        (["--batch", batch.pk, "--format", "doc"], "jsonl"),
        (["--batch", batch.pk, "-o", tmp_path / "missing" / "out"], "missing/out: No such file"),
    ):
        result = run(*arguments)
        assert result.exit_code != 0
        assert message in result.stderr
    assert not Export.objects.exists()


def test_a_failed_export_leaves_the_old_file_alone(batch, tmp_path, monkeypatch):
    monkeypatch.setitem(
        WRITERS, "jsonl", replace(WRITERS["jsonl"], write=lambda records, file, options: 1 / 0)
    )
    (tmp_path / "out").write_text("old")
    result = run("--batch", batch.pk, "-o", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").read_text()) == (1, "old")
    assert "This export failed" in result.stderr
