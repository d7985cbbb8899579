"""What a writer is, and what it can be asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

from datasets.formats.records import ConversationRecord

Labels = Literal["raw", "resolved", "both"]
LABELS: tuple[Labels, ...] = ("both", "raw", "resolved")
SPLITS = ("train", "validation", "test")


class Unwritable(Exception):
    """The format cannot hold these records. The message is safe to show."""


@dataclass(frozen=True)
class WriteOptions:
    # Raw answers are a record's `annotations`, and resolved labels its `resolutions`.
    labels: Labels = "both"
    # Whether each record has a `split`, one of SPLITS, that is to be written.
    splits: bool = False
    title: str = ""
    description: str = ""
    # An SPDX identifier such as CC-BY-4.0, or a name.
    licence: str = ""
    citation: str = ""
    version: str = ""
    # Each scheme's definition, as plain data.
    schemes: Sequence[Mapping[str, Any]] = ()
    # Where rows wait for their place in an archive. The system's temporary folder may be memory.
    scratch: Path | None = None

    @property
    def raw(self) -> bool:
        return self.labels != "resolved"

    @property
    def resolved(self) -> bool:
        return self.labels != "raw"

    @property
    def about(self) -> dict[str, Any]:
        """What describes the data, where it was given."""
        about = {
            key: getattr(self, key) for key in ("title", "description", "version", "licence", "citation")
        }
        return {key: value for key, value in {**about, "schemes": list(self.schemes)}.items() if value}


DEFAULTS = WriteOptions()


@dataclass(frozen=True)
class Writer:
    title: str
    extension: str
    content_type: str
    # It may return notes: sentences on what it had to change or leave out, which never quote a conversation.
    write: Callable[[Iterable[ConversationRecord], BinaryIO, WriteOptions], Sequence[str] | None]
    # A sentence or two for the person who chooses a format.
    cannot_hold: str = ""
    # The choices of labels that it offers. The first is its default.
    labels: tuple[Labels, ...] = LABELS
    # Whether the file is the zip of a folder.
    is_folder: bool = False

    @property
    def holds_raw(self) -> bool:
        return self.labels != ("resolved",)

    @property
    def holds_resolved(self) -> bool:
        return self.labels != ("raw",)

    def export(
        self, records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
    ) -> list[str]:
        """Writes the records with only the labels asked for, and gives the writer's notes."""
        if options.labels != "both":
            records = _only(options.labels, records)
        notes = self.write(records, file, options)
        return list(notes or ())


def _only(labels: Labels, records: Iterable[ConversationRecord]) -> Iterator[ConversationRecord]:
    for record in records:
        record = record.copy()
        if labels == "raw":
            record.pop("resolutions", None)
        else:
            record["annotations"] = []
        yield record
