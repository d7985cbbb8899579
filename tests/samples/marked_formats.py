"""A sample of each format that Turnmark reads, and the planting of a marker in each of its strings."""

import csv
import io
import json
import re
from dataclasses import dataclass

from datasets.formats.writers import excel
from tests.samples import marked_traces

# A file with other values under these keys is refused, or is not the same kind of file.
STRUCTURE = re.compile(
    r"\.(role|sender|from|type|content_type|recipient|spec|kind|source|to_name|start|end|tactic_type)$"
    r"|mapping.*author\.name$|chat_messages.*content\.\d+\.name$|dialogue\.\d+\.author$"
    r"|opentelemetry.*\.key$|langsmith.*\.run_type$"
    r"|pchatbot.*\.(poster|responder|time|later)$"
)
# What points at something else gets the marker of what it points at.
LINKS = re.compile(
    r"(id|parent|current_node|reply_to|speaker|user id)$|\.(children|history|candidates)\.\d+$"
    r"|sillytavern.*\.name$",
    re.IGNORECASE,
)
# A marker's place ends in the text that it was put after. These samples' own texts say what they are.
UNSEEN = r"= Unseen|claude.*\.(summary|thinking) =|wildchat.*\.(hashed_ip|country|state|header\..*) ="


@dataclass
class Sample:
    """`shown` and `labels` match the fields that may be shown for labelling, and those that are labels."""

    reader: str
    files: dict
    shown: str
    labels: str = "(?!)"


def samples(shared):
    def load(name, *picked):
        text = (shared / "data" / name).read_text(encoding="utf-8-sig")
        if name.endswith(".csv"):
            data = list(csv.DictReader(io.StringIO(text)))
        elif name.endswith(".jsonl") and not text.startswith("["):
            data = [json.loads(line) for line in text.splitlines() if line.strip()]
        else:
            data = json.loads(text)
        return [data[index] for index in picked] if picked else data

    def public(name, *picked):
        return {name.rpartition("/")[2]: load(f"formats/{name}", *picked)}

    corpus = "convokit/written_corpus"
    dialogue = load("formats/personachat/personachat_self_original.json")["train"][0]
    tree = min(load("formats/oasst/en_tree.jsonl"), key=lambda tree: abs(len(str(tree)) - 8000))
    return [
        Sample(
            "jsonl",
            {"chats.jsonl": [_TURNMARK]},
            r"turns\.\d+\.(text|speaker|alternatives\.\d+\.text)|personas\.\d+\.(speaker|lines|attributes)",
            r"(annotations\.\d+\.answers\.0|resolutions\.0)\.(question|value)|\.(scheme|method)",
        ),
        Sample(
            "chatgpt",
            {"conversations.json": [*load("formats/chatgpt_export/chatgpt-tree.json"), _chatgpt()]},
            r"content\.parts",
        ),
        Sample(
            "claude",
            {"conversations.json": [*load("formats/claude_export/written_branches_and_tools.json"), _CLAUDE]},
            r"chat_messages\.\d+\.(text|content\.\d+\.(text|input|content))",
        ),
        Sample("gemini", {"MyActivity.json": [_GEMINI]}, r"\.(title|html)"),
        Sample("open_webui", {"chat-export.json": [_OPEN_WEBUI]}, r"history\.messages\.\w+\.content"),
        Sample(
            "label_studio",
            public("label_studio/written_paragraphs_export.json", 0),
            r"dialogue\.\d+\.text",
            r"result\.\d+\.(from_name|value\.(choices|paragraphlabels))",
        ),
        Sample("opentelemetry", {"spans.jsonl": [marked_traces.OTLP]}, r"attributes\.[01]\.value"),
        Sample(
            "langfuse",
            {"traces.jsonl": [marked_traces.LANGFUSE]},
            r"\.content",
            r"scores\.0\.(name|stringValue)",
        ),
        Sample("langsmith", {"runs.jsonl": [marked_traces.LANGSMITH]}, r"\.content"),
        Sample("calls", {"calls.jsonl": [marked_traces.CALL]}, r"\.content"),
        Sample(
            "huggingface",
            {"train.jsonl": [dict.fromkeys(("meta", "personas", "contributor")) | _HUGGING_FACE]},
            r"turns\.\d+\.text",
        ),
        Sample(
            "excel",
            {"export.xlsx": [_EXCEL]},
            r"turns\.\d+\.text",
            r"answers\.0\.(question|value)|\.scheme",
        ),
        Sample("oasst", {"trees.jsonl": [tree]}, r"\.text"),
        Sample(
            "convokit",
            public(f"{corpus}/utterances.jsonl")
            | public(f"{corpus}/conversations.json")
            | public(f"{corpus}/speakers.json"),
            r"\.(text|speaker)",
        ),
        Sample("wildchat", public("wildchat/written_wildchat_1m.jsonl", 0), r"\.content"),
        Sample(
            "preferences",
            {"pairs.jsonl": load("misread/dpo-message-lists.jsonl", 0)},
            r"\.(prompt|content)",
        ),
        Sample("sharegpt", public("sharegpt/dpo_en_demo.json", 0), r"\.value"),
        Sample(
            "openai",
            public("openai_messages/written_tool_results.jsonl", 0),
            r"messages\.\d+\.(content|tool_calls\.\d+\.function\.(name|arguments))",
        ),
        Sample(
            "sillytavern",
            public("sillytavern/written_chat_swipes.jsonl") | public("sillytavern/Seraphina.card.json"),
            r"\.(mes|name|swipes)|data\.(description|personality|scenario|first_mes|mes_example"
            r"|system_prompt|post_history_instructions|character_book\.entries\.\d+\.(keys|content))",
        ),
        Sample(
            "dissatisfaction",
            {"sample.json": load("dissatisfaction/sample.json")},
            r"chat_log\.\d+\.content",
            r"dissatisfaction_responses\.\d+\.(dissatisfaction_reason|tactics\.\d+\.tactic_\w+)",
        ),
        Sample(
            "personachat",
            {"chats.json": {"train": [dialogue | {"utterances": dialogue["utterances"][:2]}]}},
            r"\.(personality|history|candidates\.19)",
        ),
        Sample(
            "hpd",
            {"en.json": {"dialogue-1": load("formats/hpd/written_en.json")["dialogue-1"]}},
            r"\.(speakers|scene|dialogue\.|\w+_response|attributes|relations with Harry)",
        ),
        Sample(
            "charactereval",
            public("charactereval/written_generation.jsonl", 0)
            | public("charactereval/written_character_profiles.json"),
            r"\.(context|model_output|novel_name)|profiles\.json",
        ),
        Sample(
            "rolebench",
            public("rolebench/written_role_specific.jsonl", 0) | public("rolebench/written_desc.json"),
            r"\.(question|generated)|desc\.json",
        ),
        Sample("pchatbot", {"posts.txt": [_PCHATBOT]}, r"\.(post|response)"),
        Sample(
            "crd",
            {"boss.csv": load("crd/boss.csv", 0, 1)},
            r"\.Conversation",
            r"\.(User Motive|Bot Naturalness)",
        ),
        Sample("table", {"turns.csv": _TABLE}, r"\.(text|speaker)"),
        Sample("transcript", {"chat.txt": ["User: Is it far?", "Assistant: A mile."] * 2}, r"chat\.txt"),
    ]


