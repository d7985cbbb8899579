"""Who had each conversation, and what an account export holds that they never saw."""

import io
import json
import zipfile

import pytest

from datasets.formats import UnreadableFile
from datasets.formats.account_exports.base import LEFT_OUT

SECRET = "is recovering from gambling"


def people(result):
    return [record.get("contributor", {}).get("id") for record in result.records]


def message(role, text, *, name=None, **more):
    return {
        "author": {"role": role, "name": name},
        "content": {"content_type": "text", "parts": [text]},
    } | more


def chatgpt(id="c1", time=1700000000, nodes=None):
    nodes = nodes or {"u": (None, message("user", "Hi")), "a": ("u", message("assistant", "Hello"))}
    mapping = {key: {"parent": parent, "message": item} for key, (parent, item) in nodes.items()}
    return {"id": id, "create_time": time, "current_node": "a", "mapping": mapping}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "unseen",
    [
        message("assistant", SECRET, recipient="bio"),
        message("tool", SECRET, name="bio"),
        message("tool", SECRET, name="personal_context.search"),
        message("system", SECRET),
        message("user", SECRET, metadata={"is_user_system_message": True}),
        message("user", SECRET, metadata={"is_visually_hidden_from_conversation": True}),
        message("system", "", metadata={"user_context_message_data": {"about_user_message": SECRET}}),
        message("user", "", content={"content_type": "user_editable_context", "user_profile": SECRET}),
        message(
            "assistant", "", content={"content_type": "model_editable_context", "model_set_context": SECRET}
        ),
    ],
)
def test_what_chatgpt_did_not_show_is_left_out_of_every_branch(load, unseen):
    nodes = {
        "u": (None, message("user", "Hi")),
        "m": ("u", unseen),
        "a": ("m", message("assistant", "Hello")),
        "m2": ("u", unseen),
        "a2": ("m2", message("assistant", "Hey")),
        "m3": ("a2", unseen),
        "stray": ("gone", unseen),
    }
    result = load(json.dumps([chatgpt(nodes=nodes)]))
    assert result.texts == ["Hi", "Hello"]
    assert result.records[0]["turns"][1]["alternatives"] == [{"text": "Hey", "meta": {}}]
    assert SECRET not in json.dumps(result.records)
    assert [note.message for note in result.notes] == [LEFT_OUT]


def test_claudes_memory_is_left_out_and_its_other_tools_stay(load):
    blocks = [
        {"type": "tool_use", "id": "t1", "name": "memory_user_edits", "input": {"control": SECRET}},
        {"type": "tool_use", "id": "t2", "name": "web_search", "input": "tea"},
        {"type": "tool_result", "tool_use_id": "t1", "content": SECRET},
        {"type": "tool_result", "tool_use_id": "t2", "content": "Green"},
        {"type": "tool_result", "name": "conversation_search", "content": SECRET},
    ]
    messages = [
        {"sender": "human", "text": "Hi"},
        {"sender": "assistant", "content": blocks},
        {"sender": "assistant", "content": blocks[:1], "text": SECRET},
    ]
    result = load(json.dumps([{"uuid": "c", "summary": SECRET, "chat_messages": messages}]))
    assert result.texts == ["Hi", "web_search(tea)", "Green"]
    assert SECRET not in json.dumps(result.records)
    assert [note.message for note in result.notes] == [LEFT_OUT]
    whole = result.found[0].as_written
    assert (len(whole["turns"]), whole["meta"], "contributor" in whole) == (7, {"summary": SECRET}, False)


def test_an_account_keeps_its_id_in_a_later_export(load):
    def owners(files, **more):
        return set(people(load(zipped(files), name="export.zip", **more)))

    user = {"id": "user-Kx81", "email": "wren@example.org"}
    [first] = owners({"user.json": user, "conversations.json": [chatgpt(), chatgpt("c2")]})
    assert "wren" not in first
    assert "Kx81" not in first
    assert owners({"user.json": user, "conversations.json": [chatgpt("c3")]}) == {first}
    assert owners({"user.json": {"id": "user-Zz"}, "conversations.json": [chatgpt()]}) != {first}
    assert owners({"user.json": user, "conversations.json": [chatgpt()]}, options={"person": "P7"}) == {"P7"}

    old, new = chatgpt("old"), chatgpt("new", 1800000000)
    [bare] = people(load(json.dumps([old])))
    assert people(load(json.dumps([new, old]))) == [bare, bare]
    assert owners({"conversations-000.json": [new], "conversations-001.json": [old]}) == {bare}
    assert len(owners({"ann/conversations.json": [new], "bo/conversations.json": [old]})) == 2
    assert len(owners({"conversations-1.json": [new], "conversations-2.json": [old]})) == 2


