"""Text as it was typed, apart from fenced and inline code."""

import re
from collections.abc import Iterator

from datasets.rendering.code import CodeBlocks
from datasets.rendering.pieces import Piece, Run

_FENCE = re.compile(r"^ {0,3}(`{3,})([^`\n]*)$", re.MULTILINE)
_INLINE_CODE = re.compile(r"(?<!`)(`{1,3})([^`\n]+)\1(?!`)")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def lay_out_typed(source: str) -> list[Piece]:
    pieces: list[Piece] = []
    blocks = CodeBlocks(source)
    done, opening = 0, None
    for fence in _FENCE.finditer(source):
        if opening is None:
            opening = fence
        elif len(fence[1]) >= len(opening[1]) and not fence[2].strip():
            lines = [line.span() for line in _LINE.finditer(source, opening.end() + 1, fence.start() - 1)]
            pieces += _prose(source, (done, opening.start() - 1))
            pieces += blocks.lay_out(lines, opening.span(2))
            done, opening = fence.end() + 1, None
    pieces += _prose(source, (done, len(source)))
    return pieces


def _prose(source: str, run: Run) -> Iterator[Piece]:
    done, end = run
    if done >= end:
        return
    yield "<p>"
    for code in _INLINE_CODE.finditer(source, done, end):
        yield from ((done, code.start()), '<code dir="ltr">', code.span(2), "</code>")
        done = code.end()
    yield from ((done, end), "</p>")
