"""Each string in a file becomes a turn, an alternative, a label or metadata, or is named in the report."""

import re

import pytest

from datasets.formats import READERS, Found, Note, read
from tests.privacy.format_samples import planted_files, samples
from tests.privacy.markers import Markers, words_in

NEW = r"\(new (key|field)\)"
# By reader, words of its report and the places in the file that those words account for.
NAMED = {
    "chatgpt": {
        "not shown in the chat": r"= Unseen|parts\.0 = $",
        "Ids, status, settings and other fields": rf"{NEW}|\.(id|parent|children\.\d+|status|metadata\..*) =",
    },
    "claude": {
        "not shown in the chat": r"= Unseen|\.summary =",
        "Thinking, ids, the details of uploads": rf"{NEW}|(thinking|id|_at|stamp|file_\w+) =",
        "no messages to show": r"json\.2\.",
    },
    "label_studio": {
        "quoted text of spans and other fields": rf"{NEW}|\.(id|origin|updated_at|value\.text) ="
    },
    "gemini": {"Places, files' names and other fields": rf"{NEW}|header|products|locationInfos|subtitles"},
    "open_webui": {
        "not shown in the chat": "= Unseen",
        "Ids, settings, sources and other fields": rf"{NEW}|\.(currentId|id) =",
    },
    **{
        reader: {"Spans' and raters' ids, and other fields": rf"{NEW}|spanId|authorUserId"}
        for reader in ("opentelemetry", "langfuse", "langsmith")
    },
    "sharegpt": {"Of a rejected reply": rf"rejected\.{NEW}"},
    "openai": {"Of a tool call": rf"tool_calls.*{NEW}"},
    "oasst": {
        "other fields": NEW,
        "below an alternative": r"replies\.[1-9].*replies\.\d+\.(lang|message_id) =",
    },
    "convokit": {"utterances' ids, vectors and other fields": rf"speakers\.json|jsonl\.\d+\.({NEW}|id) ="},
    "wildchat": {"hashed_ip, header, country, state": r"\.(hashed_ip|header\..*|country|state) ="},
    "sillytavern": {
        "Pictures, settings, the authors' details on cards and other fields": rf"{NEW}|avatar|extensions"
        r"|creator|version|talkativeness|\.(chat|create_date|comment|position|api|gen_\w+|title) =|book\.name"
    },
    "personachat": {"Wrong candidates": r"\.candidates\."},
    "charactereval": {"no conversation names": "林船长"},
    "rolebench": {"no conversation names": r"desc\.json"},
    "crd": {"label was dropped": r"0\.Bot Naturalness|1\.User Motive"},
}
# By reader, the places that repeat what the file says elsewhere, where it is kept.
COPIES = {
    "claude": r"chat_messages\.\d+\.text =",
    # The swipe that was shown is the message itself.
    "sillytavern": r"card\.json\.\w+ =|\.(user_name|character_name) ="
    r"|(1\.swipes\.0|3\.swipe\w+\.1|7\.swipe\w+\.0)\b",
    "dissatisfaction": r"(_chatgpt_response|tactic_prompt) =",
}


@pytest.mark.parametrize("reader", READERS)
def test_each_string_is_kept_or_named_in_the_report(shared, tmp_path, reader):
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
        assert not lost, "\n".join(lost)
