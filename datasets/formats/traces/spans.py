"""One step of a trace, or one score, in the same shape whichever product logged it."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from datasets.formats.structured import Object, as_key

SESSION_KEYS = ("sessionId", "session_id", "thread_id", "threadId", "conversation_id", "conversationId")
PERSON_KEYS = ("userId", "user_id")
Kind = Literal["model", "agent", "tool", "other"]


@dataclass
class Span:
    id: str
    trace: str
    parent: str | None = None
    session: str | None = None
    # A trace that this one carries on from.
    follows: str | None = None
    kind: Kind = "other"
    name: str | None = None
    # Unix seconds.
    time: float | None = None
    input: Any = None
    output: Any = None
    system: Any = None
    model: str | None = None
    person: str | None = None
    meta: Object = field(default_factory=dict)
    # Whether `trace` is only a row's own id, which no other record refers to.
    is_row: bool = False


@dataclass
class Call:
    span: Span
    sent: list[Object]
    received: list[Object]


@dataclass
class Score:
    question: str
    value: Any
    annotator: str
    source: str = "imported"
    trace: str | None = None
    span: str | None = None
    session: str | None = None


def seconds(value: Any) -> float | None:
    """From ISO 8601, or from Unix time in any unit down to nanoseconds."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(str(value).strip('" ').replace("/", "-"))
        except ValueError:
            return None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return next((number / unit for unit in (1, 1e3, 1e6, 1e9) if 0 < number / unit < 1e11), None)


def annotator(product: str, account: Any, otherwise: str) -> str:
    """Annotators' names are not masked, and an account's id may be an address."""
    key = as_key(account)
    return f"{product}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:8] if key else otherwise}"
