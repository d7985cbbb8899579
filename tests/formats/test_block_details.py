import json

import pytest

from datasets import formats

DOCUMENT = {"type": "document", "title": "MORE", "source": {"type": "text", "data": "MORE text"}}
BLOCKS = [
    DOCUMENT,
    {"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": "MORE"}]}},
    {"type": "document", "context": "MORE", "source": {"type": "base64", "data": "BYTES"}},
    {"document": {"name": "MORE", "source": {"text": "MORE", "bytes": "BYTES"}}},
    {"type": "file", "file": {"filename": "MORE", "file_data": "BYTES"}},
    {"type": "input_audio", "input_audio": {"data": "BYTES"}, "transcript": "MORE"},
    {"type": "image_url", "image_url": {"url": "data:image/png;base64,BYTES"}, "alt": "MORE"},
    {"type": "text", "text": "Fine", "citations": [{"type": "char_location", "cited_text": "MORE"}]},
    {"type": "text", "text": {"value": "Fine", "annotations": [{"text": "MORE"}]}},
    {"type": "tool_result", "content": [DOCUMENT]},
    {"type": "tool_result", "content": "120", "error": "MORE"},
    {"type": "mcp_tool_use", "name": "brew", "input": {}, "server_name": "MORE"},
]


def read(tmp_path, data):
    (path := tmp_path / "chat.json").write_text(json.dumps([data]))
    items = list(formats.read(path))
    [record] = [item.record for item in items if isinstance(item, formats.Found)]
    return record, " ".join(item.message for item in items if isinstance(item, formats.Note))


@pytest.mark.parametrize("block", BLOCKS)
def test_what_else_a_block_holds_is_kept_in_meta(tmp_path, block):
    record, notes = read(tmp_path, {"messages": [{"role": "user", "content": [block]}]})
    [turn] = record["turns"]
    assert str(turn["meta"]["blocks"]).count("MORE") == str(block).count("MORE")
    assert "MORE" not in turn["text"]
    assert "BYTES" not in str(record)
    assert "meta.blocks" in notes


def test_a_block_with_nothing_more_adds_nothing(tmp_path):
    blocks = [
        {"type": "text", "text": "Hi", "citations": [], "cache_control": {"type": "ephemeral"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "BYTES"}},
    ]
    record, notes = read(tmp_path, {"messages": [{"role": "user", "content": blocks}]})
    assert record["turns"][0]["meta"] == {}
    assert "meta.blocks" not in notes


@pytest.mark.parametrize(
    "chat",
    [
        {"chat_messages": [{"sender": "human", "content": BLOCKS}]},
        {
            "chat": {
                "history": {
                    "currentId": "a",
                    "messages": {
                        "a": {"role": "user", "content": BLOCKS, "parentId": None, "childrenIds": []}
                    },
                }
            }
        },
    ],
)
def test_an_account_export_names_the_details_as_left_out(tmp_path, chat):
    record, notes = read(tmp_path, chat)
    assert "MORE" not in str(record)
    assert "Citations, embedded documents" in notes


CITED = {"citationsContent": {"content": [{"text": "two minutes"}], "citations": [{"title": "MORE"}]}}


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"text": "Brew for "}, CITED, {"text": "."}]},
        {"content": [{"citationsContent": {"content": [{"text": "Brew for "}, {"text": "two minutes."}]}}]},
        {"content": [{"guardContent": {"text": {"text": "Brew for two minutes."}}}]},
        {"content": [{"type": "output_audio", "data": "BYTES", "transcript": "Brew for two minutes."}]},
        {"content": None, "audio": {"data": "BYTES", "transcript": "Brew for two minutes."}},
    ],
)
def test_words_that_a_block_wraps_are_the_turns_text(tmp_path, message):
    record, _ = read(tmp_path, {"messages": [{"role": "assistant"} | message]})
    [turn] = record["turns"]
    assert turn["text"] == "Brew for two minutes."
    assert "minutes" not in str(turn["meta"])
    assert "BYTES" not in str(turn)
    assert ("MORE" in str(turn["meta"])) == ("MORE" in str(message))


def test_open_webuis_output_has_the_tools_of_any_responses_item(tmp_path):
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "MORE"}]},
        {"type": "web_search_call", "action": {"query": "tea"}},
        {"type": "function_call", "call_id": "k", "name": "search_memories", "arguments": "MORE"},
        {"type": "function_call_output", "id": "x", "call_id": "k", "output": "MORE"},
        {"type": "message", "content": [{"type": "output_text", "text": "Two."}]},
    ]
    message = {"role": "assistant", "output": output, "parentId": None}
    record, _ = read(tmp_path, {"chat": {"history": {"currentId": "a", "messages": {"a": message}}}})
    assert [turn["text"] for turn in record["turns"]] == ['web_search({"query": "tea"})', "Two."]
    assert "MORE" not in str(record)
