"""markdown-it, set up so that its tokens can be traced back to the source."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MATHS = re.compile(r"\\\(.{1,400}?\\\)|\$\$.{1,400}?\$\$|\\\[ .{1,400}? \\\]|(?m:^\\[][]$)")

# Without one of these, no inline rule has anything to do.
_INLINE_MARK = re.compile(r"[\n\\`~*_[$]")


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_block, rules_inline
    from markdown_it.token import Token

    class Parser(MarkdownIt):
        # An address is only ever shown, as it was written, so none needs checking or encoding.
        def validateLink(self, url: str) -> bool:
            return True

        def normalizeLink(self, url: str) -> str:
            return url

    def table(state: Any, first: int, last: int, silent: bool) -> bool:
        # It is tried on nearly every line.
        if state.src.find("|", state.bMarks[first], state.eMarks[first]) < 0:
            return False
        found = rules_block.table(state, first, last, silent)
        if found and not silent:
            # Only now is it known where a row starts, after the marks of the quotes and lists around it.
            for line in range(first, state.line):
                state.env["row_starts"][line] = state.bMarks[line] + state.tShift[line]
        return found

    def inline(state: Any) -> None:
        for token in state.tokens:
            if token.type != "inline":
                continue
            if _INLINE_MARK.search(token.content):
                token.children = state.md.inline.parse(token.content, state.md, state.env, [])
            else:
                token.children = [Token("text", "", 0, content=token.content)] if token.content else []

    markdown = Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # `text_join` would forget which characters were escaped. The others would alter or hide what was written.
    markdown.disable(["entity", "reference", "autolink", "html_block", "html_inline", "text_join"])
    markdown.block.ruler.at("table", table, {"alt": ["paragraph", "reference"]})
    markdown.core.ruler.at("inline", inline)
    markdown.inline.ruler.before("escape", "maths", _maths)
    markdown.inline.ruler.at("link", _noting_end(rules_inline.link))
    markdown.inline.ruler.at("image", _noting_end(rules_inline.image))
    return markdown


def _maths(state: Any, silent: bool) -> bool:
    """TeX stays as written: as Markdown it would lose its backslashes, stars and underscores."""
    found = _MATHS.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.pending += found[0]
        state.pos = found.end()
    return bool(found)


def _noting_end(rule: Callable[[Any, bool], bool]) -> Callable[[Any, bool], bool]:
    def noting(state: Any, silent: bool) -> bool:
        found = rule(state, silent)
        if found and not silent:
            state.tokens[-1].meta["end"] = state.pos
        return found

    return noting
