"""Gathers a table's rows into conversations, in bounded memory however they are mixed."""

import marshal
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

from datasets.formats.column_names import title_key
from datasets.formats.files.csv_reader import BROKEN_QUOTES, Row, column_letter, id_of_broken_row, split_line
from datasets.formats.people import person_id
from datasets.formats.records import Note
from datasets.formats.speakers import known_role
from datasets.formats.system_replies import is_instruction
from datasets.formats.tables.files import SAMPLE_ROWS, Table
from datasets.formats.tables.order import is_count
from datasets.formats.tables.plan import SMALL_ID, TablePlan
from datasets.formats.tables.raters import NumberedCells, Raters
from datasets.formats.tables.survey import OVERALL, Survey

IdReader = Callable[[list[str]], str]


@dataclass(slots=True)
class Group:
    id: str | None
    rows: list[NumberedCells]


def with_people_filled(table: Table, plan: TablePlan) -> Table:
    """Where a person is written once, above their numbered sessions, as merged cells leave it."""
    place, id_at = plan.person_at, plan.places.get("conversation")
    if place is None or id_at is None or table.kind not in ("csv", "workbook"):
        return table
    people = [cells[place] for cells in table.sample if cells[place]]
    ids = [id for id, _ in groupby(cells[id_at] for cells in table.sample if cells[id_at])]
    # Beside ids that never start again, a blank may be someone unknown.
    restart = len(set(ids)) < len(ids) or (len(people) == 1 and len(table.sample) >= SAMPLE_ROWS - 2)
    is_merged = restart and len(set(people)) == len(people) and all(map(SMALL_ID.fullmatch, ids))
    if not is_merged and place not in plan.id_places:
        return table

    def rows() -> Iterator[Row | Note]:
        person = ""
        for row in table.rows():
            is_data = isinstance(row, Row) and not row.above_header and row.cells != table.titles
            if isinstance(row, Row) and is_data and place < len(row.cells) and any(map(str.strip, row.cells)):
                row.cells[place] = person = row.cells[place].strip() or person
            yield row

    return replace(table, rows=rows)


def group_rows(table: Table, plan: TablePlan, survey: Survey) -> Iterator[Group | Note]:
    rows = _sound_rows(table, plan)
    id_at = plan.places.get("conversation")
    if survey.raters and survey.raters.by_text:
        return _by_text(rows, survey.raters, plan.id_reader())
    if plan.layout == "conversation" or (
        plan.layout == "exchange" and id_at is None and not _counts(table, plan)
    ):
        return _row_by_row(rows, plan.id_reader())
    if id_at is None:
        return _without_ids(rows, plan, survey)
    runs = _runs(rows, plan.id_reader(), plan.person_at if survey.people_divide else None, survey.interleaved)
    return _joined(runs) if survey.interleaved else runs


def _counts(table: Table, plan: TablePlan) -> bool:
    """Whether the order column numbers each conversation's rows afresh."""
    if (place := plan.places.get("order")) is None or not table.sample:
        return False
    values = [cells[place] for cells in table.sample]
    # An index that never starts again may number unrelated prompts, but turns are those of one chat.
    of_chats = title_key(table.columns[place]).startswith("turn") or values.count(values[0]) > 1
    return all(map(is_count, values)) and len(set(values)) > 1 and of_chats


def _sound_rows(table: Table, plan: TablePlan) -> Iterator[NumberedCells | Note | None]:
    """Rows with a cell for each column. None stands for a blank row."""
    width = len(table.columns)
    id_places = plan.id_places or [place for place in [plan.places.get("conversation")] if place is not None]
    text_at = plan.places.get("text", plan.places.get("reply", width))
    skipped_ids: dict[int, str] = {}
    for row in table.rows():
        if isinstance(row, Note):
            yield row
        elif not any(map(str.strip, row.cells)):
            yield None
        elif row.above_header:
            yield Note(row.number, "skipped", "The row is above the table.")
        elif row.cells == table.titles:
            yield Note(row.number, "skipped", "The row repeats the header.")
        elif isinstance(cells := _fitted(row, table), Note):
            yield cells
            is_comment = row.cells[0].startswith("#") and len(row.cells) == 1
            for place in () if is_comment or plan.layout == "conversation" else id_places:
                skipped_ids[place] = id_of_broken_row(row, width, place, text_at) or skipped_ids.get(
                    place, ""
                )
        else:
            # A blank id continues the row above, even one that was skipped.
            while skipped_ids:
                place, id = skipped_ids.popitem()
                cells[place] = cells[place].strip() or id
            yield row.number, cells


