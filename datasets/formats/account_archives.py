"""Which files of an account export hold its chats. The rest are the owner's own, and may look like chats."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from datasets.formats.account_exports import chatgpt, claude, gemini
from datasets.formats.files.containers import Member
from datasets.formats.files.source import Source
from datasets.formats.records import UnreadableFile

_CHATS = re.compile(r"(?i)conversations.*\.json")
_MARK = re.compile(
    r"(?i)users?\.json|chat\.html|export_manifest\.json|file[-_](?=[a-z]*\d)[a-z\d]{20,}.*|file[-_]\w+\.dat"
)
# OpenAI's privacy portal and Claude send a zip for each kind of data, which a Mac unpacks to a folder.
_CHATS_ZIP = re.compile(r"(?i)Conversations_.*-chatgpt-\d+( ?\(\d+\))?(\.zip)?")
_OTHER_ZIP = re.compile(
    r"(?i)(Files_.*-files-\d+|(light_metadata|memories|design_chats)-\d{3}|(projects|frames|feedback)-000)"
    r"( ?\(\d+\))?(\.zip)?"
)
_PORTAL_FOLDER = "User Online Activity"
_TAKEOUT = re.compile(r"Takeout( \d+)?")
_GEMINI_UPLOAD = re.compile(r".*-[0-9a-f]{16}(\(\d+\))?(\.\w+)?")


def refuse_other_data(top: Member) -> None:
    if _OTHER_ZIP.fullmatch(top.file_name):
        raise UnreadableFile(
            "This part of an account export holds the person's uploads or account details, not their chats. "
            "Add the zip whose name starts with “conversations”."
        )


def export_folder(member: Member) -> PurePosixPath:
    """The same for all the zips that one export's chats are spread over."""
    folder = member.folder
    if not _CHATS_ZIP.fullmatch(folder.name):
        return folder
    return folder.with_name(folder.name.lower().rpartition("-chatgpt-")[0])


def is_takeout_page(member: Member) -> bool:
    """It is passed on to be refused, with a word on what to ask Google for."""
    is_page = member.file_name.endswith(".html") and not _GEMINI_UPLOAD.fullmatch(member.file_name)
    return is_page and _is_in_takeout(member)


def private_files(members: list[Member]) -> set[str]:
    """The names of those of a folder's or an archive's files that must not be read as chats."""
    exports: dict[PurePosixPath, set[str]] = {}
    for folder, chats in (*_zips(members), *_folders(members), *_takeouts(members)):
        exports.setdefault(folder, set()).update(chat.name for chat in chats)
    private = set()
    for member in members:
        folders = [member.folder, *member.folder.parents] if exports else []
        around = [exports[folder] for folder in folders if folder in exports]
        # The outermost export decides, since a person can upload an export to a chat.
        if (around and member.name not in around[-1]) or _OTHER_ZIP.fullmatch(member.file_name):
            private.add(member.name)
    return private


Exports = Iterator[tuple[PurePosixPath, list[Member]]]


def _zips(members: list[Member]) -> Exports:
    for member in members:
        is_near = member.folder.name == _PORTAL_FOLDER or _CHATS_ZIP.fullmatch(member.folder.name)
        chats = [member] if is_near and member.file_name.lower().startswith("conversations") else []
        for folder in PurePosixPath(member.name).parents:
            if folder.name == _PORTAL_FOLDER:
                yield folder.parent, chats
            elif _CHATS_ZIP.fullmatch(folder.name):
                yield folder, chats
            elif _OTHER_ZIP.fullmatch(folder.name):
                yield folder, []


def _folders(members: list[Member]) -> Exports:
    marked = {member.folder for member in members if _MARK.fullmatch(member.file_name)}
    named = [member for member in members if member.folder in marked and _CHATS.fullmatch(member.file_name)]
    exports: set[PurePosixPath] = set()
    for member in named:
        if member.folder not in exports:
            source = Source(member.path, member.name)
            if chatgpt.recognises(source) or claude.recognises(source) or source.head.strip() == "[]":
                exports.add(member.folder)
    for member in named:
        if member.folder in exports:
            # One person's folder may have been put inside another's.
            for folder in exports.intersection([member.folder, *member.folder.parents]):
                yield folder, [member]


def _takeouts(members: list[Member]) -> Exports:
    """A whole Takeout, or Gemini's folder alone."""
    with_uploads = {member.folder for member in members if _GEMINI_UPLOAD.fullmatch(member.file_name)}
    for member in members:
        folder, is_upload = member.folder, _GEMINI_UPLOAD.fullmatch(member.file_name)
        if _is_in_takeout(member):
            is_read = is_takeout_page(member) or (not is_upload and _is_gemini(member))
            yield folder.parent.parent, [member] if is_read else []
        elif folder in with_uploads and not is_upload and _is_gemini(member):
            yield folder, [member]


def _is_in_takeout(member: Member) -> bool:
    """Takeout/My Activity/Gemini Apps, in the account's language."""
    takeout, service, folder = ("", "", "", *member.folder.parts)[-3:]
    return bool(_TAKEOUT.fullmatch(takeout) and service != "Drive" and gemini.PRODUCT.search(folder))


def _is_gemini(member: Member) -> bool:
    if member.file_name.lower().endswith(".json"):
        path = member.path
        with suppress(UnreadableFile):
            return gemini.recognises(Source(path, member.name))
    return False
