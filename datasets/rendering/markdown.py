"""Lays out Markdown. The parser gives lines but no offsets, so each block is found again in its lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from html import escape
from itertools import accumulate
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from datasets.rendering.code import CodeBlocks
from datasets.rendering.inline import trace_inline
from datasets.rendering.parser import parser
from datasets.rendering.pieces import Inexact, Piece, Run

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_CELLS = 10_000
MAX_QUOTE_SCANS = 100_000

_ONLY_MARKS = re.compile(r"(?>(?:[\s*_~`#>|:+=\\\[\]!-]|[0-9]{1,9}[.)])*)")
_CELL = re.compile(r"(?>(?:\\\||[^|])*)")
_QUOTED = re.compile(r"^[ \t0-9).*+-]*+>", re.MULTILINE)
_HEADING_MARK = re.compile(r"#+")


def lay_out_markdown(source: str) -> list[Piece]:
    """Raises Inexact rather than give a layout that hides anything but Markdown's own marks."""
    pieces = list(_Layout(source).pieces())
    done = 0
    for piece in pieces:
        if not isinstance(piece, str):
            if piece[0] < done or not _ONLY_MARKS.fullmatch(source, done, piece[0]):
                raise Inexact
            done = piece[1]
    # A reply such as "42." is an empty list to the parser, and would leave nothing to select.
    if not done or not _ONLY_MARKS.fullmatch(source, done):
        raise Inexact
    return pieces


class _Layout:
    def __init__(self, source: str) -> None:
        self.source = source
        self.lines = source.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.code = CodeBlocks(source)
        self.row_starts: dict[int, int] = {}
        self.cells: list[Run] = []

    def pieces(self) -> Iterator[Piece]:
        # The parser fills short rows with empty cells, so a little text can make a huge table.
        if max(line.count("|") for line in self.lines) * len(self.lines) > MAX_CELLS:
            raise Inexact
        # For each quote, it may read every later line.
        if len(_QUOTED.findall(self.source)) * len(self.lines) > MAX_QUOTE_SCANS:
            raise Inexact
        tokens = parser().parse(self.source, {"row_starts": self.row_starts})
        for number, token in enumerate(tokens):
            line = token.map[0] if token.map else 0
            if token.type == "inline":
                yield from self._inline(token, line, tokens[number - 1])
                if self.cells and tokens[number + 2].type == "tr_close":
                    # The parser drops the cells that a row has too many of.
                    yield self.cells[0][0] - 1, self.cells[-1][1]
            elif token.type in ("fence", "code_block"):
                yield from self._code(token, line)
            elif not token.hidden:
                if token.type == "tr_open":
                    self.cells = self._cells(line)
                elif token.type == "tr_close":
                    self.cells = []
                yield _tag(token)

    def _inline(self, token: "Token", line: int, parent: "Token") -> Iterator[Piece]:
        if parent.tag in ("th", "td"):
            anchors = self._in_cell(token.content)
        elif parent.markup.startswith("#"):
            mark = _HEADING_MARK.search(self.source, self.starts[line])
            anchors = [(0, self.source.find(token.content, mark.end() if mark else 0), len(token.content))]
        else:
            anchors = list(self._in_lines(token.content, line))
        firsts = [first for first, _, _ in anchors]
        for piece in trace_inline(token):
            if isinstance(piece, str):
                yield piece
                continue
            start, end = piece
            for number in range(max(bisect_right(firsts, start) - 1, 0), bisect_right(firsts, end)):
                first, place, length = anchors[number]
                low, high = max(start, first), min(end, first + length)
                if low < high:
                    run = (place + low - first, place + high - first)
                    if self.source[run[0] : run[1]] != token.content[low:high]:
                        raise Inexact
                    yield run

    def _in_lines(self, content: str, line: int) -> Iterator[tuple[int, int, int]]:
        """Stretches of the content, each as its offset there, its offset in the source, and its length."""
        offset = 0
        for number, text in enumerate(content.split("\n"), line):
            # The marks of lists and quotes come first, so a line's content is the last thing on it.
            words = text.lstrip(" \t")
            column = self.lines[number].rfind(words)
            if column < 0:
                raise Inexact
            offset += len(text)
            yield offset - len(words), self.starts[number] + column, len(words)
            yield offset, self.starts[number + 1] - 1, 1
            offset += 1

    def _cells(self, line: int) -> list[Run]:
        at, end = self.row_starts[line], self.starts[line] + len(self.lines[line].rstrip())
        cells = []
        at += self.source.startswith("|", at)
        while at < end and (cell := _CELL.match(self.source, at, end)):
            cells.append(cell.span())
            at = cell.end() + 1
        return cells

    def _in_cell(self, content: str) -> list[tuple[int, int, int]]:
        start, end = self.cells.pop(0) if self.cells else (0, 0)
        place = self.source.find(content.replace("|", "\\|"), start, end)
        if place < 0:
            raise Inexact
        anchors, offset = [], 0
        for part in re.split(r"(?=\|)", content):
            place += part.startswith("|")
            anchors.append((offset, place, len(part)))
            offset, place = offset + len(part), place + len(part)
        return anchors

    def _code(self, token: "Token", line: int) -> Iterator[Piece]:
        info = None
        if token.type == "fence":
            end = self.starts[line + 1] - 1
            info = (end - len(token.info), end)
            line += 1
        runs = []
        texts = token.content.removesuffix("\n").split("\n") if token.content else []
        for number, text in enumerate(texts, line):
            # Where an indent ends inside a tab, the parser makes up spaces.
            written = text if self.lines[number].endswith(text) else text.lstrip(" ")
            if not self.lines[number].endswith(written):
                raise Inexact
            end = self.starts[number + 1] - 1
            runs.append((end - len(written), end + (number < line + len(texts) - 1)))
        return self.code.lay_out(runs, info)


def _tag(token: "Token") -> str:
    # An element's direction ignores children that have their own, so only the outermost blocks get one.
    direction = ' dir="auto"' if token.level == 0 else ""
    match token.type:
        # A chat's headings are no part of the page's outline.
        case "heading_open":
            return f'<p class="heading {token.tag}"{direction}>'
        case "heading_close":
            return "</p>"
        case "table_open":
            label = escape(_("Table"))
            return (
                f'<div class="table-block" tabindex="0" role="group" aria-label="{label}"{direction}><table>'
            )
        case "table_close":
            return "</table></div>"
        case "list_item_open" if token.info:
            return f'<li value="{int(token.info)}">'
        case "th_open" | "td_open" if token.attrs:
            return f'<{token.tag} class="align-{str(token.attrs["style"]).partition(":")[2]}">'
    return f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{direction}>"