def _fitted(row: Row, table: Table) -> list[str] | Note:
    width, cells = len(table.columns), row.cells
    # Files with tabs or bars seldom quote, so there a quotation mark belongs to the text.
    if len(cells) == width and (not row.is_broken or table.separator in "\t|"):
        return cells
    if row.is_broken:
        return Note(row.number, "skipped", BROKEN_QUOTES)
    if any(map(str.strip, cells[width:])):
        column = column_letter(len(cells) - 1)
        message = f"The row runs past the header to column {column}. Put its text in quotation marks."
        return Note(row.number, "skipped", message)
    if len(cells) == 1 and cells[0].startswith("#"):
        return Note(row.number, "skipped", "The row is a comment.")
    if len(cells) == 1 and len(inner := split_line(cells[0], table.separator)) == width:
        # A spreadsheet that expects another separator saves each row as one cell.
        return inner
    return (cells + [""] * width)[:width]


def _row_by_row(rows: Iterator[NumberedCells | Note | None], id_of: IdReader) -> Iterator[Group | Note]:
    for row in rows:
        if isinstance(row, Note):
            yield row
        elif row:
            yield Group(id_of(row[1]) or None, [row])


def _by_text(
    rows: Iterator[NumberedCells | Note | None], raters: Raters, id_of: IdReader
) -> Iterator[Group | Note]:
    def key(cells: list[str]) -> str:
        return f"{raters.text_key(cells)} {'' if raters.ids_are_of_rows else id_of(cells)}"

    for item in _joined(_row_by_row(rows, key)):
        yield item if isinstance(item, Note) else Group((item.id or "").partition(" ")[2] or None, item.rows)


def _runs(
    rows: Iterator[NumberedCells | Note | None], id_of: IdReader, person_at: int | None, mixed: bool
) -> Iterator[Group | Note]:
    """A conversation runs until a different id, of which the person at `person_at` is part."""
    group = None
    person: str | None = None
    for row in rows:
        if isinstance(row, Note):
            yield row
        elif row:
            id = id_of(row[1])
            if person_at is not None:
                last = person
                cell = row[1][person_at]
                person = person_id(cell) if cell.strip() else last
                if person and (id or person != last):
                    id = f"{person}-{id}".removesuffix("-")
            if group and (not id or id == group.id):
                if mixed and not id:
                    mixed = False
                    yield Note(row[0], "kept", "This row, and any other with no id, joins the row above.")
                group.rows.append(row)
                continue
            if group:
                yield group
            group = Group(id or None, [row])
    if group:
        yield group


def _joined(runs: Iterator[Group | Note]) -> Iterator[Group | Note]:
    """Joins runs of the same id, in the order in which the ids first appear."""
    # With no name, SQLite makes a private file that nothing outlives, not even after a crash.
    with closing(sqlite3.connect("")) as store:
        store.execute("create table run (id blob, line integer, rows blob)")
        for run in runs:
            if isinstance(run, Note):
                yield run
            else:
                id = (run.id or "").encode(errors="surrogatepass")
                store.execute(
                    "insert into run values (?, ?, ?)", (id, run.rows[0][0], marshal.dumps(run.rows))
                )
        store.execute("create index run_id on run (id)")
        ordered = store.execute(
            "select run.id, rows from (select id, min(rowid) as first from run group by id) as start"
            " join run on run.id = start.id order by first, run.rowid"
        )
        for id, parts in groupby(ordered, itemgetter(0)):
            rows = [row for _, part in parts for row in marshal.loads(part)]
            yield Group(id.decode(errors="surrogatepass") or None, rows)


def _without_ids(
    rows: Iterator[NumberedCells | Note | None], plan: TablePlan, survey: Survey
) -> Iterator[Group | Note]:
    order_at, role_at = plan.places.get("order"), plan.places.get("role")
    person_at = plan.person_at if survey.people_divide else None
    group: list[NumberedCells] = []
    person = ""
    first_count, moved_on, after_gap, had_reply, told = None, False, False, False, False
    for row in rows:
        if row is None or isinstance(row, Note):
            after_gap = after_gap or row is None
            yield from [row] if row else ()
            continue
        if not told:
            told = True
            message = (
                "The table has no conversation column. A new conversation starts where the turn number starts"
                " again, at a system message, or at a blank row if those stand between whole chats."
            )
            yield Note(row[0], "kept", message)
        count = "" if order_at is None else row[1][order_at].strip()
        role = None if role_at is None else known_role(row[1][role_at])
        if role == "system" and survey.system_replies and not is_instruction(row[1][plan.places["text"]]):
            role = "assistant"
        last, person = person, ("" if person_at is None else row[1][person_at].strip()) or person
        restarts = (moved_on and count == first_count) or last not in ("", person)
        if group and plan.layout == "turn" and group[-1][1][plan.places["text"]] == OVERALL:
            restarts = True
        if group and (
            restarts or (after_gap and survey.gaps_divide) or (role == "system" and had_reply and not count)
        ):
            yield Group(None, group)
            group, first_count, moved_on, had_reply = [], None, False, False
        if first_count is None and is_count(count):
            first_count = count
        moved_on = moved_on or (first_count is not None and count != first_count)
        had_reply, after_gap = had_reply or role == "assistant", False
        group.append(row)
    if group:
        yield Group(None, group)
