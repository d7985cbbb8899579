"""Traces the inline tokens of a paragraph, heading or cell through its content, mark by mark."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from datasets.rendering.pieces import Inexact, Piece

if TYPE_CHECKING:
    from markdown_it.token import Token


def trace_inline(inline: "Token") -> Iterator[Piece]:
    """The runs are offsets into the token's content."""
    content, at = inline.content, 0

    def after(expected: str) -> int:
        if not content.startswith(expected, at):
            raise Inexact
        return at + len(expected)

    for token in inline.children or ():
        start = at
        match token.type:
            case "text":
                at = after(token.content)
                yield start, at
            case "text_special":
                at = after(token.markup)
                yield at - len(token.content), at
            case "softbreak" | "hardbreak":
                at = content.index("\n", at) + 1
                yield at - 1, at
                while content[at : at + 1] in (" ", "\t"):
                    at += 1
            case "code_inline":
                at = after(token.markup)
                # The parser takes one space off each end, if both ends have one.
                padding = 0 if _is_bare_code(content, at, token) else 1
                run = (at + padding, at + padding + len(token.content))
                at = run[1] + padding
                at = after(token.markup)
                yield from ('<code dir="ltr">', run, "</code>")
            case "link_open":
                at = after("[")
                yield '<span class="link-text">'
            case "link_close":
                start, at = after("]"), token.meta["end"]
                yield from _address(start, at)
            case "image":
                at = after(f"![{token.content}]")
                yield f'<span class="image-note" data-src="">{escape(_("Image, not loaded"))}</span>'
                yield from ('<span class="link-text">', (start + 2, at - 1))
                start, at = at, token.meta["end"]
                yield from _address(start, at)
            case _:
                at = after(token.markup)
                yield f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>"


def _is_bare_code(content: str, at: int, token: "Token") -> bool:
    written = token.content + token.markup
    return content[at : at + len(written)].replace("\n", " ") == written


def _address(start: int, end: int) -> tuple[Piece, ...]:
    return '</span><span class="link-address" dir="ltr">', (start, end), "</span>"
