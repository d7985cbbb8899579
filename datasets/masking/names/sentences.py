"""Cut a text into sentences of words, leaving out code but not its strings and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from datasets.masking.phrases import UNSPACED
from datasets.masking.tokens import ANY_TOKEN

LETTERS = rf"[^\W\d_{UNSPACED}](?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])*"
WORD = rf"(?:[OoDdNn]'(?=\w\w\w))?{LETTERS}"
_UNIT = re.compile(
    rf"(?P<token>{ANY_TOKEN.pattern})|(?P<other>\b[A-Za-z]+[nN]'[tT]\b|(?<=\w)'(?i:s|ll|ve|re|d|m)\b|\d+)"
    rf"|(?P<word>{WORD})|(?P<unspaced>[{UNSPACED}]+)|(?P<mark>\S)(?P=mark)*"
)
# Not after an initial or a title.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?i:mr|ms|mx|dr|st|jr))(?<!\b(?i:mrs|rev))(?<!\b(?i:prof))[.!?][\"')]?\s+|[。！？]"
)
_CODE = re.compile(
    r"[;{}]\s*$|^\s*[\w.\[\]]+(?: [\w.]+){0,2} ?[-+:]?= ?\S|\w\([^()]*\)\s*:?\s*$|=>|</\w+>"
    r"|^\s*(?:def \w+\(|class \w+[(:]|import [\w.]+(?: as \w+)?\s*$|from [\w.]+ import |#include|\$ )"
)
_STRING_OR_COMMENT = re.compile(r"""\"([^"\n]*)"|'([^'\n]*)'|(?:#|//|/\*|-- )(.*)|>([^<>\n]+)<""")
_PROSE = re.compile(r"(?:\b[^\W\d_]+,? ){4}[^\W\d_]|\b[A-Z][a-z]+ [A-Z][a-z]+\b(?![({\w])")
_CAMEL_CASE = re.compile(r"(?!(?:Ma?c|De|Di|Da|Du|La|Le|Van|Fitz|Jo|Mary|Ja)[A-Z][a-z]+$).*[a-z][A-Z]")
LONGEST_CODE_LINE = 400


@dataclass(slots=True)
class Unit:
    start: int
    end: int
    text: str
    # word, identifier, token, unspaced, mark or other.
    kind: str


def sentences(text: str) -> Iterator[list[Unit]]:
    for line in re.finditer(r"[^\r\n]+", text):
        for start, end in _readable(line):
            for stop in [*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]:
                if units := [_unit(match, text) for match in _UNIT.finditer(text, start, stop)]:
                    yield units
                start = stop


def _readable(line: re.Match[str]) -> list[tuple[int, int]]:
    if len(line[0]) > LONGEST_CODE_LINE:
        return [line.span()]
    bare = _STRING_OR_COMMENT.sub(lambda match: "" if match[3] is not None else '""', line[0])
    is_code = _CODE.search(bare) or "</" in line[0]
    # "Dear Tom;" and "ask Tom(my boss)" have code's punctuation but not enough of it.
    if (
        not is_code
        or _PROSE.search(bare)
        or not re.search(r"[=_{}<\"$]|\w\.\w|\(\)|^\s|^(?:def|class|import|from) ", bare)
    ):
        return [line.span()]
    parts = _STRING_OR_COMMENT.finditer(line.string, *line.span())
    return [part.span(part.lastindex or 0) for part in parts]


def _unit(match: re.Match[str], text: str) -> Unit:
    start, end = match.span()
    kind = match.lastgroup or "mark"
    if kind == "word" and _is_identifier(match[0], text[max(0, start - 2) : start], text[end : end + 2]):
        kind = "identifier"
    return Unit(start, end, match[0], kind)


def _is_identifier(word: str, before: str, after: str) -> bool:
    if (
        before[-1:].isdigit()
        or after[:1].isdigit()
        or after == "()"
        or (before[-1:], after[:1]) == ("`", "`")
    ):
        return True
    if word[0].isupper():
        return not word.istitle() and _CAMEL_CASE.match(word) is not None
    joined = re.search(r"(?:\w_|\\|--|\$)$", before) or re.match(r"_\w|[(=]\w", after)
    return bool(joined) or (not word.islower() and word.lower() != word)
