"""Datasets made row by row, small chat logs, and the ways to import them."""

import json
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from datasets.importing import add_file, create_dataset
from datasets.models import Conversation, Dataset, Turn
from datasets.records import load_records
from jobs.runner import run_job


def make_dataset(project, conversations=3, turns=2, name="Chats", meta=lambda number: {}):
    dataset = Dataset.objects.create(project=project, name=name, masking="patterns")
    for number in range(conversations):
        make_conversation(dataset, number, turns, meta=meta(number))
    return dataset


def make_conversation(dataset, number=0, turns=2, **fields):
    """`turns` is a count of alternating user and assistant turns, or a list of Turn fields."""
    if isinstance(turns, int):
        turns = chat(*(f"Turn {index} of chat {number}." for index in range(turns)))["turns"]
    usual = {"name": f"c{number}", "fingerprint": f"f{number}", "is_ready": True, "turn_count": len(turns)}
    conversation = Conversation.objects.create(dataset=dataset, **usual | fields)
    Turn.objects.bulk_create(
        Turn(conversation=conversation, index=index, **turn) for index, turn in enumerate(turns)
    )
    return conversation


def chat(*texts, **fields):
    turns = [{"role": ("user", "assistant")[index % 2], "text": text} for index, text in enumerate(texts)]
    return {"turns": turns, **fields}


def labelled(motive, **fields):
    answers = [{"turn": 0, "question": "motive", "value": motive}]
    return chat(
        "Hi", "Hello", annotations=[{"scheme": "crd", "annotator": "a", "answers": answers}], **fields
    )


def jsonl(*lines):
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines).encode()


def as_file(data, name="chats.jsonl"):
    return SimpleUploadedFile(name, data)


def queue(dataset, data, name="chats.jsonl"):
    return add_file(dataset, as_file(data, name), actor=None, enqueue=False)


def finish(upload):
    run_job(upload.job_id)
    upload.refresh_from_db()
    return upload


def import_bytes(dataset, data, name="chats.jsonl"):
    return finish(queue(dataset, data, name))


def records(dataset):
    return [record for _pk, record in load_records(dataset.conversations.all())]


def report(upload):
    """Without the note that these short chats have no reply."""
    notes = upload.notes.exclude(message__startswith="Conversations with no reply")
    return list(notes.order_by("line", "pk").values_list("line", "kind"))


def stored_files():
    return [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]


def import_files(project, files, masking="patterns"):
    dataset = create_dataset(project=project, name="Chats", masking=masking, actor=None)
    for name, data in files.items():
        job = import_bytes(dataset, data, name).job
        assert (job.state, job.error) == ("done", "")
    return dataset


def add_chats(dataset, chats, name="chats.jsonl"):
    return import_bytes(dataset, jsonl(*chats), name)
