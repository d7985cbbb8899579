"""Gemini's part of Google Takeout: My Activity, a list of prompts with their replies, newest first."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from datasets.formats.account_exports.base import read_export, seconds
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.structured import (
    Object,
    as_object,
    filled,
    iso_time,
    make_turn,
    objects,
    records,
    sample,
    text_of,
)

# The rest of the product's name is translated, and so is the word before each prompt.
PRODUCT = re.compile("Gemini|Bard")
_VERB = re.compile(
    r"(?:Prompted|Branched|Answered|Asked|Said|Submitted query|Hiciste la petición|Υποβλήθηκε το ερώτημα)"
    r"(?:\s|\Z)|(?:Eingegebener Prompt|Has dicho|Sorulan istem|送信したメッセージ)[:：]\s?"
)
_CHAT_LINK = re.compile(r"https://(?:gemini|bard)\.google\.com/(?:[\w-]+/)*(?:app|chat|gem/[\w-]+)/(\w+)")
_AS_HTML = re.compile(r"(?:(?i:My ?Activity)|(?:Gemini|Bard)[^/]*/[^/]+)\.html\Z")
_PLAIN, _RAISED, _LOWERED = "0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"


def recognises(source: Source) -> bool:
    if _AS_HTML.search(source.name) and source.head.lstrip().startswith("<"):
        raise UnreadableFile(
            "This is Google's activity as a web page. In Google Takeout, choose My Activity, "
            "set its format to JSON under “Multiple formats”, and export again."
        )
    return any(map(_is_activity, sample(source)))


def read(source: Source) -> Iterator[Candidate | Note]:
    return read_export(source, _conversation, _chats)


def _is_activity(entry: Object) -> bool:
    # Not by its header, which in Chrome's activity is any site's name.
    products = entry.get("products")
    return isinstance(products, list) and "title" in entry and bool(PRODUCT.search(str(products)))


def _chats(source: Source) -> Iterator[Candidate | Note]:
    """Prompts are joined only by a link to their chat, since times cannot tell two chats apart."""
    linked: dict[str, list[Candidate]] = {}
    others = []
    for item in records(source):
        if isinstance(item, Note):
            yield item
            continue
        entry = as_object(item.data)
        if not _is_activity(entry) or not (entry.get("safeHtmlItem") or _VERB.match(str(entry["title"]))):
            others.append(item.line)
            continue
        # What was said before a chat was branched links to each branch.
        ids = dict.fromkeys(_CHAT_LINK.findall(str([entry.get("details"), entry.get("titleUrl")])))
        for id in ids:
            linked.setdefault(id, []).append(item)
        if not ids:
            yield _chat(f"{entry.get('time')} {entry['title']}", [item], is_linked=False)
    for id, items in linked.items():
        yield _chat(id, items, is_linked=True)
    if others:
        message = (
            f"Entries that hold no prompt, such as canvases and feedback, were left out: {len(others):,}."
        )
        yield Note(others[0], "altered", message)


def _chat(name: str, items: list[Candidate], *, is_linked: bool) -> Candidate:
    entries = sorted((item.data for item in reversed(items)), key=lambda entry: seconds(entry.get("time")))
    # A UUID, so that the chat is known again in a later export, also once it has been erased.
    id = uuid5(NAMESPACE_URL, f"gemini {name!a}")
    chat = {"id": str(id), "created_at": entries[0].get("time"), "entries": entries, "is_linked": is_linked}
    return Candidate(items[0].line, items[0].position, chat)


def _conversation(chat: Object, _only_shown: bool) -> Iterator[Object | str]:
    if not chat["is_linked"]:
        yield "Wherever Google does not say which chat a prompt belongs to, it is a conversation of its own."
    turns = []
    for entry in chat["entries"]:
        title, meta = text_of(entry["title"], "title"), {"time": iso_time(entry.get("time"))}
        if verb := _VERB.match(title):
            title = title[verb.end() :]
        else:
            yield "Prompts may start with Google's word for “Prompted”, in a language that is not known here."
        if has_files := entry.get("attachedFiles") or entry.get("imageFile"):
            yield "Attached files and their names were left out, here and wherever else they occur."
        if title.strip() or has_files:
            turns.append(make_turn("user", title if title.strip() else "[file]", meta))
        pages = (
            text_of(item.get("html"), "html") for item in objects(entry.get("safeHtmlItem"), "safeHtmlItem")
        )
        if drafts := [text for page in pages if (text := _markdown(page))]:
            alternatives = [{"text": draft, "meta": {}} for draft in drafts[1:]]
            turns.append(make_turn("assistant", drafts[0], meta) | {"alternatives": alternatives})
    if not turns:
        raise BadRecord("There are no messages to show")
    meta = {"time": iso_time(chat["created_at"]), "updated": iso_time(chat["entries"][-1].get("time"))}
    yield {"id": chat["id"], "meta": filled(meta), "turns": turns}


def _shifted(text: str, signs: str, mark: str) -> str:
    """Markdown has no superscript or subscript, and Unicode has them for numbers."""
    if set(text.strip()) <= set(_PLAIN):
        return text.translate(str.maketrans(_PLAIN, signs))
    return f"{mark}({text})"


def _markdown(html: str) -> str:
    from markdownify import MarkdownConverter

    class Converter(MarkdownConverter):
        def convert_img(self, *_args: Any, **_kwargs: Any) -> str:
            return "[image]"

        def convert_sup(self, _element: Any, text: str, *_args: Any, **_kwargs: Any) -> str:
            return _shifted(text, _RAISED, "^")

        def convert_sub(self, _element: Any, text: str, *_args: Any, **_kwargs: Any) -> str:
            return _shifted(text, _LOWERED, "_")

        def convert_input(self, element: Any, *_args: Any, **_kwargs: Any) -> str:
            box = "[x]" if element.has_attr("checked") else "[ ]"
            return box if element.get("type") == "checkbox" else ""

        convert_strike = vars(MarkdownConverter)["convert_del"]
        convert_details = convert_summary = vars(MarkdownConverter)["convert_div"]

    # An escaped underscore would hide an e-mail address from the masking.
    converter = Converter(heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False)
    try:
        # The parser takes bare text for a file's name, and gives up at "<![".
        return converter.convert(f"<div>{html.replace('<![', '&lt;![')}</div>").strip()
    except ValueError:
        raise BadRecord("A reply's HTML cannot be read") from None
