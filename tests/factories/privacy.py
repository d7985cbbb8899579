"""Looking for planted words in every table and stored file, and a small study to plant them in."""

import io
import json
import zipfile

from django.db import connection
from pyarrow import parquet

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models import Label
from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from datasets.models import Conversation
from datasets.records import load_records
from tests.factories.datasets import import_files, jsonl, stored_files

NOTES = Scheme.model_validate(
    {
        "key": "notes",
        "title": "Notes",
        "questions": [
            {"key": "good", "type": "boolean", "title": "Good"},
            {"key": "why", "type": "text", "title": "Why", "required": False},
            {
                "key": "faults",
                "type": "group",
                "title": "Faults",
                "required": False,
                "questions": [
                    {"key": "grave", "type": "boolean", "title": "Grave"},
                    {"key": "what", "type": "text", "title": "What"},
                ],
            },
            {"key": "age", "type": "number", "title": "Age", "about": "person", "required": False, "max": 99},
        ],
    }
)


def notes(why=None, what=None, age=None, turn=1):
    values = {"good": True, "why": why, "faults": what and [{"grave": False, "what": what}]}
    answers = [{"turn": turn, "question": key, "value": value} for key, value in values.items() if value]
    return answers + ([{"turn": None, "question": "age", "value": age}] if age else [])


def chat(id, text="Hello there.", **fields):
    return {
        "id": id,
        "turns": [{"role": "user", "text": text}, {"role": "assistant", "text": "Hi."}],
    } | fields


def imported(project, chats, masking="patterns", name="chats.jsonl"):
    return import_files(project, {name: jsonl(*chats)}, masking)


def notes_batch(dataset, **settings):
    if not dataset.project.schemes.filter(key="notes").exists():
        create_scheme(dataset.project, NOTES, actor=None)
    usual = {"name": "Notes", "raters": 1}
    batch = create_batch(dataset=dataset, scheme="notes", actor=None, **usual | settings)
    open_batch(batch, actor=None)
    return batch


def text_of(export):
    with export.file.open() as file:
        return unpacked(file.read())


def unpacked(data):
    """Compression would hide a planted word."""
    if data.startswith(b"PAR1"):
        return str(parquet.read_table(io.BytesIO(data)).to_pylist())
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return "\n".join(f"{name}\n{unpacked(archive.read(name))}" for name in archive.namelist())
    return data.decode(errors="replace")


def stored_texts():
    """Pairs of a table or a file on the disk, and all that it holds."""
    yield from ((path.name, unpacked(path.read_bytes())) for path in stored_files())
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            yield table, repr(cursor.fetchall())


def places_holding(*words):
    """Pairs of a table or a stored file, and a word that it holds."""
    return {(place, word) for place, text in stored_texts() for word in words if word.lower() in text.lower()}


class Desk:
    """A reviewer at one conversation, over REST."""

    def __init__(self, api, conversation):
        self.api, self.conversation = api, conversation
        self.address = f"/api/v1/conversations/{conversation.pk}/review/"

    def do(self, action, status=200, **fields):
        version = self.api.get(self.address).json()["version"]
        response = self.api.post(self.address, {"action": action, "version": version} | fields, format="json")
        assert response.status_code == status, response.text
        assert "zorla" not in response.text.lower()
        assert "zq@" not in response.text
        return response.json()

    def take_back(self):
        return self.api.post(f"/api/v1/datasets/{self.conversation.dataset_id}/review/take-back/").status_code

    def stored(self):
        [(_, record)] = load_records(Conversation.objects.filter(pk=self.conversation.pk))
        labels = Label.objects.filter(annotation__conversation=self.conversation).order_by("pk")
        return record | {"labels": [json.loads(label.value) for label in labels]}
