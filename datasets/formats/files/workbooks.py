"""The sheets of an Excel or OpenDocument workbook, with each cell as the text that it showed."""

import datetime as dt
import math
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from datasets.formats.files.cell_formats import DAMAGE, SheetFormats, formatted
from datasets.formats.files.source import Source
from datasets.formats.files.workbook_trial import Trial, try_loading
from datasets.formats.limits import GB, check_unpacked, in_words, most_unpacked, too_well_packed
from datasets.formats.records import UnreadableFile

# Unlike other files, a workbook is held in memory.
MAX_UNPACKED_BYTES = GB

_ADVICE = "If you trust it, save it as CSV."
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def is_workbook(source: Source) -> bool:
    if source.first_bytes.startswith(_OLD_OFFICE):
        with source.path.open("rb") as file:
            # The list of streams comes first or last.
            ends = file.read(1 << 20)
            file.seek(max(0, source.size - (1 << 20)))
            ends += file.read()
        return any(name.encode("utf-16-le") in ends for name in ("Workbook", "Book\0", "EncryptedPackage"))
    if not source.first_bytes.startswith(b"PK\x03\x04"):
        return False
    try:
        with zipfile.ZipFile(source.path) as archive:
            names = set(archive.namelist())
            if "mimetype" in names:
                with archive.open("mimetype") as kind:
                    return b"spreadsheet" in kind.read(100)
    except DAMAGE:
        return False
    return bool(names & {"xl/workbook.xml", "xl/workbook.bin"})


class Workbook:
    def __init__(self, source: Source) -> None:
        from python_calamine import (
            CalamineError,
            CalamineWorkbook,
            PasswordError,
            SheetTypeEnum,
            SheetVisibleEnum,
        )

        self._source = source
        trial = try_loading(source.path, _unpacked_size(source), most_unpacked(source.size))
        if trial == Trial.TOO_MUCH_TEXT:
            raise too_well_packed(_ADVICE)
        if trial == Trial.FAILED:
            raise UnreadableFile(
                "The workbook is damaged, or a sheet has too many cells for its size, or too much repeated "
                "text. Delete the rows and columns beyond the table, or save the sheet as CSV."
            )
        try:
            # From a path, calamine would trust the extension, and an upload has none.
            with source.path.open("rb") as file:
                self._book = CalamineWorkbook.from_filelike(file)
        except PasswordError:
            raise UnreadableFile("The workbook has a password. Save a copy without one.") from None
        except CalamineError:
            raise UnreadableFile("The workbook is damaged or has a password. Save it again.") from None
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        self.sheets = [sheet.name for sheet in sheets]
        self.hidden = frozenset(sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible)
        self._loaded: tuple[str, SheetFormats, Any] | None = None

    def values(self, name: str) -> Iterator[list[Any]]:
        """Each cell with its own type, whatever it showed."""
        from python_calamine import CalamineError

        try:
            sheet = self._book.get_sheet_by_name(name)
        except CalamineError:
            raise UnreadableFile("A sheet of the workbook is damaged. Save it again.") from None
        return iter(() if sheet.start is None else sheet.iter_rows())

    def rows(self, name: str) -> Iterator[tuple[int, list[str]]]:
        from python_calamine import CalamineError

        if not self._loaded or self._loaded[0] != name:
            try:
                self._loaded = name, SheetFormats(self._source.path, name), self._book.get_sheet_by_name(name)
            except CalamineError:
                raise UnreadableFile("A sheet of the workbook is damaged. Save it again.") from None
        _, formats, sheet = self._loaded
        if sheet.start is None:
            return
        height = sheet.start[0] + sheet.height
        margin = [""] * sheet.start[1]
        formatted_rows = formats.rows()
        ahead: tuple[float, dict[int, str]] = 0, {}
        for number, values in enumerate(sheet.iter_rows(), 1):
            while ahead[0] < number:
                ahead = next(formatted_rows, (math.inf, {}))
            codes = ahead[1] if ahead[0] == number else {}
            cells = enumerate(margin + values)
            yield number, [cell if type(cell) is str else _shown(cell, codes.get(at)) for at, cell in cells]
            if number % 2000 == 0 and self._source.on_progress:
                self._source.on_progress(self._source.size * number // height, self._source.size)


def _unpacked_size(source: Source) -> int:
    if not source.first_bytes.startswith(b"PK"):
        return source.size
    with zipfile.ZipFile(source.path) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".bin")))
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableFile(
            f"The workbook unpacks to more than the limit of {in_words(MAX_UNPACKED_BYTES)}. Save it as CSV."
        )
    check_unpacked(size, source.size, _ADVICE)
    return size


def _shown(value: Any, code: str | None) -> str:
    if code and (text := formatted(value, code)) is not None:
        return text
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return re.sub(r"(\.\d{3})000$", r"\1", str(value))
