"""Finds where turns and conversations start in text that a person pasted or saved."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise
from typing import Any

from datasets.formats.files.encoding import without_marks
from datasets.formats.speakers import known_role, label_key

_CLOCK = r"\d{1,2}[:.]\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp](?:\.\s?)?[Mm]\.?)?(?:Z|[+-]\d\d:?\d\d| UTC)?"
_DATE = r"(?:\d{1,4}[./-]\d{1,2}[./-]\d{1,4}|[A-Z][a-z]{2,8} \d{1,2},? \d{4}|\d{1,2} [A-Z][a-z]{2,8} \d{4})"
_TIME = rf"(?:{_DATE}(?:[,T\s]+(?:at\s)?{_CLOCK})?|{_CLOCK})"
_BEFORE = rf"\s{{0,8}}(?:[\[(]?(?P<time>{_TIME})[\])]?\s*+[-–|]?\s*+)?"
_NAME = r"(?P<name>[^\W\d_][\w.'’-]{0,29}(?: [\w.'’-]{1,20}){0,3}?)"
_AFTER = rf"(?:\s*+[-–,]?\s*+[\[(]?(?P<later>{_TIME})[\])]?)?"
_ICON = r"(?:[\u2600-\u27bf\U0001f300-\U0001faff][\ufe0f\u200d]? ?){0,3}"
# After a time, a messenger's sender may be a phone number or have an emoji in their name.
_SENDER = _NAME[:-1] + r"|(?(time)(?:[+~][\w\s()‑-]{1,30}?|[^:]{0,30}[\U0001f300-\U0001faff])(?=: )|(?!)))"
# Not with hyphens, which the logs that people quote in a chat have.
_DATED = re.compile(rf"\[?\d{{1,4}}[./]\d\d?[./]\d{{1,4}},?\s{_CLOCK}(?:]\s|\s-\s)")
_STYLES = {
    "heading": rf"\s{{0,3}}#{{1,6}}\s*{_ICON}\**{_NAME}(?: said)?\**{_AFTER}\s*(?:[:：]\**\s*|$)",
    "bold": rf"{_BEFORE}{_ICON}(?:\*\*|__){_ICON}{_NAME}(?: said)?{_AFTER}\s*"
    r"(?:[:：](?:\*\*|__)|(?:\*\*|__)(?:\s*\((?P<last>[\d:., /TZAPM-]+)\))?\s*(?:[:：]|$))\s*",
    "bracket": rf"{_BEFORE}(?:\[|<\|?){_NAME}(?:]|\|?>)(?:[:：]\s*|\s+|$)",
    "said": rf"{_BEFORE}{_NAME} said:\s*",
    "numbered": r"\s*(?P<name>Q|A|Question|Answer|Prompt|Response) ?\d+[:.]\s*",
    "listed": rf"(?:[-*>]|\d+[.)]) \**{_NAME}\**:\**\s+",
    "colon": rf"{_BEFORE}{_ICON}{_SENDER}{_AFTER} ?(?::(?!//|:|\d\d\b)|：)\s*",
    "alone": r"(?P<name>You|User|Human|Assistant|ChatGPT|Claude|Gemini|Copilot|USER|HUMAN|ASSISTANT)\s*$",
}
_PATTERNS = {style: re.compile(pattern) for style, pattern in _STYLES.items()}
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
# WhatsApp and text in right-to-left scripts put marks of direction before a line and after its label.
_INVISIBLE = (
    "\ufeff\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\u061c"
)
_VISIBLE = str.maketrans("", "", _INVISIBLE)
_HAS_INVISIBLE = re.compile(f"[{_INVISIBLE}]").search
# Left by a terminal.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RULE = re.compile(r"\s*(?:([-=*_~#—])\s?(?:\1\s?){2,}|\f)\s*")
_TITLE = re.compile(
    r"[-=*_#\[ ]*(?:new (?:conversation|chat|session)"
    r"|(?:conversation|chat|dialogue|dialog|session|transcript)"
    r"(?: id)?[ :#]+(?P<id>(?=[\w-]*\d)[\w-]{1,200})(?:\s*[:–-] .{1,80}?)?)[-=*_#\]:. ]*",
    re.IGNORECASE,
)
# Labels of headers, notes and lists, which recur in a document as speakers do.
_NOT_NAMES = re.compile(
    r"(note|notes|example|step|tip|warning|date|time|title|subject|from|to|cc|re|sent|source|sources|url"
    r"|link|id|name|email|phone|address|author|version|licen[cs]e|summary|description|pros|cons|option"
    r"|chapter|section|part|day|type|status|topic|created|updated|exported|ps|error|result"
    r"|usage|ingredients|method|location)\d*"
)
# In a reply these head an example or a solution, so beside plainer labels they start no turn.
_WEAK = re.compile(
    "q|a|h|u|question|answer|prompt|response|reply|input|output|query|model|me|you|client|customer|agent"
    "|support|student|tutor|patient|person|player|character|char|function|tool|observation|contact|member"
    "|computer|machine|operator|completion|developer|guest|caller|visitor|participant|learner|plugin"
)
# What an example of a chat calls its speakers.
_GENERIC = frozenset(("user", "human", "assistant", "ai", "bot", "chatbot"))


@dataclass(slots=True)
class Said:
    line: int
    label: str
    text: str
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Break:
    """A conversation starts here."""

    id: str | None = None


@dataclass(frozen=True, slots=True)
class Style:
    """How a transcript marks its turns. Lines marked in any other way are part of a turn."""

    name: str
    # The keys of the labels that start a turn, in order of appearance.
    labels: tuple[str, ...]
    timed: bool
    # A rule between all turns, or all exchanges, is decoration.
    rules_divide: bool


def split_transcript(text: str, chosen: Mapping[str, str]) -> list[Said]:
    """Text before the first turn comes as a Said with no label."""
    lines = re.split(r"\r\n|\r|\n", text)
    style = find_style(lines, chosen)
    items = read_turns(lines, style) if style else ()
    return [item for item in items if isinstance(item, Said)]


def find_style(lines: Iterable[str], chosen: Mapping[str, str]) -> Style | None:
    """None for text that is no transcript."""
    marks: dict[tuple[str, bool], list[tuple[str, int, bool]]] = {}
    count, after_rule = 0, False
    titles: set[int] = set()
    for line, in_code in _with_fences(lines):
        if not line.strip():
            continue
        shown = _visible(line)
        for name, pattern in () if in_code else _PATTERNS.items():
            if match := pattern.match(shown):
                key = label_key(match["name"])
                # Indented names are the keys of a list or a configuration file.
                is_name = _is_name(match["name"]) and not shown[0].isspace()
                if key in chosen or known_role(key) or is_name or _time(match):
                    marks.setdefault((name, bool(_time(match))), []).append((key, count, after_rule))
                break
        after_rule = bool(_RULE.fullmatch(shown))
        if _TITLE.fullmatch(shown):
            titles.add(count + 1)
        count += 1
    styles = []
    for (name, timed), found in marks.items():
        if not timed and (name, True) in marks and marks[name, True][0][1] > found[0][1]:
            found = sorted(found + marks[name, True], key=lambda mark: mark[1])
        if not timed:
            found = _without_quoted(found, titles, chosen)
        labels = _speakers(found, count, name, timed, chosen)
        turns = [mark for mark in found if mark[0] in labels]
        if turns and turns[0][1] <= 30:
            known = sum(1 for key, _, _ in turns if key in chosen or known_role(key))
            ruled = [key for key, _, after_rule in turns[1:] if after_rule]
            divide = bool(ruled) and len({*ruled}) < len(labels) + (len(ruled) * 2 < len(turns) - 1)
            divide = divide and len(ruled) < len(turns) - 1
            style = Style(name, tuple(dict.fromkeys(key for key, _, _ in turns)), timed, divide)
            styles.append((not known and not timed, turns[0][1], turns[-1][1], style))
    # Marks that all lie between the turns of another style are quoted in those turns.
    outer = [one for one in styles if not any(o[1] < one[1] and one[2] < o[2] for o in styles)]
    return min(outer, key=lambda one: one[:2])[3] if styles else None


def _without_quoted(
    marks: list[tuple[str, int, bool]], titles: set[int], chosen: Mapping[str, str]
) -> list[tuple[str, int, bool]]:
    """Leaves out “User:” and its like, where two speakers with labels of their own take turns round them."""
    own = list(dict.fromkeys(key for key, _, _ in marks if known_role(key) not in ("system", "tool")))[:2]
    quoted = {key for key, _, _ in marks if key in _GENERIC and key not in own and key not in chosen}
    if not quoted:
        return marks
    turns = [mark for mark in marks if mark[0] in own or mark[0] in quoted]
    runs = [list(run) for _, run in groupby(turns, lambda mark: mark[0] in own)]
    # Fields above a chat, such as “Participant:” and “Model:”, do not come round again before it starts.
    is_pair = {*map(known_role, own)} == {"user", "assistant"} and all(
        key in ("you", "me") or not _WEAK.fullmatch(key) for key in own
    )
    if not is_pair and not any(len(run) > 2 for run in runs[::2]) and len(runs) % 2 == 0:
        return marks
    for index in range(1, len(runs), 2):
        before, (_, line, after_rule) = runs[index - 1][-1][0], runs[index][0]
        if index + 1 < len(runs):
            after = runs[index + 1][0]
            takes_a_turn = after[0] == before or (after_rule and after[2])
        else:
            takes_a_turn = after_rule or (known_role(before) == "user" and len(runs[index]) == 1)
        if takes_a_turn or line in titles:
            return marks
    if marks[0][0] != "system" and "system" not in chosen:
        quoted.add("system")
    return [mark for mark in marks if mark[0] not in quoted]


def _visible(line: str) -> str:
    return line.translate(_VISIBLE) if _HAS_INVISIBLE(line) else line


def _after_label(line: str, length: int) -> str:
    """The text past so many visible characters. Marks inside it stay, since emoji and scripts need them."""
    if not _HAS_INVISIBLE(line):
        return line[length:]
    places = (place for place, character in enumerate(line) if character not in _INVISIBLE)
    return line[next(islice(places, length, None), len(line)) :]


def _is_name(label: str) -> bool:
    words = label.split()
    return not _NOT_NAMES.fullmatch(label_key(label)) and (
        len(words) == 1 or not any(w.islower() for w in words)
    )


def _speakers(
    marks: list[tuple[str, int, bool]], lines: int, style: str, timed: bool, chosen: Mapping[str, str]
) -> set[str]:
    counts = Counter(key for key, _, _ in marks)
    roles = {key: role for key in counts if (role := chosen.get(key) or known_role(key))}
    if timed:
        return (
            set(counts)
            if len(counts) > 1 and (len(marks) > len(counts) or roles or lines == len(marks))
            else set()
        )
    if "b" in counts and roles.keys() == {"a"}:
        roles = {}
    if {"user", "assistant"} <= set(roles.values()):
        # A weak label counts where it is the first of its side, in the file or since a rule.
        labels = {key for key in roles if not _WEAK.fullmatch(key) or key in chosen}
        sides: set[str] = set()
        for key, _, after_rule in marks:
            if after_rule and roles.get(key) == "user":
                sides.clear()
            if key in roles and roles[key] not in sides and roles[key] != "tool":
                labels.add(key)
                sides.add(roles[key])
        # One more name among short turns is a third person. Two are a scene that the assistant wrote.
        others = {key for key in counts if key not in roles and counts[key] > 1}
        one_line_turns = len(marks) >= lines * 0.9 and style == "colon"
        return labels | (others if one_line_turns and len(others) == 1 else set())
    if style == "listed" and not roles:
        return set()
    if style in ("heading", "bold", "bracket") and not roles and max(counts.values()) < 2:
        return set()
    labels = {key for key in counts if counts[key] > 1 or (key in roles and not _WEAK.fullmatch(key))}
    if len(marks) >= lines * 0.8 and (len(counts) <= 2 or len(marks) >= len(counts) * 1.3):
        labels = set(counts)
    turns = [key for key, _, _ in marks if key in labels]
    changes = sum(one != other for one, other in pairwise(turns))
    # Speakers take turns, from near the top. Fields of a form come round too, but always in one order.
    is_form = len(labels) > 2 and len(set(pairwise(turns))) <= len(labels) <= len(turns) / 2
    enough = len(turns) * (40 if roles else 12) >= lines
    return labels if len(labels) > 1 and changes * 3 >= len(turns) and enough and not is_form else set()


def read_turns(lines: Iterable[str], style: Style) -> Iterator[Said | Break]:
    """Text outside any turn comes as a Said with no label."""
    pattern = _PATTERNS[style.name]
    current = Said(1, "", "")
    body: list[str] = []
    opener, is_messenger = None, False
    for number, (line, in_code) in enumerate(_with_fences(lines), 1):
        match = None if in_code else pattern.match(_visible(line))
        if not match or not _starts_turn(match, style):
            if is_messenger and not in_code and _DATED.match(_visible(line)):
                # A notice, such as that someone joined, is nobody's turn.
                yield from _finish(current, body)
                current, body = Said(number, "", ""), []
            body.append(line)
            continue
        is_messenger = bool(_DATED.match(match.string))
        role = known_role(match["name"])
        opener = opener or label_key(match["name"])
        opens = role != "assistant" or label_key(match["name"]) == opener
        ruled, title = _take_divider(body)
        yield from _finish(current, body)
        if title or (ruled and opens and style.rules_divide):
            yield Break(title["id"] if title else None)
        time = _time(match)
        current = Said(number, match["name"], "", {"time": time} if time else {})
        body = [_after_label(line, match.end())]
    _take_divider(body)
    yield from _finish(current, body)


def _starts_turn(match: re.Match[str], style: Style) -> bool:
    # A time in front is proof enough, even of a speaker who joins late.
    return bool(_time(match)) if style.timed else label_key(match["name"]) in style.labels


def _take_divider(body: list[str]) -> tuple[bool, re.Match[str] | None]:
    """Takes rules and a conversation's title off the end of a turn."""
    ruled, title = False, None
    keep = len(body)
    while keep:
        line = _visible(body[keep - 1])
        if _RULE.fullmatch(line) and (keep > 1 or not line.strip()) and not _FENCE.match(line):
            ruled = True
        elif (
            not title
            and (keep > 1 or len(body) == 1 or not body[1].strip())
            and (found := _TITLE.fullmatch(line))
        ):
            title = found
        elif line.strip():
            break
        keep -= 1
    del body[keep:]
    return ruled, title


