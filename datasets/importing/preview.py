"""What an import would make of a file, from a few seconds of reading. It holds unmasked text."""

import codecs
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from datasets import formats
from datasets.formats import Found, Note, UnreadableFile, first_part
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.files.source import EncodingNote, Source
from datasets.formats.records import Doubt
from datasets.formats.storable_text import storable_json
from datasets.formats.table_preview import describe
from datasets.importing.uploads import UploadPlan, is_only_sidecar
from datasets.storage import StoredFile, unpacking_in_data_folder
from datasets.stores import arrivals_folder

MOST_CHARACTERS = 2 << 20


@contextmanager
def first_rows(file: StoredFile, options: Mapping[str, Any]) -> Iterator[Path]:
    """The file itself where it is small, or cannot be cut between rows."""
    source = Source(file.path, file.name, options=options)
    if file.size <= 4 * MOST_CHARACTERS or source.binary_kind or source.head.lstrip().startswith("["):
        yield file.path
        return
    codec = source.encoding.codec
    with file.path.open(encoding=codec, errors="replace", newline="") as text:
        lines = text.readlines(MOST_CHARACTERS)
    # A line end inside quotation marks does not end a row.
    quotes, whole = 0, len(lines)
    for number, line in enumerate(lines, 1):
        quotes += line.count('"')
        whole = whole if quotes % 2 else number
    with tempfile.NamedTemporaryFile(dir=arrivals_folder()) as start:
        start.write(codecs.encode("".join(lines[:whole]), codec, "replace"))
        start.flush()
        yield Path(start.name)


SHOWN_CONVERSATIONS = 3
SHOWN_TURNS = 6
SHOWN_CHARACTERS = 500
SHOWN_NOTES = 20
# Reading stops after the first of these if it has something to show, and after the second in any case.
ENOUGH_SECONDS = 2.0
MOST_SECONDS = 15.0
_QUICK_BYTES = 1 << 20


class _OutOfTime(BaseException):
    """Not an Exception, which a reader might take for a fault in the file."""


def is_quick(files: Sequence[StoredFile]) -> bool:
    """Whether a page can wait for their previews. A small archive may hold a great deal."""
    if sum(file.size for file in files) > _QUICK_BYTES:
        return False  # And nothing was fetched to learn it.
    return sum(file.size * (50 if file.is_packed else 1) for file in files) <= _QUICK_BYTES


def preview_of(
    reading: UploadPlan, together: Sequence[StoredFile], on_progress: Callable[[float], None] | None = None
) -> dict[str, Any]:
    file = reading.file
    # Fetched first, so that the time for reading is spent on reading.
    path = file.path
    look = _Look(on_progress)
    others = [(other, other.name) for other in together if other != file]
    if not reading.format and is_only_sidecar(file, together):
        return look.found | {"is_companion": True}
    with unpacking_in_data_folder, ExitStack() as stack:
        found = look.found
        try:
            found["format"] = reading.format or formats.detect(
                path, name=file.name, options=reading.options, sidecars=others
            )
            if found["format"] == "table":
                path = stack.enter_context(first_rows(file, reading.options))
            look.read(path, reading, others)
        except UnreadableFile as error:
            found["error"] = str(error).removeprefix(f"{file.name}: ")
        except _OutOfTime:
            look.estimate()
        if path != file.path:
            look.scale(path.stat().st_size / file.size)
        # A table that gave nothing in that time would take as long again to describe.
        if found["format"] in ("", "table") and (found["conversation_count"] or found["error"]):
            found["table"] = _table(path, reading)
            for key in ("error", "doubt") if found["table"] else ():
                found[key] = _with_titles(found[key], found["table"]["columns"])
    return found


def _with_titles(message: str, columns: list[str]) -> str:
    """The menus show titles, which a report must not quote."""
    # A message that starts with a sheet or a file may be about other columns.
    if not re.fullmatch(r"(?:row \d+: )?[^:]*", message):
        return message
    titles = {column_letter(place): f" (“{title}”)" for place, title in enumerate(columns)}
    return re.sub(r"(?<!“)\b[Cc]olumn ([A-Z]+)\b", lambda m: m[0] + titles.get(m[1], ""), message)


