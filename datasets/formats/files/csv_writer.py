"""The writer of every CSV file: UTF-8, quoted as RFC 4180 says, and safe to open in a spreadsheet."""

import codecs
import csv
import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

Rows = Iterable[Iterable[Any]]


class _Encoder:
    """Stands in for a file, so that `writerow` returns the row's bytes."""

    write = staticmethod(str.encode)


def csv_lines(rows: Rows, *, bom: bool = False, guard: bool = True, end: str = "\r\n") -> Iterator[bytes]:
    """`bom` tells a spreadsheet that the file is UTF-8. Only output for a program may go without `guard`."""
    if bom:
        yield codecs.BOM_UTF8
    writer = csv.writer(_Encoder(), lineterminator=end)
    for row in rows:
        yield writer.writerow(map(_cell, row) if guard else row)


def csv_bytes(rows: Rows, *, bom: bool = False) -> bytes:
    return b"".join(csv_lines(rows, bom=bom))


def _cell(value: Any) -> str | int | None:
    """Text that a spreadsheet would run as a formula gains an apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if value is None or type(value) is int:
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    # A Decimal is money.
    if isinstance(value, Decimal):
        return f"{value:.2f}"
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
