"""SillyTavern chats: a header line, then a message a line, with its swipes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from datasets.formats import character_cards
from datasets.formats.files.json_values import json_values
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.role_play import Fields, Object, as_text, character, filled, head_keys, loose

_HEADER_KEYS = {"username", "charactername", "chatmetadata"}
_STAMP = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")


def recognises(source: Source) -> bool:
    keys = head_keys(source)
    return {"mes", "isuser"} <= keys or keys >= _HEADER_KEYS


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    cards: dict[str, list[Object]] = {}
    for sidecar in source.sidecars():
        try:
            if character_cards.is_card(sidecar):
                card = character_cards.load(sidecar)
                cards.setdefault(card["name"].strip().casefold(), []).append(card)
        except UnreadableFile as error:
            yield Note(1, "kept", f"A card that came with this chat was not used. {error}")
    chat = _Chat(line=1, position=1)
    for item in json_values(source):
        if isinstance(item, Note):
            yield item
        elif _is_header(item.data):
            # Chats joined into one file each keep their header.
            if chat.turns:
                yield from chat.finish(cards)
            chat = _Chat(item.line, chat.position + bool(chat.turns), _chat_meta(Fields(item.data)))
        else:
            try:
                chat.turns.append(_turn(Fields(item.data, "The message")))
                chat.turn_lines.append(item.line)
            except BadRecord as error:
                yield Note(item.line, "skipped", f"{error}, so the message was skipped.")
    yield from chat.finish(cards)


@dataclass
class _Chat:
    line: int
    position: int
    meta: Object = field(default_factory=dict)
    turns: list[Object] = field(default_factory=list)
    turn_lines: list[int] = field(default_factory=list)

    def finish(self, cards: dict[str, list[Object]]) -> Iterator[Candidate | Note]:
        if not self.turns:
            yield Note(self.line, "skipped", "The chat has no messages.")
            return
        personas = []
        for name in dict.fromkeys(turn["speaker"] for turn in self.turns if turn["role"] == "assistant"):
            if not name:
                continue
            sheets = [character_cards.persona_of(card, name) for card in cards.get(name.casefold(), ())]
            if any(sheet != sheets[0] for sheet in sheets):
                message = "Cards that differ share one character's name, so none was used. Give only one."
                yield Note(self.line, "kept", message)
                sheets = []
            personas.append(sheets[0] if sheets else character(name))
        data = {"meta": self.meta, "personas": personas, "turns": self.turns}
        yield Candidate(self.line, self.position, data, self.turn_lines)


def _is_header(data: Any) -> bool:
    keys = set(map(loose, data)) if isinstance(data, dict) else set()
    return "mes" not in keys and bool(keys & _HEADER_KEYS)


def _chat_meta(header: Fields) -> Object:
    settings = header.take("chat_metadata")
    settings = settings if isinstance(settings, dict) else {}
    return filled(
        {
            "time": _time(header.take("create_date")),
            "scenario": settings.get("scenario"),
            "authors_note": settings.get("note_prompt"),
        }
    )


def _turn(message: Fields) -> Object:
    swipes, details, shown = message.take("swipes"), message.take("swipe_info"), message.take("swipe_id")
    text = message.text("mes")
    extra = message.take("extra")
    is_user, is_hidden = _is_true(message.take("is_user")), _is_true(message.take("is_system"))
    kind = extra.get("type") if isinstance(extra, dict) else None
    # is_system alone only means that the message was hidden from the model, whoever wrote it.
    is_notice = kind == "narrator" or (is_hidden and bool(kind))
    meta = _version_meta(message.take("send_date"), extra)
    if is_hidden:
        meta["hidden_from_model"] = True

    swipes = [as_text(swipe) for swipe in swipes] if isinstance(swipes, list) else []
    if isinstance(shown, str) and re.fullmatch("[0-9]{1,9}", shown):
        shown = int(shown)
    if shown not in range(len(swipes)):
        shown = swipes.index(text) if text in swipes else None
    alternatives = []
    for index, swipe in enumerate(swipes):
        if index != shown and swipe and swipe.strip():
            detail = details[index] if isinstance(details, list) and index < len(details) else None
            detail = detail if isinstance(detail, dict) else {}
            alternatives.append(
                {"text": swipe, "meta": _version_meta(detail.get("send_date"), detail.get("extra"))}
            )
    return {
        "role": "system" if is_notice else "user" if is_user else "assistant",
        "text": text,
        "speaker": (as_text(message.take("name")) or "").strip() or None,
        "alternatives": alternatives,
        "meta": meta,
    }


def _version_meta(date: Any, extra: Any) -> Object:
    extra = extra if isinstance(extra, dict) else {}
    return filled({"time": _time(date), "model": extra.get("model"), "reasoning": extra.get("reasoning")})


def _is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "yes")


def _time(value: Any) -> Any:
    """ISO 8601, with a zone only where the file gives one. An unknown form stays as written."""
    with suppress(ValueError, OverflowError, OSError):
        if type(value) in (int, float):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC).isoformat()
        if not isinstance(value, str):
            return None
        if stamp := _STAMP.fullmatch(value.strip()):
            year, month, day, hour, minute, second, milliseconds = map(int, stamp.groups("0"))
            return datetime(year, month, day, hour, minute, second, milliseconds * 1000).isoformat()
        if value[:1].isalpha():
            return datetime.strptime(value, "%B %d, %Y %I:%M%p").isoformat()
        return datetime.fromisoformat(value).isoformat()
    return value
