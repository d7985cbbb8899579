"""A file as readers see it: its first bytes, its decoded text, and how far they have got."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TextIO

from datasets.formats import limits
from datasets.formats.files.encoding import (
    Encoding,
    Undecodable,
    find_encoding,
    guess_encoding,
    without_marks,
)
from datasets.formats.records import Candidate, Note, UnreadableFile

HEAD_LENGTH = 1 << 16
STEP_LENGTH = 1 << 17
FIRST_BYTES = 4096

_SIGNATURES = (
    (b"PK\x03\x04", "an Excel workbook or another office document"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\xd0\xcf\x11\xe0", "an old Excel or Word document"),
    (b"PAR1\x15", "a Parquet table"),
    (b"SQLite format 3", "an SQLite database"),
    (b"7z\xbc\xaf", "a 7-Zip archive, which must be unpacked first"),
    (b"Rar!\x1a", "a RAR archive, which must be unpacked first"),
    (b"\xfd7zXZ", "an xz archive, which must be unpacked first"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive, which must be unpacked first"),
    (b"%PDF-", "a PDF document"),
    (b"\x89PNG", "an image"),
    (b"\xff\xd8\xff", "an image"),
)


@dataclass(frozen=True, slots=True)
class EncodingNote(Note):
    """A preview shows the encoding's sample. The report keeps only the message."""

    encoding: Encoding


def decode(content: bytes) -> tuple[str, Encoding]:
    """The text of an upload that is small enough to hold, such as a scheme."""
    if kind := _binary_kind(content[:FIRST_BYTES]):
        raise Undecodable(1, f"The file looks like {kind}, not text.")
    encoding = find_encoding(io.BytesIO(content))
    return without_marks(content.decode(encoding.codec, encoding.errors)), encoding


def _binary_kind(start: bytes) -> str | None:
    for signature, kind in _SIGNATURES:
        if start.startswith(signature):
            return kind
    if start[257:263] in (b"ustar\0", b"ustar "):
        return "a tar archive, which must be unpacked first"
    # A chat can hold a few control characters, but not both many of them and a line without words.
    controls = len(re.findall(rb"[\0-\x08\x0e-\x1a]", start))
    has_words = re.search(rb"[ -~]{24}", start[:256])
    if controls * 20 > len(start) and not has_words and not guess_encoding(io.BytesIO(start)).is_wide:
        return "binary data"
    return None


class Source:
    def __init__(
        self,
        path: Path,
        name: str,
        *,
        options: Mapping[str, Any] | None = None,
        sidecars: Callable[[], list["Source"]] = list,
        export_files: Callable[[], list["Source"]] = list,
        neighbours: Callable[[], list["Source"]] = list,
    ) -> None:
        self.path = path
        self.name = name
        self.options = options or {}
        # The other files that came with this one, nearest first. Calling it may unpack them.
        self.sidecars = sidecars
        # If this is an account export's file of chats: the account's details, and its other files of chats.
        self.export_files = export_files
        # The other files of its folder or archive that may hold chats, unless there are very many.
        self.neighbours = neighbours
        # Kept for json_values.first_records and structured.sample, since many readers ask for the same.
        self.json_sample: list[dict[str, Any]] | None = None
        self.parquet_sample: list[dict[str, Any]] | None = None
        self.on_progress: Callable[[int, int], None] | None = None
        # Gets each record before the reader does, to tell afterwards which fields were left out.
        self.on_record: Callable[[Any], None] = lambda _record: None
        # A pipe would be used up by the first of several passes.
        if path.exists() and not path.is_file():
            raise UnreadableFile(f"This is a {'folder' if path.is_dir() else 'pipe or device'}, not a file.")
        try:
            self.size = path.stat().st_size
            with path.open("rb") as file:
                self.first_bytes = file.read(FIRST_BYTES)
        except OSError as error:
            raise UnreadableFile(f"The file cannot be opened: {error.strerror}.") from None
        limits.check_file_size(self.size)

    @cached_property
    def binary_kind(self) -> str | None:
        """What the file is, if it is not text."""
        return _binary_kind(self.first_bytes)

    @cached_property
    def encoding(self) -> Encoding:
        if self.binary_kind:
            raise UnreadableFile(f"The file looks like {self.binary_kind}, not text.")
        with self.path.open("rb") as file:
            return find_encoding(file, self.options.get("encoding", ""))

    def encoding_notes(self) -> list[Note]:
        found = self.encoding
        message = f"The file's encoding is not Unicode. It was read as {found.title}."
        if not self.options.get("encoding"):
            message += " That is a guess: if this line's letters come out wrong, choose another encoding."
        return [EncodingNote(found.line, "kept", message, found)] if found.line else []

    @cached_property
    def head(self) -> str:
        """The start of the text, line ends untouched; empty for a binary file."""
        if self.binary_kind:
            return ""
        with self._open(newline="") as file:
            return without_marks(file.read(HEAD_LENGTH))

    def start(self, length: int) -> str:
        """Like `head`, for a reader that needs more, with CRLF and CR as LF."""
        with self._open(newline=None) as file:
            return without_marks(file.read(length))

    def lines(self, *, newline: str | None = None) -> Iterator[str]:
        """`newline` is as for `open`: by default CRLF and CR arrive as LF."""
        with self._open(newline=newline) as file:
            unreported = 0
            # Bounded, or one endless line would fill the memory before it could be refused.
            for number, line in enumerate(iter(partial(file.readline, limits.MAX_RECORD_LENGTH + 1), ""), 1):
                limits.check_record_length(len(line), number)
                yield without_marks(line)
                if (unreported := unreported + len(line)) > STEP_LENGTH:
                    unreported = 0
                    self._report(file)
            self._report(file)

    def chunks(self) -> Iterator[str]:
        """For text that may be one endless line."""
        with self._open(newline=None) as file:
            before = "\n"
            while chunk := file.read(STEP_LENGTH):
                # The character before tells whether the chunk starts a line.
                text = without_marks(before + chunk)
                before = text[-1]
                yield text[1:]
                self._report(file)

    def watched(self, items: Iterable[Candidate | Note]) -> Iterator[Candidate | Note]:
        for item in items:
            if isinstance(item, Candidate):
                self.on_record(item.data)
            yield item

    def describe(self) -> str:
        """Finishes "The file ..." for a file that no reader knows, without quoting it."""
        if self.binary_kind:
            return f"looks like {self.binary_kind}"
        text = self.head.lstrip()
        if not text:
            return "is empty"
        if re.fullmatch(r"\[\s*]\s*", text):
            return "looks like JSON, but is an empty list"
        if text.startswith("{\\rtf"):
            return "looks like rich text (RTF)"
        if text.startswith(("{", "[")):
            return "looks like JSON, but its records have the keys of no known format"
        if text.startswith("<"):
            return "looks like HTML or XML"
        lines = [line for line in text.splitlines()[:5] if line]
        # In prose, a space follows a comma, unless it is within a number.
        separators = (r",(?! |$|\d{3}\b)", r";(?! |$)", r"\t", r"\|")
        if any(all(re.search(separator, line.strip()) for line in lines) for separator in separators):
            return "looks like a table, but no header row has the columns of a known format"
        return "looks like plain text, without speakers' labels such as “User:” to divide it into turns"

    def _open(self, *, newline: str | None) -> TextIO:
        return self.path.open(encoding=self.encoding.codec, errors=self.encoding.errors, newline=newline)

    def _report(self, file: TextIO) -> None:
        if self.on_progress:
            self.on_progress(file.buffer.tell(), self.size)
