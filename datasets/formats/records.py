"""What every reader yields and every writer takes: plain dicts in the shape of Turnmark JSONL."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

ROLES = ("user", "assistant", "system", "tool")
SOURCES = ("worker", "expert", "self_report", "imported", "model")
MAX_NAME_LENGTH = 200
# What is shown of a persona. A file may give it other keys.
PERSONA_KEYS = ("speaker", "kind", "explicit", "lines", "attributes")


class MaskRecord(TypedDict):
    """Offsets are code points into the text beside it, end exclusive."""

    start: int
    end: int
    token: str
    entity: NotRequired[int]
    kind: NotRequired[str]
    origin: NotRequired[str]
    confidence: NotRequired[float]
    # The text that the mask replaced. Only with `keep_hidden`, and never stored here.
    was: NotRequired[str]


class AlternativeRecord(TypedDict):
    text: str
    meta: dict[str, Any]
    masks: NotRequired[list[MaskRecord]]


class TurnRecord(TypedDict):
    role: str
    text: str
    speaker: str | None
    alternatives: list[AlternativeRecord]
    meta: dict[str, Any]
    masks: NotRequired[list[MaskRecord]]


class AnswerRecord(TypedDict):
    turn: int | None
    question: str
    value: Any


class AnnotationRecord(TypedDict):
    scheme: str
    annotator: str
    source: str
    answers: list[AnswerRecord]
    scheme_version: NotRequired[int]
    meta: NotRequired[dict[str, Any]]


class ConversationRecord(TypedDict):
    id: str
    meta: dict[str, Any]
    personas: list[dict[str, Any]]
    turns: list[TurnRecord]
    annotations: list[AnnotationRecord]
    contributor: NotRequired[dict[str, Any]]
    resolutions: NotRequired[list[dict[str, Any]]]
    # "train", "validation" or "test". Only in an export that was asked for splits.
    split: NotRequired[str]
    # Only with masking's `keep_hidden`.
    least_confidence: NotRequired[float | None]


@dataclass(frozen=True, slots=True)
class Candidate:
    """What a reader made of one conversation, before `read` has cleaned and checked it."""

    line: int
    # Counts from 1 and includes broken conversations, so mending one renumbers no other.
    position: int
    data: Any
    # Where each turn stands, in formats that give a turn a row of its own.
    turn_lines: Sequence[int] = ()
    # The id of the person who had the conversation, where `data` has no contributor.
    person: str | None = None
    # `data` with all that the reader left out of it, if anything.
    as_written: Any = None


# Files that are read as one are numbered on from each other, with this many lines to each.
LINES_PER_FILE = 10**12
# One of them: its folder, and its records.
Part = tuple[str, Iterable["Candidate | Note"]]


def is_account(name: str) -> bool:
    """Whether it is the id that an account export's reader makes up for the owner."""
    return re.fullmatch("account-[a-f]{20}", name) is not None


@dataclass(frozen=True, slots=True)
class Found:
    """A conversation, and the line or row of the file where it starts."""

    line: int
    record: ConversationRecord
    # False where the file gave no id and the reader numbered the conversation itself.
    has_own_id: bool = True
    # The record with all that the reader left out and without what it added; None if that is `record`.
    # Only its fingerprint is taken, which so stays the same when readers change or the person is renamed.
    as_written: ConversationRecord | None = None
    # In an account export, the id that its owner has unless a lead names them.
    account: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """A line of the import report. It never quotes chat text, which is not yet masked."""

    line: int
    kind: Literal["skipped", "altered", "kept"]
    message: str


@dataclass(frozen=True, slots=True)
class Doubt(Note):
    """A note that the file may have been misread. One that `stops` ends the reading, unless it is forced."""

    stops: bool = False


@dataclass(frozen=True, slots=True)
class FieldsNote(Note):
    """Names the fields that a file had and its reader left out."""


class UnreadableFile(Exception):
    """The file as a whole cannot be read. The message names the place and the cause."""


class BadRecord(Exception):
    """One conversation cannot be used. The message names the field at fault, never its content."""
