import hashlib
import json
import re
import subprocess
import zipfile
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
import yaml
from click.testing import CliRunner
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from accounts.models import Project
from annotation.models.exports import Export
from datasets.models import Turn
from jobs.models import Job
from tests.stack.server import ROOT, TURNMARK, clean_env
from tests.support.routes import World
from turnmark.backups.archive import Manifest
from turnmark.cli import main

AWKWARD = 'tab\t, line\r\n\u2028, slash \\N \\., "quotes", 🦆, שלום, 100%s'


def turnmark(*arguments, status=0, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def every_row():
    kept = [model for model in apps.get_models(include_auto_created=True) if model.__name__ != "AuditEvent"]
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in kept}


def rewritten(path, change):
    """A copy whose entries and manifest went through `change`."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries.pop("manifest.json"))
    change(entries, manifest)
    copy = path.with_name("changed.zip")
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in {**entries, "manifest.json": json.dumps(manifest)}.items():
            archive.writestr(name, content)
    return copy


@pytest.fixture
def world(project, lead, run_jobs, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    world = World(project, lead)
    Turn.objects.filter(pk=Turn.objects.latest("pk").pk).update(
        text=AWKWARD, meta={"zebra": [0.1, 2**60, None], "a": AWKWARD, "mid": {"yy": 1.0, "x": 2}}
    )
    # A restore would drop the one and queue the others again.
    world.participation.study.payments.all().delete()
    Job.objects.filter(state="queued").update(state="cancelled")
    world.participation.adjustments.create(amount=Decimal("0.10"), reason="Thanks", key="k")
    # As a commit would: Postgres empties no table that has checks waiting.
    connection.check_constraints()
    return world


def test_a_restore_is_all_or_nothing_and_brings_back_every_row_and_file(world, tmp_path, monkeypatch):
    path, rows, name = tmp_path / "study.zip", every_row(), Export.objects.earliest("pk").file.name
    content = default_storage.open(name).read()
    made = turnmark("backup", path)
    assert "not encrypted" in made.stderr
    assert f"{connection.display_name} database {connection.settings_dict['NAME']}" in made.stdout
    assert path.stat().st_mode & 0o777 == 0o600

    later = Project.objects.create(name="Made since")
    default_storage.delete(name)
    default_storage.save(name, ContentFile(b"another"))
    connection.check_constraints()
    changed = every_row()

    def flip(entries, manifest):
        entries["tables/datasets_turn.jsonl"] += b" "

    def climb(entries, manifest):
        entries["files/../out"], manifest["files"]["../out"] = b"", hashlib.sha256().hexdigest()

    def postdate(entries, manifest):
        manifest["migrations"].append(["jobs", "0999_later"])

    def misshape(entries, manifest):
        entries["tables/datasets_dataset.jsonl"] = b"[1]"
        manifest["tables"]["datasets_dataset"]["sha256"] = hashlib.sha256(b"[1]").hexdigest()

    refusals = {flip: "does not match its checksum", climb: "outside the data", postdate: "0999_later"}
    refusals[misshape] = "backup's table datasets_dataset"
    for change, words in refusals.items():
        assert words in turnmark("restore", rewritten(path, change), "--replace", status=1).stderr
    assert "--replace" in turnmark("restore", path, status=1).stderr
    with monkeypatch.context() as patch:
        patch.setattr("turnmark.backups.restore.doubt_payments", full_disk)
        assert "No space" in turnmark("restore", path, "--replace", status=1).stderr
    assert every_row() == changed
    assert default_storage.open(name).read() == b"another"

    assert "erased" in turnmark("restore", "-", "--replace", input=path.read_bytes()).stderr
    assert every_row() == rows
    assert Export.objects.get(file=name).file.read() == content
    assert Project.objects.create(name="Next").pk > later.pk


def full_disk(*arguments, **options):
    raise OSError(28, "No space left on device")


def test_a_backup_that_fails_leaves_the_last_one_and_no_draft(db, tmp_path, monkeypatch):
    path = tmp_path / "study.zip"
    zipfile.ZipFile(path, "w").close()
    before = path.read_bytes()
    monkeypatch.setattr(Manifest, "model_dump_json", full_disk)
    assert "No space left" in turnmark("backup", path, status=1).stderr
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)

    path.write_text("Something else")
    assert "is not a backup" in turnmark("backup", path, status=1).stderr
    assert "not a Turnmark backup" in turnmark("restore", path, status=1).stderr
    assert "Standard input is not a Turnmark backup" in turnmark("restore", "-", status=1, input=b"").stderr
    assert "Name a file" in turnmark("backup", "-", status=2).stderr


def test_in_a_container_a_backup_lands_on_a_volume_or_is_refused(db, tmp_path, monkeypatch):
    image = (ROOT / "Dockerfile").read_text()
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
    mounts = dict(reversed(each.split(":")) for each in compose["services"]["web"]["volumes"])
    assert mounts[re.search(r"^WORKDIR (.+)", image, re.MULTILINE)[1]] in compose["volumes"]
    monkeypatch.setenv(*re.search(r"(TURNMARK_IN_CONTAINER)=(\w+)", image).groups())

    (volume := tmp_path.resolve() / "backups").mkdir()
    monkeypatch.setattr(Path, "is_mount", lambda path: path in (Path("/"), volume))
    assert "deleted with this container" in turnmark("backup", tmp_path / "study.zip", status=1).stderr
    monkeypatch.chdir(volume)
    turnmark("backup", "study.zip")
    assert list(tmp_path.rglob("*.zip")) == [tmp_path / "backups/study.zip"]


def test_an_older_study_on_sqlite_moves_to_postgres_and_exports_the_same(world, postgres, tmp_path):
    env = clean_env(TURNMARK_DATA=tmp_path / "new", DATABASE_URL=postgres.new_database("restored"))

    def run(*arguments):
        result = subprocess.run([*TURNMARK, *map(str, arguments)], env=env, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return result

    def predate(entries, manifest):
        manifest["migrations"].remove(["axes", "0010_accessattemptexpiration"])
        del manifest["tables"]["axes_accessattemptexpiration"]

    export = ["export", "--dataset", world.ids["datasets"]]
    turnmark("backup", tmp_path / "study.zip")
    before = turnmark(*export).stdout_bytes
    assert (
        b"cannot be opened: webhooks 1" in run("restore", rewritten(tmp_path / "study.zip", predate)).stderr
    )
    with psycopg.connect(env["DATABASE_URL"]) as database:
        assert database.execute("SELECT count(*) FROM axes_accessattemptexpiration").fetchone() == (0,)
    assert run(*export).stdout == before
    assert "שלום".encode() in before
    assert (tmp_path / "new/files" / Export.objects.earliest("pk").file.name).is_file()


def test_a_backup_that_unpacks_hugely_is_refused_until_it_is_stored_unpacked(world, tmp_path, monkeypatch):
    text = 'a "long" reply\\ 🦆\n' * 100_000
    Turn.objects.filter(pk=Turn.objects.earliest("pk").pk).update(text=text)
    connection.check_constraints()
    turnmark("backup", path := tmp_path / "study.zip")
    rows = every_row()
    monkeypatch.setattr("datasets.chunks.CHUNK_BYTES", 300)
    for name, value, message in [
        ("datasets.formats.limits.most_unpacked", lambda packed: packed, "500 times its size"),
        ("turnmark.backups.archive.ROW_FLOOR_BYTES", 100_000, "table datasets_turn has a row that unpacks"),
    ]:
        monkeypatch.setattr(name, value)
        assert message in turnmark("restore", "--replace", path, status=1).stderr
        monkeypatch.setattr("datasets.formats.limits.most_unpacked", lambda packed: packed * 500)
    turnmark("restore", "--replace", rewritten(path, lambda entries, manifest: None))
    assert every_row() == rows


@pytest.mark.parametrize(
    ("method", "message"),
    [(zipfile.ZIP_DEFLATED, "manifest that unpacks too far"), (zipfile.ZIP_BZIP2, "packed in a way")],
)
def test_a_backups_manifest_is_not_unpacked_without_bound(db, tmp_path, method, message):
    with zipfile.ZipFile(path := tmp_path / "study.zip", "w", method) as archive:
        archive.writestr("manifest.json", " " * (5 << 20))
    assert message in turnmark("restore", path, status=1).stderr
