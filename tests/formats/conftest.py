from dataclasses import dataclass

import pytest

from datasets.formats import read
from datasets.formats.records import Doubt, FieldsNote, Found, Note


@dataclass
class Result:
    found: list
    notes: list
    doubts: list

    @property
    def records(self):
        return [found.record for found in self.found]

    @property
    def texts(self):
        return [turn["text"] for record in self.records for turn in record["turns"]]

    @property
    def places(self):
        return [(note.line, note.kind) for note in self.notes]


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "upload"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def load(save):
    def load(content, *, name="chats.txt", **options):
        items = list(read(save(content), name=name, **options))
        found, notes, doubts = (
            [each for each in items if isinstance(each, kind)] for kind in (Found, Note, Doubt)
        )
        return Result(found, [note for note in notes if not isinstance(note, Doubt | FieldsNote)], doubts)

    return load
