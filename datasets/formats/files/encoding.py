"""Where the bytes of any upload become text. All are checked first, so no reader meets a bad one halfway."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, islice
from typing import BinaryIO

from datasets.formats.records import UnreadableFile
from datasets.formats.storable_text import printable

CHUNK_BYTES = 1 << 20

# By Python's names. With more to guess from, chardet takes short Western files for rarer code pages.
_GUESSED = {
    "cp1252": "Windows-1252 (Western)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp932": "Shift-JIS (Japanese)",
    "cp949": "CP949 (Korean)",
    "gb18030": "GB18030 (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
}
CODE_PAGES = _GUESSED | {
    "cp1257": "Windows-1257 (Baltic)",
    "cp874": "CP874 (Thai)",
    "mac-roman": "Mac-Roman (Western)",
    "cp850": "CP850 (Western, DOS)",
    "iso8859-2": "ISO-8859-2 (Central European)",
    "koi8-r": "KOI8-R (Russian)",
    "euc_jp": "EUC-JP (Japanese)",
}
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# Python's other codecs, such as punycode, are no encodings of files.
_CODE_PAGE = re.compile(r"cp\d|iso8859|mac-|koi8|euc_|gb|big5|shift_jis")
# Files joined with `cat` have marks in the middle.
_MARKS = re.compile(r"(?<![^\r\n])\ufeff+")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f].{0,79}")


class Undecodable(UnreadableFile):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str
    # For a code page: the first line beyond ASCII, and a piece of it. That is unmasked, so no report has it.
    line: int = 0
    sample: str = ""

    @property
    def title(self) -> str:
        return CODE_PAGES.get(self.codec) or re.sub("-(SIG|LE|BE)$", "", self.codec.upper())

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf-16", "utf-32"))

    @property
    def errors(self) -> str:
        # Half a pair is how UTF-16 programs cut an emoji. Cleaning replaces and reports it.
        return "surrogatepass" if self.is_wide else "strict"


def named_encoding(name: str) -> str:
    """The codec for what a user typed. Empty leaves it to the guess."""
    try:
        codec = name and codecs.lookup(name).name
    except (LookupError, ValueError):
        codec = "unknown"
    if codec and codec not in _UNICODE and not _CODE_PAGE.match(codec):
        raise ValueError(
            "No such encoding is known. Give a name such as utf-8, cp1250, latin-1 or shift_jis."
        )
    return codec


def _is_ascii(file: BinaryIO) -> bool:
    """As most JSON is. Zero bytes may be UTF-16's."""
    return all(chunk.isascii() and b"\0" not in chunk for chunk in _chunks(file))


def guess_encoding(file: BinaryIO) -> Encoding:
    if _is_ascii(file):
        return Encoding("utf-8")
    import chardet

    # ASCII tells code pages nothing. A short sample also lets damage further on be refused, not guessed at.
    pieces = dropwhile(bytes.isascii, _chunks(file, 128))
    sample = b"".join(islice(pieces, 3)) or next(_chunks(file), b"")
    found = chardet.detect(sample, include_encodings=[*_UNICODE, *_GUESSED], compat_names=False)
    # It has no answer for text with many control characters, such as a terminal's output.
    return Encoding(found["encoding"] or "utf-8")


def find_encoding(file: BinaryIO, chosen: str = "") -> Encoding:
    """A chosen code page is not forced on Unicode, since it serves every file of an archive."""
    if not chosen and _is_ascii(file):
        return Encoding("utf-8")
    found, line = guess_encoding(file), 1
    if chosen in _UNICODE or (chosen and found.codec not in _UNICODE):
        found = Encoding(chosen)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(found.codec)(found.errors), True)
    try:
        for chunk in chain(_chunks(file), [b""]):
            text = decoder.decode(chunk, final=not chunk)
            if found.codec not in _UNICODE and not found.line and (letter := _BEYOND_ASCII.search(text)):
                before = text[: letter.start()]
                sample = before.rpartition("\n")[2][-40:] + letter[0]
                found = Encoding(found.codec, line + before.count("\n"), printable(sample, " ").strip(" "))
            line += text.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += len(
                re.findall(r"\r\n?|\n", error.object[: error.start].decode(error.encoding, "replace"))
            )
        raise Undecodable(
            line,
            f"The file's encoding is taken to be {found.title}, but this line has bytes that are not. "
            "It may be cut short or have text pasted in from another encoding. "
            "Mend the line, or save the file as UTF-8.",
        ) from None
    return found


def without_marks(text: str) -> str:
    """Drops the byte-order marks that start a line."""
    return _MARKS.sub("", text) if "\ufeff" in text else text


def _chunks(file: BinaryIO, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, size), b"")
