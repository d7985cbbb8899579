"""Every sheet of a workbook is read or reported. By number, since a sheet's name may be a person's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.records import MAX_NAME_LENGTH, Candidate, Note, UnreadableFile
from datasets.formats.tables.files import Table, without_progress
from datasets.formats.tables.plan import plan_table

TableReader = Callable[[Source, Table], Iterator[Candidate | Note]]

_CHOOSE = "To import it, choose that sheet."


def read_sheets(source: Source, first: Table, read: TableReader) -> Iterator[Candidate | Note]:
    if source.options.get("sheet"):
        yield only_sheet(first)
        yield from read(source, first)
        return
    tables, unread = _sort_sheets(source, first)
    yield from unread
    if len(tables) == 1:
        yield from read(source, first)
        return
    numbers = ", ".join(str(table.sheet_number) for table in tables)
    yield Note(1, "kept", f"Sheets {numbers} were read. Each conversation has its sheet as metadata.")
    report, before = source.on_progress, 0
    earlier_ids: set[str] = set()
    try:
        for index, table in enumerate(tables):
            if report:
                source.on_progress = lambda done, size, i=index: report(
                    (i * size + done) // len(tables), size
                )
            ids, count = set(), 0
            try:
                for item in read(source, table):
                    if isinstance(item, Note):
                        yield replace(item, message=f"Sheet {table.sheet_number}: {item.message}")
                        continue
                    ids.add(item.data["id"])
                    count = item.position
                    data = _in_sheet(item.data, table.sheet or "", earlier_ids)
                    as_written = item.as_written or item.data
                    yield replace(item, position=before + count, data=data, as_written=as_written)
            except UnreadableFile as error:
                if table is first or count:
                    raise UnreadableFile(f"Sheet {table.sheet_number}: {error}") from None
                yield Note(1, "skipped", f"Sheet {table.sheet_number} was not read. {_CHOOSE} {error}")
            earlier_ids |= ids - {None}
            before += count
    finally:
        source.on_progress = report


def only_sheet(table: Table) -> Note:
    others = len(table.sheets) - 1
    return Note(1, "kept", f"Only sheet {table.sheet_number} was read, as chosen. Other sheets: {others}.")


def unread_sheet(table: Table, cause: str) -> Note:
    return Note(1, "skipped", f"Sheet {table.sheet_number} was not read: {cause}. {_CHOOSE}")


def _sort_sheets(source: Source, first: Table) -> tuple[list[Table], list[Note]]:
    assert first.open_sheet
    plan = plan_table(first, source.options)
    if plan.problem:
        raise UnreadableFile(plan.problem)
    tables, notes = [], []
    for name in first.sheets:
        with without_progress(source):
            table = first if name == first.sheet else first.open_sheet(name)
        if cause := "" if table is first else _why_not(source, table, plan.layout):
            notes.append(unread_sheet(table, cause))
        else:
            tables.append(table)
    return tables, notes


def _why_not(source: Source, table: Table, layout: str | None) -> str:
    if table.sheet in table.hidden_sheets:
        return "it is hidden"
    try:
        plan = plan_table(table, source.options)
    except UnreadableFile:
        return "it lacks a column that was chosen"
    if plan.problem:
        return "no chat was found in its columns"
    # A questionnaire beside the chats has questions and answers too.
    return "its columns differ from those of the chats" if plan.layout == "exchange" != layout else ""


def _in_sheet(data: dict[str, Any], sheet: str, earlier_ids: set[str]) -> dict[str, Any]:
    id = f"{sheet}-{data['id']}"[-MAX_NAME_LENGTH:] if data["id"] in earlier_ids else data["id"]
    key = "workbook sheet" if "sheet" in data["meta"] else "sheet"
    return data | {"id": id, "meta": data["meta"] | {key: sheet}}
