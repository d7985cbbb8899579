"""The main keys of the server's answers, which are plain dicts. The OpenAPI schema has the rest."""

from typing import Any, Literal, TypedDict

Object = dict[str, Any]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class FieldError(TypedDict):
    field: str
    detail: str


class Project(TypedDict):
    id: int
    name: str
    role: str


class Dataset(TypedDict):
    id: int
    project: int
    name: str
    masking: str
    is_importing: bool
    conversation_count: int
    turn_count: int


class ImportStarted(TypedDict):
    # The dataset.
    id: int
    job: int
    upload: int
    files: list[Object]


class Job(TypedDict):
    id: int
    state: JobState
    progress: float
    stage: str
    error: str | None


class Batch(TypedDict):
    id: int
    dataset: int
    name: str
    state: str
    scheme: str
    raters: int
    join_url: str | None
    progress: dict[str, int]


class Annotator(TypedDict):
    id: int
    pseudonym: str
    token: str


class Assignment(TypedDict):
    id: str
    scheme: str
    questions: list[Object]
    asked: list[Object]
    has_hidden_turns: bool
    conversation: Object


class Answer(TypedDict):
    turn: int | None
    question: str
    value: Any


class Outcome(TypedDict):
    id: str
    state: str
    is_surplus: bool


class Export(TypedDict):
    id: int
    job: int
    format: str
    state: JobState
    file_name: str
    size: int
    sha256: str


class ListedFile(TypedDict):
    path: str
    size: int
    sha256: str


class Release(TypedDict):
    id: int
    job: int | None
    name: str
    version: str
    state: Literal["building", "failed", "held", "published", "withdrawn"]
    error: str | None
    manifest: Object | None
    # The manifest's files, and the manifest itself.
    files: list[ListedFile]
    size: int
    sha256: str
    withdrawn_reason: str
    successor: int | None


class ChangePage(TypedDict):
    results: list[Object]
    cursor: str
