"""Character cards, as JSON or inside a PNG. A card describes a character and holds no conversation."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from typing import Any

from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.role_play import (
    MAX_SHEET_BYTES,
    Object,
    character,
    filled,
    head_keys,
    whole_object,
)
from datasets.formats.source import Source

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


def recognises(source: Source) -> bool:
    if source.first_bytes.startswith(_PNG):
        return bool(_png_chunks(source))
    keys = head_keys(source)
    return bool(keys & {"firstmes", "spec", "description"}) and _fields(whole_object(source)) is not None


def read(source: Source) -> Iterator[Candidate | Note]:
    load(source)
    yield Note(
        1,
        "kept",
        "This is a character card, which holds no conversations. "
        "It describes the character in any SillyTavern chat that is imported with it.",
    )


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
        raise UnreadableFile("The file is not a character card with a name.")
    return card


def persona_of(card: Object, speaker: str) -> Object:
    """The card's author and notes for other users say nothing of the character, and are left out."""

    def worded(value: Any) -> Any:
        if isinstance(value, list):
            return [worded(item) for item in value if isinstance(item, str)]
        if not isinstance(value, str):
            return ""
        return _PLACEHOLDER.sub(lambda m: "User" if "user" in m[0].lower() else speaker, value).strip()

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