def test_claudes_account_is_the_person(load):
    chats = [
        {"uuid": id, "account": {"uuid": account}, "chat_messages": [{"sender": "human", "text": "Hi"}]}
        for id, account in ("1x", "2x", "3y")
    ]
    first, second, third = people(load(json.dumps(chats)))
    assert first == second != third


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("chat,user_id,role,text\n1,gpt4,bot,Hi\n1,user7,user,Hi\n2,NA,user,Yo\n", ["user7", None]),
        ("participant,role,text\nP1,user,Hi\nP1,bot,Hello\nP2,user,Yo\nP2,bot,Hey\n", ["P1", "P2"]),
        (
            "email,role,text\na@x.org,user,Hi\na@x.org,bot,Hello\nb@x.org,user,Yo\nb@x.org,bot,Hey\n",
            ["a@x.org", "b@x.org"],
        ),
        ("user_id,Your Prolific ID,prompt,reply\n1,abc123,Hi there,Hello there\n", ["abc123"]),
        ("StartDate,ResponseId,prompt,reply\n2025-01-01,R_1,Hi there,Hello there\n", ["R_1"]),
        ("response_id,prolific_study_id,prompt,reply\nr1,s1,Hi there,Hello there\n", [None]),
        ("chat,participant,text\n1,User,Hi\n1,Bot,Hello\n", [None]),
        ("chat,user,assistant\n1,Hi there,Hello there\n", [None]),
    ],
)
def test_a_tables_person_column_is_guessed(load, table, expected):
    assert people(load(table)) == expected


def test_the_person_column_can_be_chosen_and_stays_metadata(load):
    table = "code,user_id,prompt,reply\nK9,u1,Hi there,Hello there\n"
    chosen = load(table, options={"columns": {"person": "code"}})
    assert (people(chosen), chosen.records[0]["meta"]) == (["K9"], {"code": "K9", "user_id": "u1"})
    assert people(load(table, options={"columns": {"person": ""}})) == [None]
    named = load(table, options={"person": "P7"})
    assert (people(named), named.places) == (["u1"], [(2, "kept")])
    with pytest.raises(UnreadableFile, match="Column C holds the chat's text"):
        load(table, options={"columns": {"person": "prompt"}})


def test_session_numbers_that_start_again_do_not_join_two_people(load):
    rows = [f"{who},{session},{role},Hi" for who, session in ("P1", "P2", "Q1") for role in ("user", "bot")]
    for order in (rows, rows[::2] + rows[1::2]):
        result = load("\n".join(["participant,session,role,text", *order]))
        assert [(each["id"], len(each["turns"])) for each in result.records] == [
            ("P-1", 2),
            ("P-2", 2),
            ("Q-1", 2),
        ]
        assert people(result) == ["P", "P", "Q"]


def test_a_groups_chat_stays_whole(load):
    result = load("chat,user_id,role,text\n1,ann,user,Hi\n1,b0t,bot,Hello\n1,bo,user,Yo\n1,b0t,bot,Hey\n")
    assert people(result) == ["ann"]
    assert "several people" in result.notes[0].message


def test_crd_ids_count_whole(load):
    rows = "".join(f"{id},H: Hi,convo\n" for id in ("116", "BOSS116", "116 (w-1)"))
    assert people(load("User ID,Conversation,User Motive\n" + rows)) == ["116", "BOSS116", "116"]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "user", "content": "Hi"}], "metadata": {"user_id": "u1"}},
        {"conversations": [{"from": "human", "value": "Hi"}], "user": {"id": "u1"}},
        {"conversation": [{"role": "user", "content": "Hi", "participant_id": "u1"}]},
        {"data": {"prompt": "Hi", "worker_id": "u1"}, "annotations": []},
        {"message_id": "m", "parent_id": None, "role": "prompter", "text": "Hi", "user_id": "u1"},
        {"id": "m", "speaker": "u1", "reply-to": None, "text": "Hi"},
    ],
)
def test_other_formats_name_the_person_by_their_user_id(load, record):
    result = load(json.dumps(record))
    assert people(result) == ["u1"]
    assert "contributor" not in result.found[0].as_written
