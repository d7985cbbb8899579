"""Each string in a file becomes a turn, an alternative, a label or metadata, or is named in the report."""

import re

import pytest

from datasets.formats import READERS, Found, Note, left_out, read
from datasets.formats.records import FieldsNote
from tests.samples.marked_formats import planted_files, samples
from tests.support.markers import Markers, words_in

NEW = r"\(new (key|field)\)"
# By reader, words of its report and the places in the file that those words account for.
NAMED = {
    "chatgpt": {
        "not shown in the chat": r"= Unseen|parts\.0 = $",
    },
    "claude": {
        "not shown in the chat": r"= Unseen|\.summary =",
        "no messages to show": r"json\.2\.",
    },
    "open_webui": {
        "not shown in the chat": "= Unseen",
    },
    "sharegpt": {"Of a rejected reply": rf"rejected\.{NEW}"},
    "openai": {"Of a tool call": rf"tool_calls.*{NEW}"},
    "wildchat": {"hashed_ip, header, country, state": r"\.(hashed_ip|header\..*|country|state) ="},
    "crd": {"label was dropped": r"0\.Bot Naturalness|1\.User Motive"},
}
# By reader, the places that repeat what the file says elsewhere, where it is kept.
COPIES = {
    # Links between messages become the order of the turns.
    "chatgpt": r"\.(parent|children\.\d+) =",
    "open_webui": r"\.currentId =",
    "claude": r"chat_messages\.\d+\.(text|parent_message_uuid) =",
    # The swipe that was shown is the message itself.
    "sillytavern": r"card\.json\.\w+ =|\.(user_name|character_name) ="
    r"|(1\.swipes\.0|3\.swipe\w+\.1|7\.swipe\w+\.0)\b",
    "dissatisfaction": r"(_chatgpt_response|tactic_prompt) =",
}


def names_in(note):
    return note.message.rpartition(": ")[2].removesuffix(".").split(", ")


def is_under(place, names):
    return any(re.search(rf"[./]{re.escape(name)}[. ]", place.partition("=")[0]) for name in names)


@pytest.mark.parametrize("reader", READERS)
def test_each_string_is_kept_or_named_in_the_report(shared, tmp_path, monkeypatch, reader):
    # Each object of a sample gains a field of its own.
    monkeypatch.setattr(left_out, "_MAX_NAMED", 1000)
    monkeypatch.setattr(left_out, "_NAME", re.compile(rf"zq\w+|{left_out._NAME.pattern}"))
    for number, sample in enumerate(each for each in samples(shared) if each.reader == reader):
        markers, folder = Markers(), tmp_path / str(number)
        folder.mkdir()
        for name, content in planted_files(sample, markers.word):
            (folder / name).write_bytes(content)
        items = list(read(folder))
        report = " ".join(item.message for item in items if isinstance(item, Note))
        kept = words_in([item.record for item in items if isinstance(item, Found)])
        named = [places for words, places in NAMED.get(reader, {}).items() if words in report]
        excused = re.compile("|".join([*named, COPIES.get(reader, "(?!)")]))
        assert kept
        lost = [place for place in markers.named(markers.words() - kept) if not excused.search(place)]
        names = {name for item in items if isinstance(item, FieldsNote) for name in names_in(item)}
        # A new field's own key is a marker, and the only kind that a report may hold.
        keys = markers.at(r"\(new key\)")
        assert words_in(report) <= keys
        new = {markers.places[word].partition("(new")[0] for word in names & keys}
        lost = [
            place for place in lost if place.partition("(new")[0] not in new and not is_under(place, names)
        ]
        assert not lost, "\n".join(lost)
