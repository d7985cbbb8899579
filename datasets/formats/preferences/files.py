"""A folder or archive with a file for each model's replies to the same prompts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple
from weakref import WeakKeyDictionary

from datasets.formats.files.source import Source
from datasets.formats.model_columns import MODEL_NAME
from datasets.formats.preferences.rows import columns_of, first_rows, is_one_reply, prompt_key, rows
from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.structured import as_key


class _Replies(NamedTuple):
    model: str
    prompts: set[str]


# Each file is looked at for each of the others.
_seen: WeakKeyDictionary[Source, _Replies | None] = WeakKeyDictionary()


def models_files(source: Source) -> list[Source]:
    """The files to be joined with this one, itself among them, or none."""
    if not source.neighbours() or not (own := _replies(source)):
        return []
    groups: list[tuple[set[str], dict[str, Source]]] = []
    # Every file must come to the same groups, or one would be read twice or never.
    for file in sorted([source, *source.neighbours()], key=lambda file: file.name):
        if found := _replies(file):
            for prompts, files in groups:
                if len(prompts & found.prompts) * 2 > len(found.prompts) and found.model not in files:
                    files[found.model] = file
                    break
            else:
                groups.append((found.prompts, {found.model: file}))
    group = next(files for _, files in groups if files.get(own.model) is source)
    return list(group.values()) if len(group) > 1 else []


def rows_of_all(files: list[Source]) -> Iterator[Candidate | Note]:
    for file in files:
        found = _replies(file)
        for item in rows(file):
            if isinstance(item, Note):
                yield item if file is files[0] else replace(item, message=f"In {file.name}: {item.message}")
            elif found and isinstance(item.data, dict) and not columns_of(item.data).has("model"):
                yield replace(item, data={**item.data, "model": found.model})
            else:
                yield item


def _replies(source: Source) -> _Replies | None:
    if source not in _seen:
        try:
            _seen[source] = _look(source)
        except UnreadableFile:
            _seen[source] = None
    return _seen[source]


def _look(source: Source) -> _Replies | None:
    found = first_rows(source)
    if not found or not all(map(is_one_reply, found)):
        return None
    models = {as_key(columns_of(row).get(row, "model")) for row in found}
    # The first part is the name of the archive, which all the files share.
    path = PurePosixPath(source.name)
    named = next(filter(MODEL_NAME.search, [path.stem, *path.parts[1:-1][::-1]]), None)
    model = (models.pop() or named) if len(models) == 1 else None
    return _Replies(model, set(map(prompt_key, found))) if model else None
