"""Chat logs in and out. A new format is a module and an entry in READERS or WRITERS."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from datasets.formats import (
    character_cards,
    charactereval,
    crd,
    dissatisfaction,
    hpd,
    jsonl,
    pchatbot,
    personachat,
    rolebench,
    sillytavern,
    tidy_csv,
)
from datasets.formats.cleaning import clean
from datasets.formats.normalising import Normaliser
from datasets.formats.records import BadRecord, Candidate, ConversationRecord, Found, Note, UnreadableFile
from datasets.formats.source import Source

__all__ = ["READERS", "WRITERS", "Found", "Note", "Reader", "UnreadableFile", "Writer", "detect", "read"]


@dataclass(frozen=True)
class Reader:
    title: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Candidate | Note]]
    # Knows the files that this reader takes from `source.companions()`, which hold no chat themselves.
    is_companion: Callable[[Source], bool] | None = None


@dataclass(frozen=True)
class Writer:
    title: str
    extension: str
    content_type: str
    write: Callable[[Iterable[ConversationRecord], BinaryIO], None]


# The first reader to recognise a file gets it, so narrow formats go before general ones.
READERS = {
    "jsonl": Reader("Turnmark JSONL", jsonl.recognises, jsonl.read),
    "sillytavern": Reader("SillyTavern chat", sillytavern.recognises, sillytavern.read),
    "character_card": Reader(
        "Character card", character_cards.recognises, character_cards.read, character_cards.recognises
    ),
    "dissatisfaction": Reader(
        "Kim et al.'s dissatisfaction data", dissatisfaction.recognises, dissatisfaction.read
    ),
    "personachat": Reader("Persona-Chat", personachat.recognises, personachat.read),
    "hpd": Reader("Harry Potter Dialogue", hpd.recognises, hpd.read),
    "charactereval": Reader(
        "CharacterEval", charactereval.recognises, charactereval.read, charactereval.is_companion
    ),
    "rolebench": Reader("RoleBench", rolebench.recognises, rolebench.read, rolebench.is_descriptions),
    "pchatbot": Reader("Pchatbot", pchatbot.recognises, pchatbot.read),
    "crd": Reader("ChatGPT Role-play Dataset CSV", crd.recognises, crd.read),
}

WRITERS = {
    "jsonl": Writer("Turnmark JSONL", "jsonl", "application/x-ndjson", jsonl.write),
    "csv": Writer("CSV, one row an answer", "csv", "text/csv; charset=utf-8", tidy_csv.write),
}


def detect(path: Path, *, name: str | None = None) -> str:
    """The key of the file's reader, judged by content. `name` only goes into the error message."""
    name = name or path.name
    try:
        return _detect(Source(path, name))
    except UnreadableFile as error:
        raise UnreadableFile(f"{name}: {error}") from None


def read(
    path: Path,
    *,
    name: str | None = None,
    format: str | None = None,
    options: Mapping[str, Any] | None = None,
    companions: Sequence[tuple[Path, str]] = (),
    on_progress: Callable[[int, int], None] | None = None,
) -> Iterator[Found | Note]:
    """Stream a file's conversations, each clean and complete, and notes on what was skipped or changed.

    `name` is what the user calls the file, and `on_progress` gets the bytes done and the bytes in all.
    UnreadableFile, whose message starts with the name, can come after some conversations have.
    """
    name = name or path.name
    try:
        source = Source(
            path, name, options=options, companions=lambda: [Source(*other) for other in companions]
        )
        key = format or _detect(source)
        if key not in READERS:
            raise UnreadableFile(f"There is no format called “{key}”. {_known_formats()}")
        source.on_progress = on_progress
        normaliser = Normaliser()
        for item in READERS[key].read(source):
            if isinstance(item, Note):
                yield item
            else:
                yield from _finish(item, normaliser)
    except UnreadableFile as error:
        raise UnreadableFile(f"{name}: {error}") from None


def _finish(candidate: Candidate, normaliser: Normaliser) -> list[Found | Note]:
    try:
        cleaned, alterations = clean(candidate)
        return [*alterations, *normaliser.normalise(cleaned)]
    except BadRecord as error:
        return [Note(candidate.line, "skipped", f"{error}, so the conversation was skipped.")]


def _detect(source: Source) -> str:
    for key, reader in READERS.items():
        if reader.recognises(source):
            return key
    raise UnreadableFile(f"The file {source.describe()}. {_known_formats()}")


def _known_formats() -> str:
    return "Turnmark reads: " + ", ".join(f"{reader.title} ({key})" for key, reader in READERS.items()) + "."
