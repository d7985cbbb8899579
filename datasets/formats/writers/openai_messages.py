"""OpenAI's chat format: {"messages": [...]} a line, with the labels beside the messages."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

from datasets.formats.records import ConversationRecord, TurnRecord
from datasets.formats.writer import DEFAULTS, WriteOptions, Writer
from datasets.formats.writers.chat_labels import Object, Omissions, in_key_order, json_line

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_CALL = re.compile(r"([^(]+)\((.*)\)", re.DOTALL)
_REQUEST_KEYS = ("tools", "functions", "parallel_tool_calls")


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    omitted = Omissions()
    for record in records:
        messages, places = as_messages(record["turns"])
        line: Object = {"id": record["id"], "messages": messages}
        line |= {key: in_key_order(record["meta"][key]) for key in _REQUEST_KEYS if key in record["meta"]}
        if options.splits:
            line["split"] = record["split"]
        if record["annotations"]:
            line["annotations"] = [
                in_key_order({**annotation, "answers": _placed(annotation["answers"], places)})
                for annotation in record["annotations"]
            ]
        if record.get("resolutions"):
            line["resolutions"] = in_key_order(_placed(record["resolutions"], places))
        omitted["Alternative replies left out"] += sum(len(turn["alternatives"]) for turn in record["turns"])
        omitted["Tool results that follow no call, and so have no tool_call_id"] += sum(
            message["role"] == "tool" and "tool_call_id" not in message for message in messages
        )
        file.write(json_line(line) + b"\n")
    return omitted.notes()


def as_messages(turns: Sequence[TurnRecord]) -> tuple[list[Object], list[int]]:
    """The messages, and which of them holds each turn. Calls that follow one another share a message."""
    messages: list[Object] = []
    places = []
    unanswered: list[Object] = []
    for index, turn in enumerate(turns):
        meta = turn["meta"]
        if turn["role"] != "tool":
            unanswered.clear()
            messages.append(_spoken(turn))
        elif meta.get("kind") == "call" and (parts := _CALL.fullmatch(turn["text"])):
            function = {"name": parts[1], "arguments": parts[2]}
            unanswered.append({"id": f"call_{index}", "type": "function", "function": function})
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            messages[-1].setdefault("tool_calls", []).append(unanswered[-1])
        else:
            messages.append({"role": "tool", "content": turn["text"]})
            if isinstance(name := meta.get("tool"), str) and _NAME.fullmatch(name):
                messages[-1]["name"] = name
            if unanswered:
                call = next((call for call in unanswered if call["function"]["name"] == name), unanswered[0])
                unanswered.remove(call)
                messages[-1]["tool_call_id"] = call["id"]
        places.append(len(messages) - 1)
    return messages, places


def _spoken(turn: TurnRecord) -> Object:
    message: Object = {"role": turn["role"], "content": turn["text"]}
    if turn["speaker"] and _NAME.fullmatch(turn["speaker"]):
        message["name"] = turn["speaker"]
    if turn["role"] == "assistant" and turn["meta"].get("weight") in (0, 1):
        message["weight"] = int(turn["meta"]["weight"])
    return message


def _placed(labels: Iterable[Mapping[str, Any]], places: list[int]) -> list[Object]:
    return [
        {**label, "message": None if label["turn"] is None else places[label["turn"]]} for label in labels
    ]


WRITER = Writer(
    "OpenAI messages",
    "jsonl",
    "application/x-ndjson",
    write,
    cannot_hold="Metadata, personas, contributors, alternatives and masks. "
    "Labels stand beside the messages, under keys that are not part of OpenAI's format.",
)
