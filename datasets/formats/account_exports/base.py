"""What account exports share: one person had every chat, and parts were never on screen."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial

from datasets.formats.files.json_values import first_records
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.structured import Converted, Object, as_key, as_object, convert_each, records

FORMATS = ("chatgpt", "claude", "gemini", "open_webui")
LEFT_OUT = (
    "Memory, custom instructions and other parts that were not shown in the chat were left out, "
    "here and wherever else they occur."
)
DETAILS = (
    "Citations, embedded documents and other details of a message's parts were left out, "
    "here and wherever else they occur."
)
CANVAS_MARKS = "The markers around canvas text were removed, here and wherever else they occur."
# Tools that write or look up what the service knows about the person from outside this chat.
_MEMORY_TOOL = re.compile(
    r"(?:bio|memory|personal_context|user_info|user_settings|user_location|conversation_search|recent_chats)"
    r"(?:\..+|_v\d+|_user_edits|_(?:read|write|append|list|delete|search|str_replace|update))?"
    r"|(?:add|delete|list|read|replace|search|update)_memor(?:y|ies)(?:_content|_paths?)?|search_chats|view_chat"
)
_META_KEYS = {"title", "summary", "time", "updated", "model", "tags", "other_messages"}
_ACCOUNT = re.compile("account-[a-f]{20}")

# Yields a conversation, after any notes on it. Given False, it keeps memory and markers, as 0.1.0 did.
ChatConverter = Callable[[Object, bool], Iterator[Object | str]]
# Yields a record for each chat of a file.
Chats = Callable[[Source], Iterator[Candidate | Note]]


def is_memory_tool(name: object) -> bool:
    return isinstance(name, str) and _MEMORY_TOOL.fullmatch(name.lower()) is not None


def drop_details(turns: Iterable[Object]) -> bool:
    """Whether there were any. They may name the person's files, and need not have been on screen."""
    dropped = [turn["meta"].pop("blocks", None) for turn in turns]
    return any(dropped)


def was_account_export(record: Object) -> bool:
    """By what these readers write, which a chat keeps on its way through Turnmark JSONL."""
    person = str(as_object(record.get("contributor")).get("id"))
    return bool(_ACCOUNT.fullmatch(person)) or {"time", "updated"} <= record["meta"].keys() <= _META_KEYS


def read_export(source: Source, convert: ChatConverter, chats: Chats = records) -> Iterator[Candidate | Note]:
    owner = cache(partial(_owner, source, chats))

    def conversation(data: Object) -> Iterator[Converted | str]:
        *notes, shown = convert(data, True)
        whole = list(convert(data, False))[-1] if LEFT_OUT in notes or CANVAS_MARKS in notes else None
        account = as_key(as_object(data.get("account")).get("uuid"))
        person = _hashed(account) if account else owner()
        yield from map(str, notes)
        yield Converted(as_object(shown), person, whole)

    return convert_each(chats(source), conversation)


def seconds(time: object) -> float:
    if isinstance(time, int | float):
        return time
    try:
        moment = datetime.fromisoformat(str(time))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _owner(source: Source, chats: Chats) -> str:
    """From the account's id, or else from its oldest chat, which a later export is likeliest to hold too."""
    parts = []
    for other in source.export_files():
        if not other.name.lower().endswith(("user.json", "users.json")):
            parts.append(other)
        # A team's export lists all its members.
        elif len(users := first_records(other)) == 1 and (id := users[0].get("id") or users[0].get("uuid")):
            return _hashed(str(id))
    own = Source(source.path, source.name)
    if report := source.on_progress:
        # The bar stands still, but a job keeps its heartbeat and a preview its time limit.
        for part in (own, *parts):
            part.on_progress = lambda _done, size: report(0, size)
    oldest = min((age for part in (own, *parts) for age in _ages(chats(part))), default=(0, source.name))
    return _hashed(oldest[1])


def _ages(chats: Iterator[Candidate | Note]) -> Iterator[tuple[float, str]]:
    # Reading the chats reports the fault.
    with suppress(UnreadableFile, RecursionError):
        for item in chats:
            if isinstance(item, Candidate) and (data := as_object(item.data)):
                time = seconds(data.get("create_time") or data.get("created_at"))
                id = data.get("conversation_id") or data.get("id") or data.get("uuid")
                messages = (
                    data.get("mapping")
                    or data.get("chat_messages")
                    or data.get("chat")
                    or data.get("history")
                )
                yield time if time > 0 else math.inf, str(id or messages)


def _hashed(id: str) -> str:
    digest = hashlib.sha256(f"turnmark account {id}".encode(errors="replace")).digest()
    # With these letters no detector takes it for a number, and no model for a name.
    return "account-" + "".join("abcdef"[byte % 6] for byte in digest[:20])
