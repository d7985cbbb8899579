"""The number formats of an xlsx sheet, which make 7 show as 007, 1.5 as 1.50 and 0.2 as 20%."""

import datetime as dt
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from datasets.formats.records import UnreadableFile

# A sheet is held as one block from its first cell to its last, at 32 bytes a cell.
MAX_CELLS = 30_000_000
# Excel's own limit.
MAX_CODE_LENGTH = 255
# What a damaged zip, or damaged XML inside it, can raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)

# The built-in date formats 14 and 22 depend on the reader's locale, which the file does not give.
_BUILT_IN = {
    "1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%", "11": "0.00E+00",
    "15": "d-mmm-yy", "16": "d-mmm", "17": "mmm-yy", "18": "h:mm AM/PM", "19": "h:mm:ss AM/PM", "20": "h:mm",
    "21": "h:mm:ss",
}  # fmt: skip
_NUMBER = re.compile(r"([^#0?@/]*?)([#,]*[0,]*[#0])(?:\.(0*)(#*))?(E\+00)?([^#0?@/,]*)")
_DATE_PART = re.compile(r'"[^"]*"|\\.|AM/PM|y+|m+|d+|h+|s+|.', re.IGNORECASE)

Element = tuple[str, dict[str, str]]


class SheetFormats:
    """Has no formats for any other kind of workbook."""

    def __init__(self, path: Path, sheet: str) -> None:
        self._path = path
        self._part = ""
        self._codes: dict[str, str] = {}
        try:
            with zipfile.ZipFile(path) as archive:
                self._part = _sheet_part(archive, sheet)
                _check_size(archive.open(self._part))
                self._codes = _codes(archive.open("xl/styles.xml"))
        except (*DAMAGE, StopIteration):
            pass

    def rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """The format of each cell that has one, by row number and column index."""
        try:
            yield from self._rows() if self._codes else ()
        except DAMAGE:
            raise UnreadableFile("A sheet of the workbook is damaged. Save it again.") from None

    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        number, column, codes = 0, -1, dict[int, str]()
        with zipfile.ZipFile(self._path) as archive:
            for tag, attributes in _elements(archive.open(self._part)):
                if tag == "row":
                    yield number, codes
                    number, column, codes = int(attributes.get("r", number + 1)), -1, {}
                elif tag == "c":
                    column = _column(attributes["r"]) if "r" in attributes else column + 1
                    if code := self._codes.get(attributes.get("s", "")):
                        codes[column] = code
        yield number, codes


def formatted(value: Any, code: str) -> str | None:
    """None where the format is beyond this."""
    if len(code) > MAX_CODE_LENGTH or (isinstance(value, float) and not math.isfinite(value)):
        return None
    code = re.sub(r"\[\$([^\]-]*)[^\]]*]", r'"\1"', code.split(";")[0])
    code = re.sub(r"[_*].|\[[A-Za-z]{3,}]", "", code)
    if isinstance(value, dt.date | dt.time):
        return None if "[" in code or ".0" in code else _date(value, code)
    if type(value) not in (int, float) or not (match := _NUMBER.fullmatch(re.sub(r'["\\]', "", code))):
        return None
    before, whole, zeros, optional, exponent, after = (part or "" for part in match.groups())
    if exponent:
        return f"{value:.{len(zeros)}E}"
    number = abs(Decimal(f"{value:.15g}")) * (100 if "%" in after else 1)
    number = number.quantize(Decimal(10) ** -len(zeros + optional), ROUND_HALF_UP, Context(prec=600))
    digits, _, fraction = format(number, ",f" if "," in whole else "f").partition(".")
    fraction = fraction.rstrip("0").ljust(len(zeros), "0")
    digits = digits.zfill(whole.count("0")) + (f".{fraction}" if fraction else "")
    return f"{'-' * (value < 0)}{before}{digits}{after}".strip()


def _date(value: dt.date | dt.time, code: str) -> str:
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date(1900, 1, 1), value)
    time = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    parts = _DATE_PART.findall(code)
    fields = [part.lower() for part in parts if part[0].lower() in "ymdhs"]
    hour = (time.hour % 12 or 12) if "am/pm" in code.lower() else time.hour
    shown, index = "", 0
    for part in parts:
        key = part.lower()
        if key == "am/pm":
            shown += "AM" if time.hour < 12 else "PM"
        elif key[0] not in "ymdhs":
            shown += part.strip('"').removeprefix("\\")
        else:
            # "m" is minutes after hours or before seconds, and months elsewhere.
            beside = ["", *fields][index][:1] == "h" or [*fields, ""][index + 1][:1] == "s"
            numbers = {"m": time.minute if beside else time.month, "d": time.day, "h": hour, "s": time.second}
            names = {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "y": "%y", "yy": "%y"}
            if key in names or key[0] == "y":
                shown += time.strftime(names.get(key, "%Y"))
            else:
                shown += str(numbers[key[0]]).zfill(len(key))
            index += 1
    return shown


def _elements(file: IO[bytes]) -> Iterator[Element]:
    found: list[Element] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: found.append((tag.rpartition(":")[2], attributes))
    with file:
        while chunk := file.read(1 << 15):
            parser.Parse(chunk)
            yield from found
            found.clear()


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = _elements(archive.open("xl/workbook.xml"))
    sheet = next(attributes for tag, attributes in sheets if tag == "sheet" and attributes["name"] == name)
    id = next(value for key, value in sheet.items() if key.endswith(":id"))
    links = _elements(archive.open("xl/_rels/workbook.xml.rels"))
    target = next(attributes["Target"] for _, attributes in links if attributes.get("Id") == id)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _check_size(sheet: IO[bytes]) -> None:
    _, attributes = next(element for element in _elements(sheet) if element[0] in ("dimension", "sheetData"))
    last = re.search(r"([A-Z]{1,3})(\d{1,10})$", attributes.get("ref", ""))
    if last and (_column(last[1]) + 1) * int(last[2]) > MAX_CELLS:
        raise UnreadableFile(
            f"A sheet reaches to cell {last[0]}, which is more than {MAX_CELLS:,} cells. Delete the rows and"
            " columns beyond the table, or save the sheet as CSV."
        )


def _codes(styles: IO[bytes]) -> dict[str, str]:
    known = dict(_BUILT_IN)
    ids: list[str] | None = None
    for tag, attributes in _elements(styles):
        if tag == "numFmt" and ids is None and attributes["formatCode"].lower() not in ("general", "@"):
            known[attributes["numFmtId"]] = attributes["formatCode"]
        elif tag == "cellXfs":
            ids = []
        elif tag == "xf" and ids is not None:
            ids.append(attributes.get("numFmtId", ""))
    return {str(index): known[id] for index, id in enumerate(ids or ()) if id in known}


def _column(reference: str) -> int:
    index = 0
    for letter in reference.rstrip("0123456789"):
        index = index * 26 + ord(letter) - 64
    return index - 1
