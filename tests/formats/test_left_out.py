"""The report names the fields that this file had and its reader left out, and no others."""

import json

import pytest

from datasets.formats import read
from datasets.formats.records import FieldsNote

PARLAI = "1 your persona: i like tea.\n2 green?\ttwo."


def claude(**more):
    messages = [{"sender": "human", "text": "Green?"} | more, {"sender": "assistant", "text": "Two."}]
    return [
        {"uuid": "c1", "name": "Tea", "created_at": "2025-01-01T11:00:00.5+01:00", "chat_messages": messages}
    ]


def run(**more):
    return [{"id": "r1", "run_type": "llm", "inputs": {"input": "Thé\nvert?"}, "outputs": "Two."} | more]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (claude(), None),
        (claude(files=[], uuid=None), None),
        (claude(uuid="m1", mood_score="SECRET"), "mood_score, uuid"),
        (claude(home_town={"ann_lee": "SECRET"}), "home_town"),
        (claude(ann="SECRET"), "chat_messages"),
        (run(ann="SECRET"), "fields that are not named here"),
        (claude(**{"ann@example.org": "SECRET"}), "chat_messages"),
        (run(start_time="2025-01-01 10:00:00"), None),
        (run(inputs=json.dumps({"input": "Thé\nvert?"})), None),
        (run(total_cost=0.37), "total_cost"),
        (run(inputs={"input": "Green?", "Ann": "SECRET"}), "inputs"),
        (PARLAI, None),
        (f"{PARLAI}\t\tSECRET|two.", "candidates"),
    ],
)
def test_only_what_was_left_out_is_named(save, content, names):
    items = list(read(save(content if isinstance(content, str) else json.dumps(content))))
    notes = [item.message for item in items if isinstance(item, FieldsNote)]
    assert notes == ([f"Fields left out, wholly or in part: {names}."] if names else [])
    assert "SECRET" not in str(items)


def test_a_field_of_the_last_of_many_records_is_named(save):
    chats = [*(claude(text=f"Tea {n}?")[0] for n in range(300)), *claude(mood_score="calm")]
    assert list(read(save(json.dumps(chats))))[-1].message.endswith(": mood_score.")
