"""What the drill saw, as plain data, so that the checks need no server."""

from dataclasses import dataclass, field
from typing import Any

from bench.drill.chats import Chat

# Turn, question and value, sorted.
Answers = list[tuple[int, str, str]]


@dataclass(frozen=True)
class Failure:
    """A request of the crowd's that did not succeed. Status 0 means that no reply came."""

    status: int
    retry_after: str = ""


@dataclass
class Ledger:
    """The clients' own record, kept while the faults happen. Keys are assignments."""

    submitted: dict[str, Answers] = field(default_factory=dict)
    drafts: dict[str, Answers] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    unmasked_replies: list[str] = field(default_factory=list)
    # Files, or conversations of an import, that were served before their job was done.
    served_early: list[str] = field(default_factory=list)
    submits_without_redis: int = 0
    # Jobs that met the full disk, and so may fail.
    starved_jobs: set[int] = field(default_factory=set)
    # The status and the words of each.
    starved_uploads: list[tuple[int, str]] = field(default_factory=list)
    # By dataset.
    imports: dict[int, list[Chat]] = field(default_factory=dict)
    # Exports that a fault touched, each with an undisturbed one of the same data.
    twins: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Stored:
    """An annotation in the database, whether current or not."""

    assignment: str
    item: int
    answers: Answers


@dataclass(frozen=True)
class Download:
    """`received` is the SHA-256 of what was served, or empty if nothing was."""

    is_finished: bool
    promised: str
    received: str


@dataclass
class Evidence:
    ledger: Ledger
    raters: int
    annotations: list[Stored]
    drafts: dict[str, Answers]
    skipped: set[str]
    jobs: list[dict[str, Any]]
    datasets: dict[int, list[Chat]]
    # Rows, by dataset, with any that no page shows.
    conversation_rows: dict[int, int]
    exports: dict[int, Download]
    releases: dict[int, Download]
    files_on_disk: set[str]
    files_in_use: set[str]
    logs: dict[str, str]


def as_answers(given: list[dict[str, Any]]) -> Answers:
    return sorted((answer["turn"], answer["question"], answer["value"]) for answer in given)
