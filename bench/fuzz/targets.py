"""Each reader, with what must hold of its result. A function gives whether the input was taken."""

import io
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED

from click.testing import CliRunner
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from accounts.models import Project
from annotation.api.quality.gold import NewGoldSerializer
from annotation.exports.services import start_export
from annotation.quality.gold.services import make_gold
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.engine.yaml_format import read_yaml, write_yaml
from annotation.studies.collections.pairs import personas
from annotation.studies.invitations.parser import decode_list, read_list
from annotation.studies.training.parser import read_training
from bench.fuzz import samples, traps
from bench.fuzz.mutations import unzipped, zipped
from bench.fuzz.values import LONG
from common.refusal import Refusal
from datasets import formats
from datasets.importing import add_file, create_dataset
from datasets.masking import mask_conversation, mask_texts
from datasets.records import load_records
from datasets.rendering import persona_sheet, render_text, turn_body
from jobs.models import Job
from jobs.runner import run_job
from tests.factories.labelling import make_batch
from tests.support.rendered_html import Reading
from turnmark.backups.archive import (
    BackupTable,
    Manifest,
    checked_archive,
    file_entry,
    sha256_of,
    table_entry,
)
from turnmark.backups.create import back_up
from turnmark.backups.restore import restore_backup
from turnmark.commands.agreement import agreement
from turnmark.commands.consensus import consensus


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], bool]
    samples: Callable[[], Sequence[bytes]]
    # Its share of a run's cases, which is smaller where a case is dear.
    share: float = 1
    traps: Callable[[], Sequence[Callable[[], bytes]]] = tuple
    stores: bool = False


def _saved(data: bytes) -> Path:
    path = Path(settings.DATA_DIR, "case")
    path.write_bytes(data)
    return path


def _one_of(choices: Sequence[Any], data: bytes) -> Any:
    """Chosen by the input, so that a kept file fails the same way again."""
    return choices[zlib.crc32(data) % len(choices)]


def _storable(*texts: str) -> None:
    for text in texts:
        assert text, "A message is empty."
        assert b"\0" not in text.encode(), "A text holds a zero byte."


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def forced(data: bytes) -> bool:
    """As when a lead chooses the format, and it is the wrong one."""
    return chats(data, _one_of(list(formats.READERS), data))


def chats(data: bytes, format: str | None = None) -> bool:
    try:
        items = list(formats.read(_saved(data), name="case", format=format))
    except formats.UnreadableFile as error:
        _storable(message := str(error))
        assert message.startswith("case: ")
        return False
    _storable(*(item.message for item in items if isinstance(item, formats.Note)))
    records = [item.record for item in items if isinstance(item, formats.Found)][:3]
    masked = [mask_conversation(record, mode="patterns") for record in records]
    for record in masked:
        assert "\\u0000" not in json.dumps(record, allow_nan=False).replace("\\\\", "")
        persona_sheet(record["personas"])
    for key in ("jsonl", _one_of(list(formats.WRITERS), data + b".")):
        with suppress(formats.Unwritable):
            formats.WRITERS[key].export(masked, io.BytesIO())
    return bool(records)


def card(data: bytes) -> bool:
    chat = (samples.SHARED / "formats/sillytavern/written_chat_swipes.jsonl").read_bytes()
    return chats(zipped({"chat.jsonl": chat, "card.png": data}, ZIP_STORED))


def _run(job_id: int) -> bool:
    run_job(job_id)
    job = Job.objects.get(pk=job_id)
    assert "met a fault" not in job.error, job.error
    return job.state == "done"


def importing(data: bytes) -> bool:
    """The real jobs, and so the database."""
    with _undone():
        project = Project.objects.create(name="Fuzz")
        dataset = create_dataset(project=project, name="Fuzz", masking="patterns", actor=None)
        try:
            upload = add_file(dataset, SimpleUploadedFile("case", data), actor=None, enqueue=False)
        except Refusal:
            return False
        if not _run(upload.job_id):
            return False
        assert _run(start_export(dataset=dataset, format="jsonl", actor=None, enqueue=False).job_id)
        records = [record for _pk, record in load_records(dataset.conversations.all())][:3]
    for record in records:
        for index, turn in enumerate(record["turns"][:10]):
            turn_body(turn, index)
    for writer in formats.WRITERS.values():
        with suppress(formats.Unwritable):
            writer.export(records, io.BytesIO())
    return True


def scheme(data: bytes) -> bool:
    reading = read_yaml(data)
    if not reading.scheme:
        assert reading.faults
        assert all(fault.line for fault in reading.faults)
        _storable(*(fault.message for fault in reading.faults))
        return False
    assert read_yaml(write_yaml(reading.scheme)).scheme == reading.scheme
    assert "\\u0000" not in json.dumps(reading.scheme.as_data(), allow_nan=False)
    return True


def training(data: bytes) -> bool:
    _set, faults = read_training(data, builtin_schemes()["conversation"])
    _storable(*(message for _line, message in faults))
    return not faults


@cache
def _batch() -> Any:
    return make_batch(Project.objects.create(name="Gold"), scheme="conversation")


def _golds() -> list[bytes]:
    given = {"conversation": _batch().items.first().conversation_id, "explanation": "Why", "tolerance": 0}
    known = [(0, "motive", ["convo", "joke"]), (1, "overall", [5]), (1, "dissatisfied", [True])]
    return [json.dumps(given | {"turn": t, "question": q, "accepted": a}).encode() for t, q, a in known]


