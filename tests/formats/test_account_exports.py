import json

import pytest

from datasets.formats import UnreadableFile
from datasets.formats.account_exports.base import LEFT_OUT, was_account_export
from tests.samples.account_exports import CANVAS, GEMINI, REFUSED, SAMPLES, UPLOAD, activity, said, zipped


@pytest.fixture
def sample(load):
    return lambda name: load(SAMPLES[name][0], name=name)


def owners(result):
    return {record["contributor"]["id"] for record in result.records}


@pytest.mark.parametrize("name", SAMPLES)
def test_an_export_gives_what_was_on_screen_and_no_more(sample, name):
    result = sample(name)
    assert sorted(said(record["turns"]) for record in result.records) == sorted(SAMPLES[name][1])
    assert "UNSEEN" not in str([result.records, result.notes])
    assert all(map(was_account_export, result.records))
    assert len(owners(result)) == (2 if name == "chat-export-1.json" else 1)


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_with_no_chats_says_what_to_add_instead(load, name):
    content, words, _ = REFUSED[name]
    with pytest.raises(UnreadableFile, match=words):
        load(content, name=name)


def test_exports_side_by_side_are_different_people_and_hide_no_other_file(load):
    files = {"p1.zip": SAMPLES["portal.zip"][0], "p2.zip": SAMPLES["takeout.zip"][0], "p3.json": UPLOAD}
    result = load(zipped(files), name="study.zip")
    assert (len(result.records), len(owners(result))) == (6, 3)


def test_a_chat_stored_with_its_canvas_markers_is_still_a_duplicate(sample):
    assert sample("research.json").found[1].as_written["turns"][1]["text"] == CANVAS


def test_gemini_keeps_drafts_and_names_what_it_leaves_out(sample):
    result = sample("MyActivity.json")
    turns = [turn for record in result.records for turn in record["turns"]]
    assert [other["text"] for turn in turns for other in turn["alternatives"]] == ["Five."]
    notes = " ".join(note.message for note in result.notes)
    for words in ("canvases and feedback, were left out: 2.", "Attached files", "a conversation of its own"):
        assert words in notes


def test_a_later_takeout_has_the_same_ids_and_owner(load, sample):
    first = sample("MyActivity.json")
    later = load(json.dumps([activity("Prompted New", 30, "Yes"), *GEMINI]), name="later.json")
    assert {record["id"] for record in first.records} < {record["id"] for record in later.records}
    assert owners(first) == owners(later)


def test_a_prompt_in_an_unknown_language_stays_whole(load):
    result = load(json.dumps([activity("Kysyit tee: musta?", 1, "<p>Kyllä</p>")]))
    assert result.texts == ["Kysyit tee: musta?", "Kyllä"]
    assert any("Prompted" in note.message for note in result.notes)


def test_open_webui_keeps_tools_and_feedback(sample):
    result = sample("chat-export-1.json")
    turns = result.records[0]["turns"]
    tools = [turn["text"] for turn in turns if turn["role"] == "tool"]
    assert tools == ['brew_time({"tea": "green"})', "120 > 60"]
    assert (turns[-1]["meta"]["rating"], turns[-1]["meta"]["comment"]) == (-1, "Too short")
    assert LEFT_OUT in [note.message for note in result.notes]


def test_one_export_folder_inside_another_is_read(load):
    files = {}
    for folder in ("p1", "p1/p2"):
        files |= {f"{folder}/conversations.json": UPLOAD, f"{folder}/user.json": {"id": folder}}
    assert len(owners(load(zipped(files), name="study.zip"))) == 2


def test_odd_html_in_one_reply_costs_no_other_chat(load):
    replies = ("<![x y", "<ol start='²'><li>a", "https://example.org")
    result = load(json.dumps([activity("Prompted Hi", n, reply) for n, reply in enumerate(replies)]))
    assert result.texts == ["Hi", "<![x y", "Hi", "https://example.org"]
    assert [note.kind for note in result.notes].count("skipped") == 1
