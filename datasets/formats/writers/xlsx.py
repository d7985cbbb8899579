"""Just enough of the xlsx format to stream plain sheets.

Recent strings are shared, and nothing is ever written as a formula. XlsxWriter 3.3 in its constant-memory
mode rounds floats to 16 digits, gives pandas `_x000D_` for a carriage return, and keeps the text in named
files that a killed worker would leave behind. On 30,000 answers it took 16 times the processor time.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, BinaryIO

from datasets.formats.files.folders import Folder
from datasets.formats.writers.rows import Row, as_text

MAX_ROWS = 1_048_576
# In UTF-16 code units.
MAX_CELL = 32_767
_PIECE = 16_000
LONG_TEXT = ("number", "part", "text")
# What stays in the cell of a long text.
CUT_SHORT = re.compile(rf"(?s)(.{{{_PIECE}}})… \[whole in the sheet Long text, number (\d+)\]")
# Excel keeps 15 digits, so a longer whole number is text.
_DIGITS = 10**15
# They stand in for false and true.
_BOOLEANS = (object(), object())
_REMEMBERED_CHARACTERS = 2_000_000

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
# Style 1 is for headings. Style 2 keeps text from becoming a formula when its cell is edited.
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="3">'
    '<xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/><xf xfId="0" quotePrefix="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4})")


class Sheet:
    """When it is full, it goes on in another with a number after its name."""

    def __init__(self, book: "Workbook", name: str, columns: Sequence[str]) -> None:
        self._book, self.name, self._columns = book, name, columns
        self.drafts: list[IO[bytes]] = []
        self._row = 0

    def add(self, rows: Iterable[Row]) -> None:
        cell = self._book.cells.__getitem__
        at = self._columns.index("value") if "value" in self._columns else None
        for row in rows:
            # Only an answer's value can be a boolean, which as a key equals a number, or be unhashable.
            if at is not None and type(value := row[at]) is not str:
                row = (*row[:at], _BOOLEANS[value] if type(value) is bool else _plain(value), *row[at + 1 :])
            cells = "".join(map(cell, row))
            if self._row in (0, MAX_ROWS):
                self.begin()
            self._row += 1
            self.drafts[-1].write(f'<row r="{self._row}">{cells}</row>'.encode())

    def begin(self) -> None:
        widths = "".join(
            f'<col min="{n}" max="{n}" width="{70 if name in ("text", "note") else 16}" customWidth="1"/>'
            for n, name in enumerate(self._columns, 1)
        )
        titles = "".join(f'<c s="1" t="s"><v>{self._book.share(name)}</v></c>' for name in self._columns)
        self.drafts.append(self._book.new_draft())
        self.drafts[-1].write(
            f'{_HEAD}<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
            '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView>'
            f'</sheetViews><cols>{widths}</cols><sheetData><row r="1">{titles}</row>'.encode()
        )
        self._row = 1


class _RecentCells(dict[Any, str]):
    def __init__(self, make: Callable[[Any], str]) -> None:
        self._make = make
        self._size = 0

    def __missing__(self, value: Any) -> str:
        self._size += 100 + (len(value) if isinstance(value, str) else 0)
        if self._size > _REMEMBERED_CHARACTERS:
            self.clear()
            self._size = 0
        cell = self[value] = self._make(value)
        return cell


class Workbook:
    def __init__(self, new_draft: Callable[[], IO[bytes]]) -> None:
        self.new_draft = new_draft
        self.cells = _RecentCells(self._cell)
        self.long_texts = Sheet(self, "Long text", LONG_TEXT)
        self.long_count = 0
        self.has_escapes = False
        self._strings = new_draft()
        self._strings.write(f"{_HEAD}<sst {_MAIN}>".encode())
        self._string_count = 0

    def _cell(self, value: Any) -> str:
        if value is None:
            return "<c/>"
        if value in _BOOLEANS:
            return f'<c t="b"><v>{_BOOLEANS.index(value)}</v></c>'
        if not isinstance(value, str):
            # A whole number equals its float as a key, so both are written alike.
            is_whole = abs(value) < _DIGITS and value == int(value)
            return f"<c><v>{int(value) if is_whole else float(value)}</v></c>"
        style = ' s="2"' if value.lstrip().startswith(("=", "+", "-", "@", "'")) else ""
        return f'<c{style} t="s"><v>{self.share(self._fitted(value))}</v></c>'

    def share(self, text: str) -> int:
        if "_x" in text:
            text = _LIKE_AN_ESCAPE.sub("_x005F_", text)
        if not text.isprintable():
            text, count = _FORBIDDEN.subn(lambda match: f"_x{ord(match[0]):04X}_", text)
            self.has_escapes |= count > 0
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
        self._strings.write(f'<si><t xml:space="preserve">{text}</t></si>'.encode())
        self._string_count += 1
        return self._string_count - 1

    def _fitted(self, text: str) -> str:
        if len(text) <= _PIECE or len(text.encode("utf-16-le", "surrogatepass")) <= 2 * MAX_CELL:
            return text
        self.long_count += 1
        starts = enumerate(range(0, len(text), _PIECE), 1)
        self.long_texts.add((self.long_count, part, text[start : start + _PIECE]) for part, start in starts)
        return f"{text[:_PIECE]}… [whole in the sheet Long text, number {self.long_count}]"

    def save(self, file: BinaryIO, sheets: Sequence[Sheet]) -> None:
        """A sheet that has no rows is left out, unless it was begun."""
        pages = [
            (sheet.name if number == 1 else f"{sheet.name} {number}", draft)
            for sheet in sheets
            for number, draft in enumerate(sheet.drafts, 1)
        ]
        parts = [(f"worksheets/sheet{n}.xml", "worksheet") for n in range(1, len(pages) + 1)]
        parts += [("styles.xml", "styles"), ("sharedStrings.xml", "sharedStrings")]
        types = "".join(
            f'<Override PartName="/xl/{path}" ContentType="{_TYPE}.{kind}+xml"/>'
            for path, kind in [("workbook.xml", "sheet.main"), *parts]
        )
        tabs = "".join(
            f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>' for n, (name, _) in enumerate(pages, 1)
        )
        with Folder(file) as folder:
            folder.add(
                "[Content_Types].xml",
                f'{_HEAD}<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
                'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
                f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
            )
            folder.add("_rels/.rels", _links([("xl/workbook.xml", "officeDocument")]))
            folder.add(
                "xl/workbook.xml",
                f'{_HEAD}<workbook {_MAIN} xmlns:r="{_LINKS}"><bookViews><workbookView/></bookViews>'
                f"<sheets>{tabs}</sheets></workbook>",
            )
            folder.add("xl/_rels/workbook.xml.rels", _links(parts))
            folder.add("xl/styles.xml", _HEAD + _STYLES)
            self._strings.write(b"</sst>")
            folder.copy("xl/sharedStrings.xml", self._strings)
            for number, (_name, draft) in enumerate(pages, 1):
                draft.write(b"</sheetData></worksheet>")
                folder.copy(f"xl/worksheets/sheet{number}.xml", draft)


def _plain(value: Any) -> Any:
    is_number = type(value) is float or (type(value) is int and abs(value) < _DIGITS)
    return value if is_number else as_text(value)


def _links(parts: Sequence[tuple[str, str]]) -> str:
    links = "".join(
        f'<Relationship Id="rId{n}" Type="{_LINKS}/{kind}" Target="{path}"/>'
        for n, (path, kind) in enumerate(parts, 1)
    )
    return f'{_HEAD}<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'
