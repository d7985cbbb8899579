"""Whether a name is a public figure's: by the model, and by the list that training/public_names.py builds."""

import gzip
import re
from functools import cache
from pathlib import Path

from datasets.masking.look_alikes import fold
from datasets.masking.phrases import LETTER, UNSPACED, plain

PATH = Path(__file__).with_name("public_names.txt.gz")
# Stands before a famous single name that ordinary people bear too, such as Dante.
ORDINARY = "?"
WORD = re.compile(rf"(?:[OoDdNn]'(?=\w\w\w))?{LETTER}+|(?:(?=\w)[{UNSPACED}]|[\u0e31-\u0e4e])+")
# The chance of being private below which a listed name stays.
PRIVATE_IF_LISTED = 0.5
PRIVATE_IF_DISTINCTIVE = 0.9
# The chance of being known as public from which any other name stays.
PUBLIC_IF_LIKELY = 0.72
PUBLIC_IF_UNLISTED = 0.9
PUBLIC_IF_UNLISTED_WHOLE = 0.96
_WORD_BEFORE = re.compile(rf"{LETTER}+ \Z")
_WORD_AFTER = re.compile(rf" {LETTER}+")


def words_of(name: str) -> tuple[str, ...]:
    return tuple(map(plain, WORD.findall(fold(name))))


def key_of(name: str) -> str:
    return " ".join(words_of(name))


def is_public(name: str, private: float, public: float, title: str = "") -> bool:
    """Takes the model's chances that the context is private, and that it knows the name as a public one."""
    key = key_of(name)
    if title and is_listed(title + name):
        return private < PRIVATE_IF_LISTED
    if title and " " not in key:
        # People say "Dr Wells" of their own doctor, and seldom of the novelist.
        return is_listed(name) and public >= PUBLIC_IF_UNLISTED
    if is_listed(name):
        # A single word is listed only if ordinary people seldom bear it.
        return private < (PRIVATE_IF_DISTINCTIVE if " " not in key and len(key) > 3 else PRIVATE_IF_LISTED)
    if title:
        return False
    # Endings vary with the grammar, and the list is thin in scripts other than Latin.
    is_inflected = any(key[:-cut] in _listed() for cut in (1, 2, 3) if len(key) - cut > 5)
    if is_inflected or not key.isascii() or all(map(_is_famous_word, name.split("-"))):
        return public >= PUBLIC_IF_LIKELY
    return public >= (PUBLIC_IF_UNLISTED_WHOLE if " " in key else PUBLIC_IF_UNLISTED)


def _is_famous_word(word: str) -> bool:
    return is_listed(word) or ORDINARY + key_of(word) in _listed()


def is_listed(name: str) -> bool:
    return key_of(name) in _listed()


def is_part_of_listed(text: str, start: int, end: int) -> bool:
    """Whether the word before or after makes it a longer name that is listed."""
    before = _WORD_BEFORE.search(text[max(0, start - 30) : start])
    after = _WORD_AFTER.match(text, end)
    return bool(
        (before and is_listed(before[0] + text[start:end]))
        or (after and is_listed(text[start : after.end()]))
    )


@cache
def _listed() -> frozenset[str]:
    return frozenset(gzip.decompress(PATH.read_bytes()).decode().splitlines())
