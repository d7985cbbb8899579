"""Look-alike characters as ASCII, one for one, so that offsets into the folded text fit the original."""

import re

# Full-width commas, question marks and the like are left alone: they end an address.
_FULL_WIDTH = [*range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B), *map(ord, "＠．－＋／＿：（）")]
# Arabic-Indic, Persian, Devanagari, Bengali, Thai and full-width.
_ZEROS = (0x0660, 0x06F0, 0x0966, 0x09E6, 0x0E50, 0xFF10)
_TABLE = {
    **{code: chr(code - 0xFEE0) for code in _FULL_WIDTH},
    **{zero + value: str(value) for zero in _ZEROS for value in range(10)},
    **dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], "-"),
    **dict.fromkeys([0x00A0, 0x2007, 0x2009, 0x200E, 0x200F, 0x202F, 0x3000], " "),
    0x2019: "'",
}
_FOLDABLE = re.compile(f"[{''.join(map(chr, _TABLE))}]")


def fold(text: str) -> str:
    return text if text.isascii() else _FOLDABLE.sub(lambda match: _TABLE[ord(match[0])], text)
