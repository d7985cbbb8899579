"""Finds the fields that a reader left out, by looking for the words of their values in what it gave."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from datasets.formats import character_cards
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, UnreadableFile
from datasets.formats.structured import as_object, rest
from datasets.formats.traces.exports import rows
from datasets.formats.traces.payloads import decoded
from datasets.formats.traces.spans import seconds

Path = tuple[str, ...]

# These give a conversation its shape, so they are used although their words are not kept.
_SHAPE = (
    r"role|sender|kind|lc|(content|run|data)?_?type|recipient|object|spec|parent\w*|children\w*|current_?(node|id)"
    r"|reply.to|root|(\w+_)?call_id|tool_?(use|call)_?id"
)
_TRACES = r"|gen_ai\.operation\.name|[\w.]+\.(role|kind)|event[_.]?name|source|n|index|(run|trace)_?id"
# The readers that pick fields, each with those that it keeps in other words. The rest keep all as metadata.
_REWORDED = {
    **dict.fromkeys(("opentelemetry", "langfuse", "langsmith", "calls"), _TRACES),
    **dict.fromkeys(("chatgpt", "claude", "open_webui", "oasst", "personachat"), ""),
    **dict.fromkeys(("charactereval", "rolebench", "convokit"), ""),
    "gemini": "|title",
    "label_studio": "|(to|from)_name",
    "sillytavern": "|swipe_id|send_date",
}
# Their sidecar files' keys are the names of characters or speakers.
_KEYED_SIDECARS = ("charactereval", "rolebench", "convokit")
# Below these, keys are a person's or a tool's own and may be personal, so a note names none.
_OWN_KEYS = re.compile(r"(in|out)puts?|arg(ument)?s|results?|parts|variables|.*\.(jsonl?|messages)", re.I)
_BY_ID = ("mapping", "messages")
# A report is not masked and outlives an erasure. It names a key only if that is spelt as code or is a word
# that formats use, and otherwise the field that holds it.
_NAME = re.compile(
    r"(?!.*\d{3})(?=.{,60}$)[a-z]+[_.A-Z][\w.]*|(uu)?id|(in|out)puts?|arg(ument)?s|results?|parts|variables"
    r"|account|annotations?|api|attachments|attributes|author|avatar|body|candidates|chat|choices|citations"
    r"|comment|content|context|cost|created|creator|data|deleted|description|details|detoxify|drafts|emojis"
    r"|error|events|extensions|extra|feedback|files|header|history|labels|lang|latency|level|links|mapping"
    r"|messages?|meta|metadata|models?|name|observations|options|origin|params|position|predictions|products"
    r"|project|rank|reasoning|replies|request|resource|response|reward|scope|scores|sources|spans|status"
    r"|subtitles|summar(y|ies)|swipes|system|tags|talkativeness|temperature|text|thinking|thoughts"
    r"|time(stamp)?|title|tools|url|usage|user|utterances|value|vectors|version|weight",
    re.ASCII,
)
_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\+(?:[nrt]|u([0-9a-fA-F]{4}))")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>|\{\{\w+}}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d.{4,24}|\d{10,19}(\.\d+)?")
# These bound the memory. A field has room for further values as soon as its earlier ones are found.
_MAX_FIELDS, _MAX_VALUES, _MAX_WORDS, _MAX_DEPTH = 2000, 100, 20, 40
_MAX_NAMED = 60


@dataclass(slots=True)
class _Value:
    path: Path
    missing: int


class LeftOut:
    """Takes each record that a reader of one format reads, and then each conversation that it gives."""

    def __init__(self, reader: str) -> None:
        self._reader = reader
        self._is_used = re.compile(_SHAPE + _REWORDED.get(reader, ""), re.I).fullmatch
        self._by_word: dict[str, list[_Value]] = defaultdict(list)
        self._waiting: Counter[Path] = Counter()
        self._kept: set[Path] = set()

    def read(self, record: Any) -> None:
        if self._reader in _REWORDED:
            self._walk(record, (), False, 0)

    def read_sidecar(self, source: Source) -> None:
        if self._reader not in _REWORDED:
            return
        # The reader reports a sidecar file that is broken.
        with suppress(UnreadableFile):
            if self._reader == "sillytavern" and source.binary_kind:
                self.read(character_cards.load(source))
                return
            for item in rows(source):
                if isinstance(item, Candidate) and self._reader in _KEYED_SIDECARS:
                    self._walk(item.data, (source.name.rpartition("/")[2],), True, 0)
                elif isinstance(item, Candidate):
                    self.read(item.data)

    def gave(self, conversation: Any) -> None:
        if not self._by_word:
            return
        texts = list(_texts(conversation))
        words = {*_words(" ".join(texts)), *filter(None, map(_moment, texts))}
        for word in words & self._by_word.keys():
            for value in self._by_word.pop(word):
                value.missing -= 1
                if not value.missing:
                    self._waiting[value.path] -= 1
                    self._kept.add(value.path)

    def message(self) -> str | None:
        """A field of which nothing was kept stands for all that is inside it."""
        kept = {path[:end] for path in self._kept for end in range(1, len(path) + 1)}
        found = set()
        for path in +self._waiting:
            end = next((end for end in range(1, len(path)) if path[:end] not in kept), len(path))
            found.add(next((name for name in reversed(path[:end]) if name), ""))
        names = sorted(found - {""}, key=str.lower)
        if len(names) > _MAX_NAMED or "" in found:
            names[_MAX_NAMED:] = ["fields that are not named here"]
        return f"Fields left out, wholly or in part: {', '.join(names)}." if names else None

    def _walk(self, value: Any, path: Path, is_own: bool, depth: int) -> None:
        if depth > _MAX_DEPTH or value is None or isinstance(value, bool):
            return
        if isinstance(value, list):
            for item in value:
                self._walk(item, path, is_own, depth + 1)
        elif isinstance(value, dict):
            # OTLP lists attributes as pairs, with each value under its type.
            if self._reader == "opentelemetry" and "key" in value and as_object(value.get("value")):
                kind, *_ = value["value"]
                own = {str(value["key"]): value["value"][kind]}
                value = rest(value, ("key", "value")) | rest(value["value"], (kind,)) | own
            is_by_id = bool(path) and path[-1] in _BY_ID and all(map(as_object, value.values()))
            for key, item in value.items():
                if isinstance(item, dict) or not self._is_used(key):
                    name = key if not is_by_id and _NAME.fullmatch(key) else ""
                    # Label Studio's results have the format's own keys.
                    has_own = self._reader != "label_studio" and bool(_OWN_KEYS.fullmatch(name))
                    self._walk(item, path if is_own else (*path, name), is_own or has_own, depth + 1)
        elif self._waiting[path] < _MAX_VALUES and (
            path in self._waiting or len(self._waiting) < _MAX_FIELDS
        ):
            if isinstance(inner := decoded(value), dict | list):
                self._walk(inner, path, True, depth + 1)
            else:
                self._wait_for(_text(value), path)

    def _wait_for(self, text: str, path: Path) -> None:
        moment = _moment(text)
        words = {moment} if moment else set(_words(_MARKUP.sub(" ", text))[-_MAX_WORDS:])
        if words:
            self._waiting[path] += 1
            value = _Value(path, len(words))
            for word in words:
                self._by_word[word].append(value)


def _texts(conversation: Any) -> Iterator[str]:
    waiting = [conversation]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        elif value is not None:
            yield _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def _words(text: str) -> list[str]:
    """The same whether or not the text was escaped for JSON or HTML."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", text)
    return _WORD.findall(html.unescape(re.sub(r"&#\d{8,}", " ", text)).lower())


def _moment(text: str) -> str | None:
    """A time in one spelling, since readers rewrite times."""
    time = seconds(text) if _TIME.fullmatch(text) else None
    return f"@{int(time)}" if time else None
