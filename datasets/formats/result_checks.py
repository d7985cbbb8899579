"""The check after every reader: whether what it made of a file looks like chats."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

from datasets.formats.records import ConversationRecord, Doubt, Found, Note, TurnRecord

# An import stops on this many conversations or not at all, so the preview sees what the import will.
_JUDGED = 100
_HELD_CHARACTERS = 1 << 20
# Turns of a file's only conversation: enough for a note, and too many for one chat with no times.
_LONG, _TOO_LONG = 50, 1000

_OBJECT = re.compile(r"""\s*(?:\[\s*)*\{\s*["'][^"'\n]{1,60}["']\s*:""")
_MESSAGE_KEY = re.compile(r"""["'](?:role|content|messages?|parts|choices|generations|from)["']\s*:""")
_MARK = r"(?:(?:^|\n)[ *]{{0,4}}(?:{0})\**:|### ?(?:{0})\b|<\|(?:im_start\|>|start_header_id\|>)?(?:{0})\b)"
_OPENING = re.compile(rf"\s*(?:<s>)?(?:{_MARK.format('human|user|system|instruction')}|\[INST])", re.I)
_REPLY = re.compile(rf"{_MARK.format('assistant|ai|bot|chatgpt|gpt|response')}|\[/INST]", re.I)
SENTENCE = re.compile(r"[^\W\d] [^\W\d].*[.!?]\W*$|(?:[^\W\d]+,? ){8}|[。！？]$")
_TIME = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]\d")

_FINDINGS = {
    "json": "Turns that are themselves JSON: {count:,}.",
    "transcript": "Turns that are themselves a transcript: {count:,}.",
    "system": "Conversations whose replies all have the role system: {count:,} of {total:,}.",
    "unanswered": "Conversations with no reply: {count:,} of {total:,}.",
    "one": "The whole file became one conversation of {count:,} turns.",
}
_CHOOSE_TEXT = "Choose the columns that hold the messages, or the file's format."


def checked(
    items: Iterable[Found | Note], guesses: Collection[str], options: Mapping[str, Any], *, is_alone: bool
) -> Iterator[Found | Note]:
    """One file's items, with a Doubt for each finding. `guesses` is the reader's."""
    tally = _Tally(guesses, options, is_alone)
    # Held back, so that a command has written nothing when it stops.
    held: list[Found | Note] = []
    room = _HELD_CHARACTERS if guesses and not options.get("force") else 0
    try:
        for item in items:
            held.append(item)
            if isinstance(item, Found):
                tally.add(item)
                if tally.total == _JUDGED:
                    room = 0
                    yield from tally.questions()
            if room > 0:
                room -= len(repr(item))
            if room <= 0:
                yield from held
                held.clear()
    except Exception:
        yield from held
        raise
    if tally.total < _JUDGED:
        yield from tally.questions()
    yield from held
    yield from tally.notes()


class _Tally:
    def __init__(self, guesses: Collection[str], options: Mapping[str, Any], is_alone: bool) -> None:
        chosen = set(options.get("columns") or ()) if "columns" in guesses else set()
        self._guessed_text = "columns" in guesses and not chosen & {"text", "prompt", "reply"}
        self._guessed_roles = "roles" in guesses and not options.get("roles")
        self._guessed_reply = self._guessed_roles and not chosen & {"role", "reply"}
        self._guessed_ends = bool(guesses) and "conversation" not in chosen
        # Three exchanges may be three chats, but a folder often has a file for each chat.
        self._long = 6 if self._guessed_ends and is_alone else _LONG
        self.total = 0
        self._only: Found | None = None
        self._roles: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        # What shows that a finding is a misreading: the finding and a role, or "reply".
        self._signs: Counter[Any] = Counter()
        self._lines: dict[str, int] = {}

    def add(self, found: Found) -> None:
        self.total += 1
        self._only = found if self.total == 1 else None
        turns = found.record["turns"]
        roles = [turn["role"] for turn in turns]
        is_judged = self.total <= _JUDGED
        if is_judged:
            self._roles.update(roles)
        for turn in turns:
            if turn["role"] in ("user", "assistant") and (kind := _unread_kind(turn)):
                self._count(kind, found)
                self._signs[kind, turn["role"]] += 1
        if "assistant" in roles or "tool" in roles:
            return
        if ("user", "system") in pairwise(roles):
            self._count("system", found)
        else:
            self._count("unanswered", found)
            self._signs["reply"] += is_judged and self._guessed_reply and _hides_reply(found.record)

    def questions(self) -> Iterator[Doubt]:
        """Where something was guessed and the result shows that part of the file went unread."""
        if self._guessed_text and (self._fills("json", "user") or self._fills("json", "assistant")):
            yield self._ask("json", f"The messages inside them were not read. {_CHOOSE_TEXT}")
        elif self._guessed_text and self._fills("transcript", "user"):
            yield self._ask("transcript", f"They were not split into turns. {_CHOOSE_TEXT}")
        elif self._guessed_roles and self._counts["system"] * 2 > self.total:
            yield self._ask("system", "If that speaker is the assistant, choose that role for it.")
        elif self._signs["reply"] * 2 > self.total:
            advice = "Yet they hold text that could be one. Choose the reply's column or the speakers' roles."
            yield self._ask("unanswered", advice)
        elif self._guessed_ends and self._only and _has_unread_ends(self._only):
            self._count("one", self._only, len(self._only.record["turns"]))
            self._only = None
            advice = (
                "It looks like several. Choose the conversation column or, in text, put --- between them."
            )
            yield self._ask("one", advice)

    def notes(self) -> Iterator[Doubt]:
        if (only := self._only) and not only.has_own_id and len(only.record["turns"]) >= self._long:
            self._count("one", only, len(only.record["turns"]))
        for kind, line in self._lines.items():
            yield Doubt(line, "kept", self._finding(kind))

    def _count(self, kind: str, found: Found, count: int = 1) -> None:
        if not self._counts[kind]:
            self._lines[kind] = found.line
        self._counts[kind] += count

    def _fills(self, kind: str, role: str) -> bool:
        return self._signs[kind, role] * 2 > self._roles[role]

    def _finding(self, kind: str) -> str:
        return _FINDINGS[kind].format(count=self._counts[kind], total=self.total)

    def _ask(self, kind: str, advice: str) -> Doubt:
        start = f"Only the first {_JUDGED} conversations are counted here. " if self.total == _JUDGED else ""
        return Doubt(self._lines.pop(kind), "kept", f"{start}{self._finding(kind)} {advice}", stops=True)


def _unread_kind(turn: TurnRecord) -> str | None:
    text = turn["text"]
    # Most turns have none of these, which is far quicker to tell than whether a pattern fits.
    if not (":" in text or "[" in text or "#" in text or "<" in text):
        return None
    if _OBJECT.match(text) and text.rstrip().endswith(("}", "]")):
        # Models are often asked to answer in JSON.
        return "json" if turn["role"] == "user" or _MESSAGE_KEY.search(text) else None
    return "transcript" if _OPENING.match(text) and _REPLY.search(text) else None


def _hides_reply(record: ConversationRecord) -> bool:
    turns = record["turns"]
    values = [value for owner in (record, *turns) for value in owner["meta"].values()]
    return (
        len({turn["speaker"] for turn in turns if turn["role"] == "user"}) > 1
        or any(_REPLY.search(turn["text"]) for turn in turns)
        or any(_OBJECT.match(text) or SENTENCE.search(text[:300]) for text in map(str, values))
    )


def _has_unread_ends(found: Found) -> bool:
    """Whether a column divides the turns as an id would, or they are too many for one chat."""
    turns = found.record["turns"]
    if found.has_own_id:
        return False
    first = {key: str(value) for key, value in turns[0]["meta"].items()}
    keys = [key for key, value in first.items() if not _TIME.search(value)]
    return (len(turns) >= _TOO_LONG and len(keys) == len(first)) or any(_divides(key, turns) for key in keys)


def _divides(key: str, turns: list[TurnRecord]) -> bool:
    runs = [
        (value, [turn["role"] for turn in run])
        for value, run in groupby(turns, lambda turn: str(turn["meta"].get(key)))
    ]
    return (
        len(runs) == len(dict(runs)) > 1
        and all(roles[0] != "assistant" and "assistant" in roles for _, roles in runs)
        # A number for each exchange is no boundary.
        and any(roles.count("user") > 1 for _, roles in runs)
    )
