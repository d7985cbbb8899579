"""Sorts what the user gave into chat logs, the files that go with them, and the rest."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from datasets.formats.account_archives import export_folder, is_takeout_page, private_files, refuse_other_data
from datasets.formats.files.containers import Member, Unpacker
from datasets.formats.files.source import Source
from datasets.formats.records import UnreadableFile

# Names only spare the work of unpacking. What is read is always judged by its content.
_NO_CHAT = re.compile(
    r"(?i).*\.(png|jpe?g|gif|webp|heic|svg|wav|mp3|m4a|ogg|webm|mp4|mov|pdf|html?|css|js|py|npy|pkl)"
    r"|(readme|licen[cs]e)(\.\w+)?"
)
_MAY_ACCOMPANY = re.compile(r"(?i).*\.(jsonl?|png)")
_EXPORT_PART = re.compile(r"(?i)conversations-\d+\.json")
_EXPORT_USERS = ("user.json", "users.json")
_MAX_SIBLINGS = 500
_MAX_NEIGHBOURS = 100

# Paths and names. A path is asked for only if a reader wants sidecar files, since it may have to be fetched.
Sidecars = Sequence[tuple[os.PathLike[str], str]]


class Bundle:
    """`files` may hold chats. `left_out` counts images, account details and the like."""

    def __init__(
        self,
        top: Member,
        unpacker: Unpacker,
        options: Mapping[str, Any] | None,
        sidecars: Sidecars,
    ) -> None:
        self._unpacker = unpacker
        self.options = options or {}
        self._top = top
        self._others = [Member(name, partial(Path, path)) for path, name in sidecars]
        self._accompanying: dict[int, Source | None] = {}
        self._members: list[Member] = []
        self._export_users: list[Member] = []
        self.files: list[Member] = []
        self.left_out = 0
        refuse_other_data(top)
        self._add(top)

    def source(self, member: Member) -> Source:
        """Not kept: a folder can hold thousands of files, and each Source holds the start of its own."""
        sidecars = cache(partial(self._sidecars, member))
        return Source(
            member.path,
            member.name,
            options=self.options,
            sidecars=sidecars,
            export_files=partial(self._export_files, member),
            neighbours=partial(self._neighbours, member),
        )

    def inner_name(self, member: Member) -> str:
        """Empty for the file that the user gave, with or without gzip around it."""
        prefix = self._top.name.rstrip("/") + "/"
        return member.name.removeprefix(prefix) if len(member.name) > len(self._top.name) else ""

    def _add(self, member: Member) -> None:
        contents = self._unpacker.contents(member)
        if contents is None:
            self._members.append(member)
            self.files.append(member)
            return
        private = private_files(contents)
        for inner in contents:
            if inner.name in private:
                if inner.file_name.lower() in _EXPORT_USERS:
                    self._export_users.append(inner)
                self.left_out += 1
            elif len(contents) > 1 and _NO_CHAT.fullmatch(inner.file_name) and not is_takeout_page(inner):
                self._members.append(inner)
                self.left_out += 1
            else:
                self._add(inner)

    def _export_files(self, member: Member) -> list[Source]:
        """Under any other name, a file may be one of several people's that lie side by side."""
        is_part = _EXPORT_PART.fullmatch(member.file_name)
        if not is_part and member.file_name.lower() != "conversations.json":
            return []
        folder = export_folder(member)
        near = [other for other in (*self._export_users, *self._members) if export_folder(other) == folder]
        if member is self._top:
            near += self._others
        users = [other for other in near if other.file_name.lower() in _EXPORT_USERS]
        parts = [other for other in near if is_part and _EXPORT_PART.fullmatch(other.file_name)]
        # ChatGPT counts its parts from 0, and a researcher counts people from 1.
        if all(part.file_name.lower() != "conversations-000.json" for part in (member, *parts)):
            parts = []
        others = (other for other in (*users, *parts) if other is not member)
        return [source for other in others if (source := self._sidecar(other))]

    def _sidecars(self, member: Member) -> list[Source]:
        others = [
            other
            for other in self._members
            if other is not member
            and (_MAY_ACCOMPANY.fullmatch(other.file_name) or not _NO_CHAT.fullmatch(other.file_name))
        ]
        folder = member.folder
        others.sort(
            key=lambda other: (other.folder != folder, not other.folder.is_relative_to(folder.parent))
        )
        return [source for other in [*others, *self._others] if (source := self._sidecar(other))]

    def _neighbours(self, member: Member) -> list[Source]:
        others = self.files if len(self.files) <= _MAX_NEIGHBOURS else []
        return [source for other in others if other is not member and (source := self._sidecar(other))]

    def _sidecar(self, member: Member) -> Source | None:
        if id(member) not in self._accompanying:
            path, readable = member.path, None
            # A stranger in a bad encoding must not fail the chat beside it.
            with suppress(UnreadableFile):
                source = Source(path, member.name, options=self.options)
                readable = source if source.binary_kind or source.encoding else None
            self._accompanying[id(member)] = readable
        return self._accompanying[id(member)]


@contextmanager
def open_bundle(
    path: Path,
    name: str | None,
    options: Mapping[str, Any] | None = None,
    sidecars: Sidecars = (),
    on_chunk: Callable[[], None] | None = None,
) -> Iterator[Bundle]:
    """Whatever was unpacked is removed on leaving, and an UnreadableFile gains the name."""
    if name is None:
        name, sidecars = path.name or str(path), sidecars or list(siblings(path))
    try:
        with Unpacker(on_chunk) as unpacker:
            yield Bundle(Member(name, partial(Path, path)), unpacker, options, sidecars)
    except UnreadableFile as error:
        raise UnreadableFile(f"{name}: {error}") from None


def siblings(path: Path) -> Iterator[tuple[Path, str]]:
    """Small files beside a path that the user typed. Not for uploads, which lie among other people's."""
    if not path.is_file():
        return
    with suppress(OSError), os.scandir(path.parent) as entries:
        for entry in sorted(islice(entries, _MAX_SIBLINGS), key=lambda entry: entry.name):
            wanted = entry.name != path.name and _MAY_ACCOMPANY.fullmatch(entry.name)
            if wanted and entry.is_file() and entry.stat().st_size < 50 << 20:
                yield Path(entry.path), entry.name
