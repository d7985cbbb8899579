"""Character cards, as JSON or inside a PNG. A card describes a character and holds no conversation."""

import base64
import json
import re
import struct
from typing import Any

from datasets.formats.files.json_values import first_records
from datasets.formats.files.source import Source
from datasets.formats.records import MAX_NAME_LENGTH, UnreadableFile
from datasets.formats.role_play import (
    MAX_SHEET_BYTES,
    Object,
    character,
    filled,
    head_keys,
    whole_object,
)

_PNG = b"\x89PNG\r\n\x1a\n"
_PLACEHOLDER = re.compile(r"\{\{(char|user)}}|<(BOT|USER)>", re.IGNORECASE)
_ATTRIBUTES = {
    "scenario": "scene",
    "first_mes": "greeting",
    "alternate_greetings": "other greetings",
    "mes_example": "example dialogue",
    "system_prompt": "system prompt",
    "post_history_instructions": "closing instructions",
}


def is_card(source: Source) -> bool:
    """A damaged card raises UnreadableFile, so that it is reported and not passed over."""
    return _looks_like_card(source) and bool(load(source))


def _looks_like_card(source: Source) -> bool:
    if source.first_bytes.startswith(_PNG):
        return bool(_png_chunks(source))
    if not head_keys(source) & {"firstmes", "spec", "description"}:
        return False
    if data := whole_object(source):
        return _fields(data) is not None
    # Too broken to parse, but plainly a card: loading it will say so.
    return len(re.findall(r'"spec"\s*:\s*"chara_card', source.head)) == 1 and len(first_records(source)) < 2


def load(source: Source) -> Object:
    """The card's own fields, whichever version it is."""
    if source.first_bytes.startswith(_PNG):
        chunks = _png_chunks(source)
        try:
            data = json.loads(base64.b64decode(chunks.get(b"ccv3") or chunks[b"chara"]))
        except (KeyError, ValueError, RecursionError):
            raise UnreadableFile(
                "The image's character card is missing or damaged. Export it again."
            ) from None
    else:
        data = whole_object(source)
    if (card := _fields(data)) is None:
        raise UnreadableFile("The character card is not valid JSON, or has no name.")
    return card


def persona_of(card: Object, speaker: str) -> Object:
    """The card's author and notes for other users say nothing of the character, and are left out."""

    # A longer name is refused later, and here it would be copied to every placeholder.
    name = speaker[:MAX_NAME_LENGTH]

    def worded(value: Any) -> Any:
        if isinstance(value, list):
            return [worded(item) for item in value if isinstance(item, str)]
        if not isinstance(value, str):
            return ""
        return _PLACEHOLDER.sub(lambda m: "User" if "user" in m[0].lower() else name, value).strip()

    attributes = {title: worded(card.get(key)) for key, title in _ATTRIBUTES.items()}
    book = card.get("character_book")
    entries = book.get("entries") if isinstance(book, dict) else None
    attributes["lore"] = [
        filled({"keys": worded(entry.get("keys")), "text": worded(entry.get("content"))})
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and entry.get("enabled") is not False
    ]
    lines = [worded(text) for key in ("description", "personality") if isinstance(text := card.get(key), str)]
    return character(speaker, lines, attributes)


def _fields(data: Any) -> Object | None:
    if not isinstance(data, dict):
        return None
    if str(data.get("spec")).startswith("chara_card") and isinstance(data.get("data"), dict):
        data = data["data"]
    elif "first_mes" not in data:
        return None
    return data if isinstance(data.get("name"), str) else None


def _png_chunks(source: Source) -> dict[bytes, bytes]:
    """The text chunks that hold a card. The picture itself is stepped over, never decoded."""
    chunks = {}
    with source.path.open("rb") as file:
        file.seek(len(_PNG))
        while len(header := file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            if kind == b"IEND" or not kind.isalpha():
                break
            end = file.tell() + length + 4
            if kind == b"tEXt" and length <= MAX_SHEET_BYTES:
                keyword, _, text = file.read(length).partition(b"\0")
                if keyword.lower() in (b"chara", b"ccv3"):
                    chunks[keyword.lower()] = text
            file.seek(end)
    return chunks