def planted_files(sample, plant):
    """Pairs of a name and its content. `plant` takes a place and gives a new marker."""
    linked = {}

    def marked(text, path):
        if STRUCTURE.search(path):
            return text
        if not LINKS.search(path):
            return f"{text} {plant(f'{path} = {text[:20]}')}".lstrip()
        if text and text not in linked:
            linked[text] = f"{text}-{plant(f'{path} = {text[:20]}')}"
        return linked.get(text, text)

    def walk(value, path, is_json):
        if isinstance(value, str):
            return marked(value, path)
        if isinstance(value, list):
            return [walk(item, f"{path}.{index}", is_json) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        walked = {key: walk(item, f"{path}.{key}", is_json) for key, item in value.items()}
        if is_json and any(isinstance(item, str) for item in value.values()):
            # The field that the format gains next year.
            walked[plant(f"{path}.(new key) =")] = plant(f"{path}.(new field) =")
        return walked

    def rekeyed(value):
        if isinstance(value, dict):
            return {linked.get(key, key): rekeyed(item) for key, item in value.items()}
        return list(map(rekeyed, value)) if isinstance(value, list) else value

    files = {
        name: walk(data, f"{sample.reader}/{name}", ".json" in name) for name, data in sample.files.items()
    }
    return [(name, _written(name, rekeyed(data))) for name, data in files.items()]


def _written(name, data):
    if name.endswith(".xlsx"):
        excel.write(data, file := io.BytesIO())
        return file.getvalue()
    return _as_text(name, data).encode()


def _as_text(name, data):
    if name.endswith(".json"):
        return json.dumps(data, ensure_ascii=False)
    if name.endswith(".jsonl"):
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in data)
    if name.endswith(".txt"):
        return "".join((line if isinstance(line, str) else "\t".join(line.values())) + "\n" for line in data)
    text = io.StringIO()
    csv.writer(text).writerows([data[0], *(row.values() for row in data)])
    return text.getvalue()


