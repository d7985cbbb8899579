"""What Langfuse's and LangSmith's exports share: records as JSON, in an API's page, or as rows of CSV."""

from collections.abc import Callable, Iterator
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note
from datasets.formats.structured import Object, as_object, records, sample
from datasets.formats.tables.files import open_table

_PAGE_KEYS = ("data", "traces", "runs")


def first_rows(source: Source, column: str) -> list[Object]:
    """A CSV file is opened only if it names `column`, since every file passes here."""
    if found := sample(source):
        return [row for record in found for row in _rows(record)[:50] if isinstance(row, dict)]
    table = open_table(source) if column in source.head[:4096].lower() else None
    return [dict(zip(table.columns, cells, strict=False)) for cells in table.sample] if table else []


def rows(source: Source, is_scores: Callable[[Source], bool] | None = None) -> Iterator[Candidate | Note]:
    """With those of any files of scores that came with this one."""
    if sample(source):
        for item in records(source):
            if isinstance(item, Note):
                yield item
            else:
                yield from (Candidate(item.line, item.position, row) for row in _rows(item.data))
    elif table := open_table(source):
        yield from source.encoding_notes()
        for row in table.rows():
            if isinstance(row, Note):
                yield row
            elif not row.above_header and any(row.cells) and row.cells != table.titles:
                cells = {key: cell or None for key, cell in zip(table.columns, row.cells, strict=False)}
                source.on_record(cells)
                yield Candidate(row.number, row.number, cells)
    for other in filter(is_scores, source.sidecars()) if is_scores else ():
        yield from rows(other)


def number(value: Any) -> Any:
    """A score that CSV made text."""
    try:
        value = float(value) if isinstance(value, str) else value
    except ValueError:
        return value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _rows(record: Any) -> list[Any]:
    page = next((record[key] for key in _PAGE_KEYS if isinstance(as_object(record).get(key), list)), None)
    return [record] if page is None or "input" in record else page
