"""A table as a template shows it, with its charts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.utils.safestring import mark_safe

from annotation.reports.charts.canvas import Linker
from annotation.reports.charts.numbers import has_turns, written, written_count, written_interval
from annotation.reports.charts.render import NARROW, WIDE, has_chart, inline_svg
from annotation.reports.document import Section, Table


def shown_sections(
    sections: Sequence[Section], link: Callable[[str, int, int], str] | None = None
) -> list[dict[str, Any]]:
    """`link` gives the address of the turns behind a table's row and column."""
    return [
        {
            "section": section,
            "tables": [_shown(table, link and partial(link, table.key)) for table in section.tables],
        }
        for section in sections
    ]


def _shown(table: Table, link: Linker | None) -> dict[str, Any]:
    # A flow's rows are named by their first two cells.
    has_titles = table.chart != "flow"
    rows = []
    for index, row in enumerate(table.rows):
        cells = [
            {
                "figure": written(cell.value, column.kind),
                "interval": written_interval(cell, column.kind),
                "count": written_count(cell, column.kind),
                "address": link(index, place) if link and has_turns(cell) else "",
                "is_text": column.kind == "text",
            }
            for place, (cell, column) in enumerate(zip(row.cells, table.columns, strict=True))
        ]
        rows.append({"title": row.title, "cells": cells})
    shown: dict[str, Any] = {"table": table, "rows": rows, "has_titles": has_titles}
    if has_chart(table):
        shown["wide"] = mark_safe(inline_svg(table, WIDE, link))
        # Drawn again and not shrunk, so that its words stay readable. The other kinds scroll.
        if table.chart in ("bars", "lines"):
            shown["narrow"] = mark_safe(inline_svg(table, NARROW, link))
    return shown