class _Look:
    def __init__(self, on_progress: Callable[[float], None] | None) -> None:
        self._on_progress = on_progress
        self._started = time.monotonic()
        self._share = 0.0
        self._share_at_first = 0.0
        self._share_at_cut: float | None = None
        self._people: set[str] = set()
        self.found: dict[str, Any] = {
            **{
                "format": "",
                "error": "",
                "doubt": "",
                "is_companion": False,
                "is_whole": True,
                "estimate": None,
            },
            **{"conversation_count": 0, "turn_count": 0, "skipped_count": 0, "note_count": 0},
            **{"person_count": 0, "without_person_count": 0},
            **{"conversations": [], "notes": [], "table": None, "encoding": None},
        }

    def read(self, path: Path, reading: UploadPlan, others: Sequence[tuple[StoredFile, str]]) -> None:
        file, found = reading.file, self.found
        items = formats.read(
            path,
            name=file.name,
            format=reading.format or None,
            # Forced, so that the lead sees what is in doubt.
            options={**reading.options, "force": True, first_part.OPTION: True},
            sidecars=others,
            on_progress=self._progress,
        )
        with closing(items):
            for item in items:
                if isinstance(item, Found):
                    self._add(item)
                elif isinstance(item, Doubt) and item.stops:
                    found["doubt"] = found["doubt"] or item.message
                    found["error"] = "" if reading.options.get("force") else found["doubt"]
                else:
                    self._note(item)
                self._check_time()
        if not found["conversation_count"]:
            if found["is_whole"]:
                found["error"] = _("No conversation could be read.")
        elif self._share_at_cut and self._share_at_cut < 1:
            self._extend(found["conversation_count"], self._share_at_cut)

    def estimate(self) -> None:
        self.found["is_whole"] = False
        # A reader that goes through the whole file first gives no measure of what is left.
        if self.found["conversation_count"] and self._share_at_first < self._share < 1:
            self._extend(self.found["conversation_count"], self._share)

    def scale(self, share: float) -> None:
        """For when the file that was read held only this share of the real one."""
        count = self.found["conversation_count"] if self.found["is_whole"] else self.found["estimate"]
        self.found["is_whole"] = False
        if count:
            self._extend(count, share)

    def _extend(self, count: int, share: float) -> None:
        self.found["estimate"] = max(int(float(f"{count / share:.2g}")), count)

    def _add(self, item: Found) -> None:
        found = self.found
        if not found["conversation_count"]:
            self._share_at_first = self._share
        found["conversation_count"] += 1
        found["turn_count"] += len(item.record["turns"])
        if person := item.record.get("contributor", {}).get("id"):
            self._people.add(person)
        found["person_count"] = len(self._people)
        found["without_person_count"] += not person
        if len(found["conversations"]) < SHOWN_CONVERSATIONS:
            found["conversations"].append(_opening(item.line, item.record))

    def _note(self, note: Note) -> None:
        found = self.found
        if isinstance(note, EncodingNote):
            shown = asdict(note.encoding) | {"title": note.encoding.title}
            found["encoding"], note = found["encoding"] or shown, Note(note.line, note.kind, note.message)
        elif isinstance(note, first_part.CutShort):
            # Of several files that were cut, the share says nothing.
            self._share_at_cut = self._share if found["is_whole"] else None
            found["is_whole"] = False
        found["note_count"] += 1
        found["skipped_count"] += note.kind == "skipped"
        # What is skipped matters most, so it comes first and has room of its own.
        if (found["skipped_count"] if note.kind == "skipped" else found["note_count"]) <= SHOWN_NOTES:
            place = found["skipped_count"] - 1 if note.kind == "skipped" else len(found["notes"])
            found["notes"].insert(place, {"line": note.line, "kind": note.kind, "message": note.message})

    def _progress(self, done: int, size: int) -> None:
        self._share = done / (size or 1)
        if self._on_progress:
            self._on_progress(self._share)
        self._check_time()

    def _check_time(self) -> None:
        # What is left after a cut is little, and the estimate needs all of it.
        has_enough = len(self.found["conversations"]) == SHOWN_CONVERSATIONS and not self._share_at_cut
        if time.monotonic() - self._started > (ENOUGH_SECONDS if has_enough else MOST_SECONDS):
            raise _OutOfTime


def _opening(line: int, record: Mapping[str, Any]) -> dict[str, Any]:
    turns = [
        {
            "role": turn["role"],
            "speaker": (turn["speaker"] or "")[:60],
            "text": turn["text"][:SHOWN_CHARACTERS],
            "length": len(turn["text"]),
            "alternative_count": len(turn["alternatives"]),
        }
        for turn in record["turns"][:SHOWN_TURNS]
    ]
    return {
        "line": line,
        "id": record["id"],
        "person": record.get("contributor", {}).get("id"),
        "turns": turns,
        "turn_count": len(record["turns"]),
        "persona_count": len(record["personas"]),
        "label_count": sum(len(annotation["answers"]) for annotation in record["annotations"]),
    }


def _table(path: Path, reading: UploadPlan) -> dict[str, Any] | None:
    try:
        table = describe(path, name=reading.file.name, options=reading.options)
    except UnreadableFile:
        return None
    if table is None:
        return None
    # Pairs, since Postgres reorders an object's keys.
    return storable_json(asdict(table) | {"roles": list(table.roles.items())})
