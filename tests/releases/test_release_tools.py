import json

import pytest

from annotation.releases.field_summary import survey_fields
from tests.factories.datasets import import_bytes, make_dataset
from tests.factories.exports import archive, make_release


def claude(tool):
    blocks = [
        {"type": "tool_use", "name": tool, "input": {"path": "zzname"}},
        {"type": "tool_result", "name": tool, "content": "zztext"},
        {"type": "text", "text": "Done"},
    ]
    messages = [{"sender": "human", "text": "Read it"}, {"sender": "assistant", "content": blocks}]
    return {"uuid": "one", "chat_messages": messages}


def chatgpt(tool):
    said = [("user", "all", "Read it"), ("assistant", tool, "zzname"), ("tool", "all", "zztext")]
    mapping = {
        str(at): {
            "parent": str(at - 1) if at else None,
            "message": {"author": {"role": role}, "recipient": to, "content": {"parts": [text]}},
        }
        for at, (role, to, text) in enumerate([*said, ("assistant", "all", "Done")])
    }
    return {"id": "one", "mapping": mapping, "current_node": "3"}


def imported(project, record):
    dataset = make_dataset(project, 0)
    import_bytes(dataset, json.dumps([record]).encode(), name="conversations.json")
    return dataset


def turns_of(dataset, version="1", **details):
    release = make_release(dataset, version=version, **details)
    return json.loads(archive(release).read("data/conversations.jsonl"))["turns"]


@pytest.mark.parametrize("export", [chatgpt, claude])
@pytest.mark.parametrize("tool", ["file_search", "some_new_connector"])
def test_an_accounts_tool_turns_are_opt_in_and_keep_their_place(project, export, tool):
    dataset = imported(project, export(tool))
    dataset.conversations.update(contributor={"id": "named"})
    assert [turn["text"] for turn in turns_of(dataset)] == ["Read it", "", "", "Done"]
    assert "turns.tools" in [each.name for each in survey_fields(dataset).fields]
    call, result = turns_of(dataset, "2", fields=["turns.tools"])[1:3]
    assert "zzname" in call["text"]
    assert result["text"] == "zztext"


@pytest.mark.parametrize(
    "kept", [{}, {"contributor": None, "meta": {"time": "2024-03-05", "updated": "2024-03-06"}}]
)
def test_an_accounts_chat_is_known_without_its_file(project, kept):
    dataset = imported(project, claude("view"))
    dataset.conversations.update(upload=None, **kept)
    assert "zz" not in str(turns_of(dataset))


def test_edited_prompts_bring_no_tool_turn_from_another_branch(project):
    dataset = imported(project, claude("view"))
    other = {"text": "zzbranch", "meta": {"role": "tool"}}
    dataset.conversations.get().turns.filter(index=3).update(alternatives=[other])
    assert "zz" not in str(turns_of(dataset, fields=["turns.edits"]))


def test_a_developers_tool_turns_leave_by_default(project):
    said = {"user": "Read it", "tool": "zztext", "assistant": "Done"}
    messages = [{"role": role, "content": text} for role, text in said.items()]
    messages[1]["name"] = "file_search"
    dataset = imported(project, {"messages": messages})
    assert [turn["text"] for turn in turns_of(dataset)] == list(said.values())
