"""Blocks of code, coloured by Pygments."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from datasets.rendering.pieces import Piece, Run

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Lexers backtrack, so a turn may have only so much coloured, and only in the much-used languages.
MAX_COLOURED = 6000
MAX_LINE = 300
LANGUAGES = (
    "bash c cpp csharp css dart diff docker go haskell html ini java javascript json jsx kotlin latex lua "
    "make matlab perl php powershell python r ruby rust scala sql swift toml tsx typescript xml yaml"
)
# The first that fits a token gives its class.
CLASSES = {
    "Comment.Preproc": "keyword",
    "Comment": "comment",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Builtin": "name",
    "Name.Tag": "name",
    "Name.Decorator": "name",
    "Name.Attribute": "number",
    "Generic.Inserted": "string",
    "Generic.Deleted": "removed",
}


class CodeBlocks:
    """Lays out the blocks of one turn, which share one allowance of colouring."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.allowance = MAX_COLOURED

    def lay_out(self, lines: Sequence[Run], info: Run | None = None) -> Iterator[Piece]:
        """`info` is what follows the opening fence. Every line but the last includes its line break."""
        language = ""
        yield '<div class="code-block" dir="ltr">'
        if info and (words := self.source[info[0] : info[1]].split()):
            language = words[0].lower()
            yield from ('<div class="code-language">', info, "</div>")
        yield '<pre tabindex="0"><code>'
        yield from self._coloured(lines, language)
        yield "</code></pre></div>"

    def _coloured(self, lines: Sequence[Run], language: str) -> Iterator[Piece]:
        code = "".join(self.source[start:end] for start, end in lines)
        is_small = len(code) <= self.allowance and all(end - start <= MAX_LINE for start, end in lines)
        if not (language and is_small and language in _languages()):
            yield from lines
            return
        self.allowance -= len(code)
        stretches = iter(_stretches(code, _lexer(_languages()[language])))
        name, left = "", 0
        for start, end in lines:
            while start < end:
                if not left:
                    name, left = next(stretches, ("", len(code)))
                run = (start, min(end, start + left))
                yield from (f'<span class="code-{name}">', run, "</span>") if name else (run,)
                left -= run[1] - start
                start = run[1]


def _stretches(code: str, lexer: "Lexer") -> list[tuple[str, int]]:
    """Classes and lengths only, so a lexer that alters its input can do no worse than miscolour."""
    stretches: list[tuple[str, int]] = []
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        name = _class_of(kind)
        if stretches and stretches[-1][0] == name:
            stretches[-1] = (name, stretches[-1][1] + len(text))
        elif text:
            stretches.append((name, len(text)))
    return stretches


@cache
def _class_of(kind: Any) -> str:
    path = ".".join(kind)
    return next((name for prefix, name in CLASSES.items() if path.startswith(prefix)), "")


@cache
def _languages() -> dict[str, str]:
    from pygments.lexers import get_all_lexers

    wanted = set(LANGUAGES.split())
    lexers = (aliases for _, aliases, _, _ in get_all_lexers(plugins=False) if wanted.intersection(aliases))
    return {"yml": "yaml"} | {alias: aliases[0] for aliases in lexers for alias in aliases}


@cache
def _lexer(language: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    # Without `startinline`, PHP is coloured only after "<?php".
    return get_lexer_by_name(language, startinline=True)
