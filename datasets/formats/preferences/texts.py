"""A row's prompt and one of its replies as a conversation, from texts, transcripts or lists of messages."""

import re
from typing import Any

from datasets.formats.files.csv_reader import column_key
from datasets.formats.messages import message_turns
from datasets.formats.preferences.rows import columns_of, is_message, is_texts, unpacked, with_plain_prompt
from datasets.formats.preferences.sides import Side, spoken
from datasets.formats.records import BadRecord
from datasets.formats.structured import Object, make_turn, rest, role_of, text_of

_HH_LABEL = re.compile(r"(?:\A|\n\n)(Human|Assistant):")
_LABEL = re.compile(r"(?im)^(human|user|assistant|system):")


class RowReader:
    """Remembers which columns it has read, since the others are metadata."""

    def __init__(self, row: Object) -> None:
        self.row = with_plain_prompt(row)
        self.columns = columns_of(self.row)
        self.notes: list[str] = []
        self._used: set[str] = set()

    def get(self, part: str) -> Any:
        return self.columns.get(self.row, part)

    def take(self, part: str) -> Any:
        return self.take_column(self.columns.named.get(part))

    def take_column(self, title: str | None) -> Any:
        if title is None:
            return None
        self._used.add(title)
        return self.row[title]

    def unread(self) -> Object:
        return rest(self.row, self._used)

    def side(self, value: Any, at: str) -> Side:
        """The whole conversation that ends in this reply."""
        prompts, replies = (unpacked(cell, of_texts=True) for cell in (self.get("prompt"), value))
        if self._has_lists_of_exchanges() and (is_texts(prompts) or is_texts(replies)):
            # A list cut short is an error below, and any other text is the one exchange.
            prompts, replies = (
                [cell] if isinstance(cell, str) and not _is_broken_list(cell, beside=other) else cell
                for cell, other in ((prompts, replies), (replies, prompts))
            )
        if is_texts(prompts) and is_texts(replies):
            if len(prompts) != len(replies):
                raise BadRecord(f"{at} must have one reply for each prompt")
            self.take("prompt")
            turns = _exchanges(list(zip(prompts, replies, strict=True)))
        elif _is_broken_list(prompts, beside=replies) or _is_broken_list(replies, beside=prompts):
            raise BadRecord("A cell's list of prompts or replies is not valid JSON, or is cut short")
        else:
            turns = self._continued(unpacked(value), at)
        if isinstance(system := self.get("system"), str) and system.strip() and turns[0]["role"] != "system":
            turns.insert(0, make_turn("system", self.take("system")))
        return turns

    def _has_lists_of_exchanges(self) -> bool:
        """Copies of Arena's table unwrap some of its lists. Elsewhere, a list is what a model wrote."""
        if list(self.columns.sides) != ["a", "b"] or not self.columns.has("prompt"):
            return False
        if not (
            self.columns.model_title("a") or any(key.startswith("winner") for key in self.columns.titles)
        ):
            return False
        prompt, *sides = (
            unpacked(self.row[title], of_texts=True)
            for title in (self.columns.named["prompt"], *self.columns.sides.values())
        )
        return all(is_texts(cell) and len(cell) == 1 for cell in ([prompt] if is_texts(prompt) else sides))

    def _continued(self, value: Any, at: str) -> Side:
        opening, parts = self._opening()
        turns = _transcript(value)
        # Beside a plain prompt, a reply that starts with "User:" is one that writes a dialogue.
        is_transcript = turns and (
            not opening or _transcript(self.get("prompt")) or opening[-1]["text"].strip() == turns[0]["text"]
        )
        if not (turns := turns if is_transcript else self._turns(value, "assistant", at)):
            raise BadRecord(f"{at} is empty")
        if turns[0]["role"] not in ("user", "system"):
            if not opening:
                raise BadRecord("The record has replies but no prompt")
            turns = opening + turns
        elif opening and opening[0]["role"] == "system" != turns[0]["role"]:
            turns = opening[:1] + turns
        # A prompt that the side does not repeat stays in the metadata.
        said = {turn["text"].strip() for turn in turns}
        if all(turn["text"].strip() in said for turn in opening):
            self._used.update(self.columns.named[part] for part in parts)
        # UltraFeedback repeats the chosen side.
        if (again := self.columns.titles.get("messages")) and unpacked(self.row[again]) == value:
            self._used.add(again)
        return turns

    def _opening(self) -> tuple[Side, list[str]]:
        """What comes before the replies, and the parts that gave it."""
        prompt = unpacked(self.get("prompt"))
        if prompt in (None, "", []):
            return [], []
        parts, turns = ["prompt"], _transcript(prompt) or self._turns(prompt, "user", "prompt")
        if len(turns) > 1 and spoken(turns[-1:]) == [("assistant", "")]:
            turns.pop()
        is_split = column_key(self.columns.named["prompt"]) == "instruction"
        if is_split and isinstance(more := self.get("input"), str) and more.strip():
            turns[-1]["text"] += f"\n\n{more}"
            parts.append("input")
        history = unpacked(self.get("history"), of_texts=True)
        if not isinstance(history, list):
            return turns, parts
        if all(is_texts(pair) and len(pair) == 2 for pair in history):
            earlier = _exchanges(history)
        elif all(map(is_message, history)):
            earlier = self._turns(history, "user", "history")
        else:
            return turns, parts
        ends_in_prompt = spoken(earlier[-len(turns) :]) == spoken(turns)
        return earlier if ends_in_prompt else earlier + turns, [*parts, "history"]

    def _turns(self, value: Any, role: str, at: str) -> Side:
        if not isinstance(value, list | dict):
            return [make_turn(role, text_of(value, at))]
        turns = []
        for item in value if isinstance(value, list) else [value]:
            if not is_message(item):
                raise BadRecord(f"{at} must be text or a list of messages")
            if "role" not in item:
                item = {**rest(item, ("from", "value")), "role": item["from"], "content": item["value"]}
            # An empty reply is one that can lose.
            turns += message_turns([item], at, self.notes) or [make_turn(role_of(item["role"], at), "")]
        return turns


def _is_broken_list(cell: Any, *, beside: Any) -> bool:
    return is_texts(beside) and isinstance(cell, str) and cell.startswith(('["', "['"))


def _exchanges(pairs: list[Any]) -> Side:
    roles = ("user", "assistant")
    return [make_turn(role, text or "") for pair in pairs for role, text in zip(roles, pair, strict=True)]


def _transcript(text: Any) -> Side:
    """Empty unless the text starts with a label. In HH-RLHF, a label after one line break is a quotation."""
    if not isinstance(text, str) or not _LABEL.match(text := text.lstrip()):
        return []
    parts = (_HH_LABEL if _HH_LABEL.match(text) and "\n\nAssistant:" in text else _LABEL).split(text)
    return [
        make_turn(role_of(label, "A label"), said.strip())
        for label, said in zip(parts[1::2], parts[2::2], strict=True)
    ]