def _chatgpt():
    def message(role, text, name=None, **more):
        content = {"content_type": "text", "parts": [text]}
        return {"author": {"role": role, "name": name}, "content": content} | more

    profile = {
        "content_type": "user_editable_context",
        "user_profile": "Unseen",
        "user_instructions": "Unseen",
    }
    about = {"user_context_message_data": {"about_user_message": "Unseen"}}
    nodes = {
        "n1": (None, message("system", "Unseen instructions", metadata=about)),
        "n2": ("n1", message("user", "", content=profile)),
        "n3": ("n2", message("user", "Edited away")),
        "n4": ("n3", message("assistant", "Unseen memory of the edit", recipient="bio")),
        "n5": ("n2", message("user", "I cannot sleep")),
        "n6": ("n5", message("assistant", "Unseen memory", recipient="bio")),
        "n7": ("n6", message("tool", "Unseen receipt", name="bio")),
        "n8": ("n7", message("assistant", "Since when?")),
    }
    mapping = {key: {"id": key, "parent": parent, "message": item} for key, (parent, item) in nodes.items()}
    return {"id": "sleep", "title": "Sleep", "mapping": mapping, "current_node": "n8"}


_CLAUDE = {
    "uuid": "sleep",
    "name": "Sleep",
    "chat_messages": [
        {"sender": "human", "text": "I cannot rest"},
        {
            "sender": "assistant",
            "content": [
                {"type": "tool_use", "id": "t", "name": "memory_user_edits", "input": {"control": "Unseen"}},
                {"type": "tool_result", "tool_use_id": "t", "content": "Unseen"},
                {"type": "text", "text": "Since when?"},
            ],
        },
    ],
}
_GEMINI = {
    "header": "Gemini Apps",
    "products": ["Gemini Apps"],
    "title": "Prompted I cannot doze",
    "subtitles": [{"name": "Unseen file"}],
    "locationInfos": [{"name": "Unseen place"}],
    "safeHtmlItem": [{"html": "<p>Since when?</p>"}, {"html": "<p>How long?</p>"}],
}
_OPEN_WEBUI = {
    "id": "nap",
    "user_id": "Unseen",
    "title": "Nap",
    "chat": {
        "params": {"system": "Unseen instructions"},
        "history": {
            "currentId": "w2",
            "messages": {
                "w1": {"id": "w1", "parentId": None, "role": "user", "content": "I cannot nap"},
                "w2": {
                    "id": "w2",
                    "parentId": "w1",
                    "role": "assistant",
                    "content": "Since when?",
                    "userContext": "Unseen memory",
                    "sources": [{"document": ["Unseen file"]}],
                },
            },
        },
    },
}
_TURNMARK = {
    "id": "own",
    "meta": {"title": "Tides", "PROLIFIC_PID": "5f3a9c1e", "deep": [{"note": "Deep"}]},
    "contributor": {"id": "pilot", "answers": [{"question": "job", "value": "Harbour pilot"}]},
    "personas": [{"speaker": "Ida", "kind": "persona", "lines": ["I row."], "attributes": {"home": "Quay"}}],
    "turns": [
        {"role": "user", "text": "High tide?", "speaker": "Ida", "alternatives": [{"text": "Edited away"}]},
        {
            "role": "assistant",
            "text": "At noon.",
            "meta": {"model": "small"},
            "alternatives": [{"text": "At one.", "meta": {"model": "large"}}],
        },
    ],
    "annotations": [
        {
            "scheme": "own",
            "annotator": "Rater",
            "source": "expert",
            "meta": {"note": "Tired"},
            "answers": [{"turn": 1, "question": "fault", "value": "None"}],
        }
    ],
    "resolutions": [{"scheme": "own", "turn": 1, "question": "fault", "value": "None", "method": "vote"}],
}
_HUGGING_FACE = {
    "id": "hub",
    "turns": [{"role": "user", "text": "Low tide?"}, {"role": "assistant", "text": "At six."}],
}
_EXCEL = _HUGGING_FACE | {
    "meta": {"title": "Ebb"},
    "annotations": [
        {
            "scheme": "tides",
            "annotator": "Ida",
            "source": "expert",
            "answers": [{"turn": 1, "question": "right", "value": "yes"}],
        }
    ],
}
_PCHATBOT = {
    "post": "番茄 红 了",
    "poster": "9002",
    "time": "607100200",
    "response": "恭喜",
    "responder": "2",
    "later": "607100900",
}
_TABLE = [
    {"conversation_id": "t1", "PROLIFIC_PID": "60b2d4e6", "role": role, "speaker": name, "text": text}
    | {"note": "A note"}
    for role, name, text in (("user", "Ida", "Which bus?"), ("assistant", "Helper", "The red one."))
]