def _finish(said: Said, body: list[str]) -> Iterator[Said]:
    said.text = "\n".join(body).lstrip("\n").rstrip()
    if said.label or said.text:
        yield said


def _time(match: re.Match[str]) -> str | None:
    groups = match.groupdict()
    return groups.get("time") or groups.get("later") or groups.get("last")


def _with_fences(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is in a code block. A block that is never closed is no block."""
    fence = ""
    held: list[str] = []
    for line in lines:
        line = without_marks(line.removesuffix("\n"))
        if "\x1b" in line:
            line = _COLOUR.sub("", line)
        has_fence = "```" in line or "~~~" in line
        if not fence:
            yield line, False
            if has_fence and (match := re.match(r"\s*(?:[^`~]{1,60}[:：*]\s*)?(`{3,}|~{3,})[^`~]*$", line)):
                fence = match[1]
            continue
        held.append(line)
        closes = has_fence and line.rstrip().endswith(fence) and not re.search(r"[:：*]\s*[`~]", line)
        # A reply cut off in its code leaves a block open, which shows when the next one opens.
        reopens = (
            has_fence and not closes and re.match(rf"\s*(?:[^`~]{{1,60}}[:：*]\s*)?{fence}\w+\s*$", line)
        )
        if closes or reopens or len(held) > 5000:
            yield from ((code, closes) for code in held)
            held.clear()
            fence = fence if reopens else ""
    yield from ((code, False) for code in held)
