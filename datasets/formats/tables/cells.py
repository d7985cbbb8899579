"""A whole conversation in one cell: a list of messages, or a transcript."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from datasets.formats.column_names import NAMES, title_key
from datasets.formats.records import BadRecord
from datasets.formats.speakers import known_role
from datasets.formats.transcript_lines import Said, split_transcript

_PREFIX = re.compile(r"\s*\**([^\W\d][\w .-]{0,29}?)\**\s*[:：]\**\s*")
_LIST = re.compile(r"""\s*(\{\s*["']\w+["']\s*:\s*)?\[\s*[\[{"']""")


def prefixed_turn(cell: str) -> tuple[str, str] | None:
    """The label and the text of a cell such as "Bot: Hello"."""
    match = _PREFIX.match(cell)
    return (match[1], cell[match.end() :]) if match and known_role(match[1]) else None


def holds_conversation(cell: str) -> bool:
    try:
        said = [turn for turn in read_cell(cell, {}) if turn.label]
    except BadRecord:
        return False
    if _LIST.match(cell):
        # A list of bare words is more likely to be tags.
        return any(turn.label not in ("A", "B") or " " in turn.text for turn in said)
    return len(said) > 1 and sum(bool(known_role(turn.label)) for turn in said) + len(said) > 2


def read_cell(cell: str, chosen: Mapping[str, str]) -> list[Said]:
    if _LIST.match(cell):
        return _messages(_parse(cell))
    said = split_transcript(cell, chosen)
    if not said:
        raise BadRecord("The cell holds neither a list of messages nor a transcript")
    return said


def read_history(cell: str, chosen: Mapping[str, str], last: str) -> list[Said] | None:
    """None for a cell that is plain text. A list of bare texts alternates, up to a turn of `last`."""
    if re.fullmatch(r"\s*(?:\[\s*])?\s*", cell):
        return []
    try:
        said = read_cell(cell, chosen)
    except BadRecord:
        return [Said(0, *turn)] if (turn := prefixed_turn(cell)) else None
    # Words before a dialogue ask something about it.
    if not said or not said[0].label:
        return None
    if _LIST.match(cell) and {turn.label for turn in said} <= {"A", "B"}:
        other = "assistant" if last == "user" else "user"
        return [Said(0, other if (len(said) - n) % 2 == 0 else last, t.text) for n, t in enumerate(said)]
    # A prompt for a base model ends with an empty turn.
    return [turn for turn in said if turn.text.strip()]


def awaits_reply(cells: list[str]) -> bool:
    """Whether a column's cells are chats so far, which end with the user."""
    histories = [said for cell in cells if (said := read_history(cell, {}, "user"))]
    ending = [said for said in histories if known_role(said[-1].label) == "user"]
    return len(ending) * 2 >= len(cells) and any(map(holds_conversation, cells))


def listed_messages(cell: str) -> list[Said] | None:
    """The messages of a cell that is a list of them, or one alone, each with a known role."""
    text = f"[{cell}]" if cell.lstrip().startswith("{") and not _LIST.match(cell) else cell
    try:
        said = _messages(_parse(text)) if _LIST.match(text) else []
    except BadRecord:
        return None
    is_chat = all(turn.label not in ("A", "B") and known_role(turn.label) for turn in said)
    return said if said and is_chat else None


def bare_texts(cell: str) -> list[str] | None:
    try:
        items = _parse(cell) if _LIST.match(cell) else None
    except BadRecord:
        return None
    is_texts = isinstance(items, list) and all(isinstance(item, str | None) for item in items)
    return [item or "" for item in items or ()] if is_texts else None


def _parse(cell: str) -> Any:
    try:
        return json.loads(cell, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        pass
    # pandas saves a list as Python writes it, and an array with line breaks in place of commas.
    try:
        return ast.literal_eval(re.sub(r"}\n\s*{", "}, {", cell.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise BadRecord("The cell's list of messages is not valid JSON, or is cut short") from None


def _messages(items: Any) -> list[Said]:
    if isinstance(items, dict) and len(items) == 1:
        items = next(iter(items.values()))
    if not isinstance(items, list):
        raise BadRecord("The cell holds no list of messages")
    if all(isinstance(item, str) for item in items):
        prefixed = [turn for item in items if (turn := prefixed_turn(item))]
        if len(prefixed) == len(items):
            return [Said(0, *turn) for turn in prefixed]
        return [Said(0, "AB"[index % 2], item) for index, item in enumerate(items)]
    return [said for number, item in enumerate(items, 1) for said in _message(item, number)]


def _message(item: Any, number: int) -> list[Said]:
    if isinstance(item, list) and len(item) == 2 and all(isinstance(half, str | None) for half in item):
        first, second = item[0] or "", item[1] or ""
        if known_role(first):
            return [Said(0, first, second)]
        return [Said(0, "user", first), Said(0, "assistant", second)]
    if isinstance(item, dict):
        keys = {title_key(str(key)): key for key in item}
        role, text, prompt, reply = (
            next((keys[name] for name in NAMES[part] if name in keys), None)
            for part in ("role", "text", "prompt", "reply")
        )
        # {"type": "text", "text": ...} is a part of a message, not a message.
        if role and role.lower() == "type" and not known_role(str(item[role])):
            role = None
        used = (role, text) if role and text else (prompt, reply)
        meta = {str(key): value for key, value in item.items() if key not in used and value is not None}
        if role and text and isinstance(item[role], str | int):
            return [Said(0, str(item[role]), _content(item[text]), meta)]
        if prompt and reply:
            return [
                Said(0, "user", _content(item[prompt])),
                Said(0, "assistant", _content(item[reply]), meta),
            ]
    raise BadRecord(f"Message {number} in the cell has no role or no text")


def _content(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(_content, value)))
    if isinstance(value, dict):
        return _content(value.get("text") or value.get("parts") or value.get("content"))
    return "" if value is None else str(value)
