"""Records that hold what formats tend to damage."""

import io
import zipfile

from datasets.formats import WRITERS, WriteOptions

TIME = "2026-01-02T03:04:05Z"
TEXTS = ["=1+1", ' é 😀 <b>&amp; "so"\r\n\u2028 ', TIME, "007"]
VALUES = ["@home", 3, True, ["a", "b"], "3", -2.5, [{"start": 0, "end": 2}]]


def conversation(id, texts=TEXTS, values=VALUES, split="train", **rest):
    turns = [
        {"role": ("user", "assistant")[n % 2], "text": text, "speaker": None, "alternatives": [], "meta": {}}
        for n, text in enumerate(texts)
    ]
    answers = [
        {"turn": n if n < len(texts) else None, "question": f"q{n}", "value": value}
        for n, value in enumerate(values)
    ]
    rating = {
        "scheme": "s",
        "annotator": "w1",
        "source": "worker",
        "meta": {"batch": "b"},
        "answers": answers,
    }
    record = {"id": id, "split": split, "meta": {"z": 1, "a": TIME}, "personas": [], "turns": turns}
    return record | {"annotations": [rating] if values else []} | rest


def records():
    resolution = {"turn": 1, "question": "q1", "value": 3, "method": "majority", "confidence": 1, "raters": 2}
    return [
        conversation("first", resolutions=[resolution], contributor={"id": "p", "answers": []}),
        conversation(TIME, split="test", contributor={"id": "p", "answers": []}),
        conversation("unlabelled", ["Hi", "Hello"], [], split="validation"),
    ]


def written(format, given=None, **options):
    """The file's bytes, and the writer's notes."""
    file = io.BytesIO()
    notes = WRITERS[format].export(iter(records() if given is None else given), file, WriteOptions(**options))
    return file.getvalue(), notes


def unzipped(data, folder):
    zipfile.ZipFile(io.BytesIO(data)).extractall(folder)
    return folder
