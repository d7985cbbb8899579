"""Any table of chats: a turn a row, a prompt and its reply a row, or a conversation a row."""

import re
from collections.abc import Iterator
from itertools import chain

from datasets.formats import transcripts
from datasets.formats.column_names import header_score
from datasets.formats.files.source import Source
from datasets.formats.files.workbooks import is_workbook
from datasets.formats.limits import cells_length, first_few
from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.speakers import chosen_roles, has_chosen_system, known_role
from datasets.formats.system_replies import with_system_replies
from datasets.formats.tables.conversations import ConversationBuilder
from datasets.formats.tables.files import Table, is_parquet, open_table, without_progress
from datasets.formats.tables.notes import column_notes, other_models, unused_text
from datasets.formats.tables.plan import plan_table
from datasets.formats.tables.rows import Group, group_rows, with_people_filled
from datasets.formats.tables.sheets import read_sheets
from datasets.formats.tables.survey import survey_table

# How many conversations are compared to tell their metadata from their turns'.
_LOOK_AHEAD = 100


def recognises(source: Source) -> bool:
    if is_parquet(source) or is_workbook(source):
        return True
    table = open_table(source)
    if table is None:
        return False
    if table.kind == "json":
        # Most JSON objects are not rows, so one alone, or one with nested values, must look like a chat.
        cells = [cell for row in table.sample for cell in row]
        is_flat = len(table.sample) > 1 and not any(cell.startswith(("{", "[")) for cell in cells)
        return (
            is_flat
            or header_score(table.columns) >= 2 > len(table.sample)
            or bool(plan_table(table, {}).layout)
        )
    if table.titles and header_score(table.titles) >= 2:
        return True
    # A transcript under a title differs from a table of transcripts only in having no quoted cells.
    is_quoted = re.search(rf'[\r\n{re.escape(table.separator)}]"[^"\r\n]{{1,30}}[:\[{{]', source.head)
    plan = plan_table(table, {})
    if is_quoted and table.titles and plan.layout == "conversation":
        return True
    # A column of roles makes a table, whatever its cells quote.
    speakers = [cells[plan.places["role"]] for cells in table.sample] if "role" in plan.places else []
    if plan.layout and sum(bool(known_role(each)) and ":" not in each for each in speakers) * 2 > len(
        speakers
    ):
        return True
    if len(table.columns) == 1:
        return bool(plan.layout and (is_quoted or not transcripts.recognises(source)))
    has_words = any(character.isalpha() for row in table.sample for cell in row for character in cell)
    return has_words and not transcripts.recognises(source)


def read(source: Source) -> Iterator[Candidate | Note]:
    table = open_table(source, source.options.get("sheet"))
    if table is None:
        raise UnreadableFile("The file is not a table: its rows do not divide into the same columns.")
    if table.kind in ("csv", "json"):
        yield from source.encoding_notes()
    yield from (
        read_sheets(source, table, _read_table) if len(table.sheets) > 1 else _read_table(source, table)
    )


def _read_table(source: Source, table: Table) -> Iterator[Candidate | Note]:
    items = _conversations(source, table)
    return items if has_chosen_system(source.options) else with_system_replies(items)


def _conversations(source: Source, table: Table) -> Iterator[Candidate | Note]:
    plan = plan_table(table, source.options)
    if plan.problem:
        raise UnreadableFile(plan.problem)
    table = with_people_filled(table, plan)
    with without_progress(source):
        survey = survey_table(table, plan, chosen_roles(source.options))
    if survey.problem:
        raise UnreadableFile(survey.problem)
    yield from column_notes(table, plan, survey, source.options)
    items = group_rows(table, plan, survey)
    first = first_few(items, _LOOK_AHEAD, _length)
    builder = ConversationBuilder(table, plan, survey, [item for item in first if isinstance(item, Group)])
    rated = {*survey.raters.answers, *survey.raters.about} if survey.raters else set()
    unused = [place for place in builder.unused() if place not in rated]
    yield from other_models(table, plan, unused, source.options)
    yield from unused_text(table, unused)
    for item in chain(first, items):
        if isinstance(item, Note):
            yield item
        else:
            yield from builder.build(item)


def _length(item: Group | Note) -> int:
    return sum(cells_length(cells) for _, cells in item.rows) if isinstance(item, Group) else 0
