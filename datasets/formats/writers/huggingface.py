"""A Hugging Face dataset folder.

Its tables are Parquet, because `datasets` rewrites JSONL text that looks like a time.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from datasets.formats.files.folders import Folder
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, SPLITS, Unwritable, WriteOptions
from datasets.formats.writers.arrow_tables import ArrowTable
from datasets.formats.writers.huggingface_card import CardPart, card
from datasets.formats.writers.rows import ANSWERS, RESOLVED, Row, answer_rows, as_text, resolved_rows

# The first that has rows is the default.
CONFIGS = {
    "answers": ANSWERS,
    "resolved": RESOLVED,
    "conversations": ("id", "turns", "meta", "personas", "contributor"),
}


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    parts = []
    with Folder(file) as folder, ExitStack() as drafts:
        tables: dict[tuple[str, str], ArrowTable] = {}
        files: dict[tuple[str, str], IO[bytes]] = {}
        with ExitStack() as open_tables:
            for config, split, rows, characters in _rows(records, options):
                # An empty file would stop the whole config from loading, so each waits for its first row.
                if (key := (config, split)) not in tables:
                    files[key] = drafts.enter_context(TemporaryFile(dir=options.scratch))
                    tables[key] = open_tables.enter_context(ArrowTable(files[key], CONFIGS[config]))
                tables[key].add(rows, characters)
        for config, columns in CONFIGS.items():
            for split in SPLITS:
                if (config, split) in tables:
                    folder.copy(f"data/{config}/{split}.parquet", files[config, split], compress=False)
                    parts.append(
                        CardPart(config, columns, split, tables[config, split].count, folder.members[-1])
                    )
        if options.schemes:
            folder.add("schemes.json", f"{as_text(list(options.schemes))}\n")
        folder.add("README.md", card(parts, options))
    return _notes(parts, options)


def _rows(
    records: Iterable[ConversationRecord], options: WriteOptions
) -> Iterator[tuple[str, str, list[Row], int]]:
    for number, record in enumerate(records, 1):
        split = record.get("split", "") if options.splits else "train"
        if split not in SPLITS:
            raise Unwritable(f"Conversation {number} has no split. It needs one of: {', '.join(SPLITS)}.")
        turns = [
            (
                turn["role"],
                turn["text"],
                turn.get("speaker"),
                as_text(turn.get("alternatives") or None),
                as_text(turn.get("masks") or None),
                as_text(turn.get("meta") or None),
            )
            for turn in record["turns"]
        ]
        rest = [as_text(record.get(key) or None) for key in ("meta", "personas", "contributor")]
        # A short turn still costs its objects.
        size = sum(50 + sum(map(len, filter(None, cells))) for cells in (*turns, rest))
        yield "conversations", split, [(record["id"], turns, *rest)], size
        if options.raw and (rows := list(answer_rows(record))):
            yield "answers", split, rows, 0
        if options.resolved and (rows := list(resolved_rows(record))):
            yield "resolved", split, rows, 0


def _notes(parts: list[CardPart], options: WriteOptions) -> list[str]:
    if not parts:
        return ["There are no conversations, so the folder has nothing to load."]
    notes = []
    for config, is_wanted in (
        ("answers", options.raw),
        ("resolved", options.resolved),
        ("conversations", True),
    ):
        splits = {part.split for part in parts if part.config == config}
        if is_wanted and not splits:
            notes.append(f"The config “{config}” would be empty, and is left out.")
        elif is_wanted and options.splits:
            notes += [
                f"The config “{config}” has no {split} split." for split in SPLITS if split not in splits
            ]
    return notes
