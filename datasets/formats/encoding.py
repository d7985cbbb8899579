"""Which encoding a file is in. Every byte is checked first, so that no reader meets a bad one halfway."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets.formats.records import Note, UnreadableFile

CHUNK_BYTES = 1 << 20
ADVICE = "Save it as UTF-8 (in Excel, “CSV UTF-8”) and try again."

# UTF-32 goes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNMARKED = (
    (rb"([\t-~]\0\0\0){2}", "utf-32-le"),
    (rb"(\0\0\0[\t-~]){2}", "utf-32-be"),
    (rb"([\t-~]\0){3}", "utf-16-le"),
    (rb"(\0[\t-~]){3}", "utf-16-be"),
)

# These bytes mean the same in the Western, Central European and Turkish code pages.
_SHARED_LETTERS = frozenset("áâäçéëíîóôöúüß")
_ALPHABETS = tuple(
    frozenset(letters)
    for letters in (
        "àâçèéêëîïôùûüœ",  # French
        "áéíñóúü",  # Spanish
        "àáâãçéêíóôõú",  # Portuguese
        "àèéìòù",  # Italian
        "äåæéöø",  # Danish, Norwegian, Swedish and Finnish
    )
)
_SIGNS = frozenset("\xa0‘’“”„–—…•€£©®™°«»¿¡§±×·½")
# What other code pages turn into when read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[À-ÖØ-öø-ÿ]{3}"  # a word in another script
    r"|(?<![\w])[À-ÖØ-öø-ÿ]{2}(?![\w])"
    r"|[a-z][À-ÖØ-Þ]"  # a Mac apostrophe
    r"|(?<![A-Za-z])[ÒÓÔÕ](?![A-Z])"  # Mac quotation marks
    r"|[A-Za-z][„•€£©®™«»¿¡§±·½“][a-z]"  # a sign inside a word
    r"|[A-Za-z]„|£[a-z]"
    r"|[ìòù][a-z]|\b[èÈ](?!re|ve)[a-z]|\bê(?!t)[a-z]|[a-z]{2}ê\b(?<!ocê)"  # Czech and Polish letters
)


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str
    note: Note | None = None

    @property
    def errors(self) -> str:
        # Half a pair is how UTF-16 programs cut an emoji. Cleaning replaces and reports it.
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "strict"


def declared_codec(start: bytes) -> str | None:
    """The Unicode encoding that a file's first bytes give away, if any."""
    for mark, codec in _MARKS:
        if start.startswith(mark):
            return codec
    return next((codec for pattern, codec in _UNMARKED if re.match(pattern, start)), None)


def find_encoding(path: Path) -> Encoding:
    with path.open("rb") as file:
        declared = declared_codec(file.read(16))
    encoding = Encoding(declared or "utf-8")
    line = _first_bad_line(path, encoding)
    if line is None:
        return encoding
    valid, invalid = (1, 0) if declared else _count_utf8(path)
    if valid >= invalid:
        title = "-".join(encoding.codec.upper().split("-")[:2])
        raise UnreadableFile(
            f"line {line}: The file's encoding is {title}, but this line has bytes that are not. "
            "It may be cut short or have text pasted in from another encoding. Mend the line and try again."
        )
    if not valid and _is_western(path):
        message = "The file's encoding is not UTF-8. It was read as Windows-1252 (Latin-1)."
        return Encoding("cp1252", Note(line, "kept", message))
    raise UnreadableFile(
        f"line {line}: The file's encoding is not UTF-8. It may be {_guess(path)}, "
        f"but a wrong guess would garble the text. {ADVICE}"
    )


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _first_bad_line(path: Path, encoding: Encoding) -> int | None:
    try:
        for _ in codecs.iterdecode(_chunks(path), encoding.codec, encoding.errors):
            pass
    except UnicodeError:
        return _locate_bad_line(path, encoding)
    return None


# The decoder's error gives a byte offset only; a marker in the text gives the line in any encoding.
_BAD_BYTES = "\udfff\ud800\udfff"
codecs.register_error("turnmark-mark", lambda error: (_BAD_BYTES, error.end))


def _locate_bad_line(path: Path, encoding: Encoding) -> int:
    with path.open(encoding=encoding.codec, errors="turnmark-mark") as file:
        return next((number for number, line in enumerate(file, 1) if _BAD_BYTES in line), 1)


def _count_utf8(path: Path) -> tuple[int, int]:
    """How many characters beyond ASCII are good UTF-8, and how many are not."""
    beyond_ascii = invalid = 0
    for text in codecs.iterdecode(_chunks(path), "utf-8", "replace"):
        beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
        invalid += text.count("\ufffd")
    return beyond_ascii - invalid, invalid


def _is_western(path: Path) -> bool:
    """Whether Windows-1252 gives the letters of a Western language, in places where they can stand."""
    seen: set[str] = set()
    with path.open(encoding="cp1252", errors="replace") as file:
        for line in file:
            if not line.isascii():
                if _NOT_WESTERN.search(line):
                    return False
                seen.update(line)
    letters = {character.lower() for character in seen - _SIGNS if not character.isascii()}
    telling = letters - _SHARED_LETTERS
    # Among another language's accents, one telling letter is no proof: Hungarian ő reads as õ.
    return not telling or any(
        letters <= alphabet or (len(telling) > 1 and telling <= alphabet) for alphabet in _ALPHABETS
    )


def _guess(path: Path) -> str:
    from charset_normalizer import from_bytes

    lines = next(_chunks(path)).splitlines()
    match = from_bytes(b"\n".join([line for line in lines if not line.isascii()][:200])).best()
    if match is None or match.encoding.startswith(("utf", "ascii")):
        return "an older Windows or Mac encoding"
    return re.sub(r"^cp(?=125)", "Windows-", match.encoding).replace("_", "-")