def gold(data: bytes) -> bool:
    try:
        asked = NewGoldSerializer(data=json.loads(data))
    except (ValueError, RecursionError):
        return False
    if not asked.is_valid():
        return False
    try:
        with _undone():
            chat = _batch().items.first().conversation
            make_gold(_batch(), actor=None, **asked.validated_data | {"conversation": chat})
    except Refusal:
        return False
    return True


def ratings(data: bytes) -> bool:
    ways = [
        (agreement, f"--level={level} --resamples=20 --json") for level in ("nominal", "ordinal", "ratio")
    ]
    ways += [(agreement, "--level=interval --resamples=20"), (consensus, ""), (consensus, "--method=median")]
    command, options = _one_of(ways, data)
    result = CliRunner().invoke(command, [str(_saved(data)), *options.split()], catch_exceptions=False)
    assert result.exit_code == 0 or "case: " in result.stderr
    return result.exit_code == 0


def invitations(data: bytes) -> bool:
    try:
        reading = read_list(decode_list(data))
    except Refusal:
        return False
    _storable(*reading.problems, *(f"{person.name} {person.email}" for person in reading.people))
    return not reading.problems


def persona_pool(data: bytes) -> bool:
    try:
        _storable(personas.as_text(personas.checked_pool(personas.from_file(data))))
    except Refusal:
        return False
    return True


@cache
def _backup() -> bytes:
    _batch()
    back_up(path := Path(settings.DATA_DIR, "backup.zip"))
    return path.read_bytes()


def backup(data: bytes) -> bool:
    try:
        with checked_archive(_saved(data)):
            return True
    except Refusal:
        return False


def _small_backup() -> list[bytes]:
    rows = b'[1,"Hi"]\n'
    table = BackupTable(columns=["id", "text"], rows=1, sha256=sha256_of(io.BytesIO(rows)))
    manifest = Manifest(turnmark="0.1.0", created_at="2026-01-02T03:04:05Z", migrations=[("jobs", "0001")])
    manifest.tables, manifest.files, manifest.last_ids = {"t": table}, {"a/b": table.sha256}, {"t": 1}
    entries = {table_entry("t"): rows, file_entry("a/b"): rows}
    return [zipped(entries | {"manifest.json": manifest.model_dump_json().encode()})]


def restoring(data: bytes) -> bool:
    """The input stands in for the table of datasets, under a checksum that fits it."""
    whole = unzipped(_backup())
    manifest = json.loads(whole["manifest.json"])
    manifest["tables"]["datasets_dataset"]["sha256"] = sha256_of(io.BytesIO(data))
    whole |= {table_entry("datasets_dataset"): data, "manifest.json": json.dumps(manifest).encode()}
    try:
        with _undone():
            restore_backup(_saved(zipped(whole)), replace=True)
    except Refusal:
        return False
    return True


def markdown(data: bytes) -> bool:
    text = data.decode(errors="replace").replace("\0", "\ufffd")
    reading = Reading(render_text(text, markdown=_one_of([True, True, False], data)))
    assert reading.source == text
    assert not {"script", "img", "a"} & {tag for tag, _attributes in reading.tags}
    return True


def masks(data: bytes) -> bool:
    # The cap on time is set for one pass over a text of about this length.
    [masked] = mask_texts([data.decode(errors="replace")[: LONG + 1000]], mode="patterns")
    if len(masked) < LONG / 10:
        assert mask_texts([masked], mode="patterns") == [masked], "Masking twice changes the text."
    return True


def _all_chats() -> list[bytes]:
    return [*samples.json_chats(), *samples.text_chats(), *samples.packed_chats()]


def _schemes() -> list[bytes]:
    kept = ("crd", "persona", "preference", "self-report", "character")
    return [write_yaml(builtin_schemes()[key]).encode() for key in kept]


def _training_sets() -> list[bytes]:
    text = (samples.ROOT / "annotation/studies/training/sets/conversation.yaml").read_text()
    return [text[text.index("labelled_by:") : text.index("\nqualification:")].encode()]


TARGETS = {
    "json": Target(chats, samples.json_chats, 8, traps.every_key),
    "text": Target(chats, samples.text_chats, 3),
    "packed": Target(chats, samples.packed_chats, 3, traps.chats),
    "forced": Target(forced, _all_chats, 2),
    "cards": Target(card, lambda: [samples.card()], 0.5, traps.cards),
    "import": Target(importing, _all_chats, 0.4, traps.every_native_key, stores=True),
    "scheme": Target(scheme, _schemes, 1, traps.yaml_files),
    "training": Target(training, _training_sets, 0.6, traps.yaml_files),
    "gold": Target(gold, _golds, 0.5, stores=True),
    "ratings": Target(ratings, samples.ratings),
    "invitations": Target(invitations, samples.invitations),
    "personas": Target(persona_pool, samples.personas),
    "backup": Target(backup, _small_backup),
    "restore": Target(
        restoring, lambda: [unzipped(_backup())[table_entry("datasets_dataset")]], 0.02, stores=True
    ),
    "markdown": Target(markdown, lambda: [samples.MARKDOWN.encode()], 2),
    "masks": Target(masks, lambda: [line.encode() for line in samples.PERSONAL.split("\n")], 2),
}
