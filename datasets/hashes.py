"""Keyed hashes of a conversation's id, text and person. They outlast its original, and its erasure."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from datasets.masking.fields import is_pseudonym, pseudonym
from datasets.masking.participants import masked_person_id
from datasets.masking.tokens import ANY_TOKEN

Record = Mapping[str, Any]

_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
# Prolific gives each participant this address, and many type it for their id.
_PROLIFIC = re.compile(r"([0-9a-f]{24})(@email\.prolific\.com)?", re.IGNORECASE)
_RANDOM = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-z]*\d)[a-z0-9]{16,}", re.IGNORECASE)
# A number at the end, unless digits are strewn throughout, as in MTurk's ids.
_COUNTER = re.compile(r"(?!([^\W\d_]+\d+){3}).*(?<!\d)\d{1,6}")
_PHONE = re.compile(r"\+?(\d[\s().-]*){9,}")
_NOBODY = frozenset({"anonymous", "participant", "respondent", "undefined", "redacted", "not given"})
_TO_SPACE = bytes.maketrans(b"\t\n\r\v\f", b" " * 5)
_SHORTEST_PERSON = 8
# In bytes, which weigh Chinese and English about alike. Anyone may have typed less.
_SHORTEST_TEXT = 80
# A model says much the same to everybody.
_REPLY_WEIGHT = 0.25
# A chat with more prompts than this is nobody's stock opening.
LONGEST_OPENING = 2


class Hashes(NamedTuple):
    """Each is empty where the conversation has no such thing."""

    id_hash: str
    text_hash: str
    person_hash: str


class Hasher:
    """One project's hashes, which are the same in all its datasets."""

    def __init__(self, secret: str) -> None:
        self._start = hashlib.sha256(hashlib.sha256(secret.encode()).digest() * 2)

    def of(self, record: Record, *, has_own_id: bool) -> Hashes:
        state = self._start.copy()
        turns = list(_spoken(record))
        state.update(b"".join(turns))
        return Hashes(
            self.name(record["id"]) if has_own_id else "",
            state.hexdigest()[:32] if turns else "",
            self.name(person_of(record)),
        )

    def openings(self, record: Record) -> list[str]:
        """The hash of its first turn, of its first two, and so on."""
        state, found = self._start.copy(), []
        for turn in _spoken(record):
            state.update(turn)
            found.append(state.hexdigest()[:32])
        return found

    def turns(self, record: Record) -> list[str]:
        """One for each turn. They are short, so that one alone proves little about what was said."""
        found = []
        for turn in _spoken(record):
            state = self._start.copy()
            state.update(turn)
            found.append(state.hexdigest()[:5])
        return found

    def name(self, name: str) -> str:
        if not (name := unicodedata.normalize("NFC", name.strip())):
            return ""
        if platforms := _PROLIFIC.fullmatch(name):
            name = platforms[1].lower()
        state = self._start.copy()
        state.update((name.lower() if is_address(name) else name).encode(errors="surrogatepass"))
        return state.hexdigest()[:32]

    def aliases(self, name: str, salts: Iterable[str]) -> set[str]:
        """Also as the datasets with these salts would have masked it, which may be all that they know."""
        if not name:
            return set()
        spellings = {name, name.lower(), name.upper(), name.capitalize()} if is_address(name) else {name}
        names = {name}
        for salt in salts:
            masked = masked_person_id(name, salt)
            names |= {masked, *(pseudonym(each, salt) for each in (*spellings, masked))}
        return set(map(self.name, names))


def _spoken(record: Record) -> Iterator[bytes]:
    """Not tools' or the system's turns, nor spacing: exports of one chat differ in those."""
    for turn in record["turns"]:
        if turn["role"] in ("user", "assistant"):
            words = _single_spaced(turn["text"].encode(errors="surrogatepass"))
            yield b"\xff%s\xfe%s" % (turn["role"].encode(), words)


def _single_spaced(text: bytes) -> bytes:
    """As `b" ".join(text.split())`, without making an object for each word."""
    text = text.translate(_TO_SPACE)
    return b" ".join(filter(None, map(bytes.strip, text.split(b"  "))))


def person_of(record: Record) -> str:
    name = (record.get("contributor") or {}).get("id")
    return "" if name is None else str(name)


def other_cases(name: str) -> set[str]:
    return {name.lower(), name.upper(), name.capitalize(), name.title()} - {name}


def without_suffix(name: str) -> str:
    """A stored conversation's id, less what an import added to tell it from another's."""
    return re.sub(r"~(\d|[0-9a-f]{40}[\w-]*)$", "", name)


def is_address(name: str) -> bool:
    return _ADDRESS.fullmatch(name) is not None


def is_unique_id(name: str) -> bool:
    """Whether no other file would give it to another conversation."""
    found = _RANDOM.search(name)
    return bool(found and ("-" in found[0] or len(set(found[0])) > 6))


def is_unique_person(name: str) -> bool:
    """Whether no other file would give it to someone else, as it might "17", "P017" or "Anna"."""
    if is_address(name) or is_pseudonym(name) or is_unique_id(name) or _PHONE.fullmatch(name):
        return True
    is_filler = name.lower() in _NOBODY or ANY_TOKEN.search(name)
    return len(name) >= _SHORTEST_PERSON and not is_filler and not _COUNTER.fullmatch(name)


def is_unique_text(record: Record) -> bool:
    """Whether it says too much for someone else to have had the same chat. A bot's greeting says nothing."""
    size, has_begun = 0.0, False
    for turn in record["turns"]:
        has_begun = has_begun or turn["role"] == "user"
        weight = {"user": 1, "assistant": _REPLY_WEIGHT}.get(turn["role"], 0) if has_begun else 0
        size += weight * len(ANY_TOKEN.sub("", turn["text"]).encode(errors="surrogatepass"))
    return size >= _SHORTEST_TEXT
