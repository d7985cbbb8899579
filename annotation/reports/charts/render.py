"""A chart for a page, and as a file."""

import math
from importlib.util import find_spec
from pathlib import Path

from annotation.reports.charts.bars import draw_bars
from annotation.reports.charts.canvas import LINE, SIZE, Canvas, Linker, escaped, wrapped
from annotation.reports.charts.flow import COUNT, draw_flow
from annotation.reports.charts.heat_map import draw_heat
from annotation.reports.charts.lines import draw_lines
from annotation.reports.charts.numbers import drawn_columns, number_in
from annotation.reports.document import Table

WIDE = 780
NARROW = 324
# More marks than this can be read in a table only.
MOST_MARKS = 900
MOST_PIXELS = 24_000_000
MARGIN = 16
FILE_FONTS = "Roboto, Helvetica, Arial, sans-serif"
_DRAWERS = {"bars": draw_bars, "lines": draw_lines, "heat": draw_heat, "flow": draw_flow}


def has_chart(table: Table) -> bool:
    if table.chart == "flow":
        links = sum((number_in(row.cells[COUNT]) or 0) >= 1 for row in table.rows)
        return 0 < links <= MOST_MARKS
    return table.chart is not None and 0 < len(drawn_columns(table)) * len(table.rows) <= MOST_MARKS


def inline_svg(table: Table, width: int = WIDE, link: Linker | None = None) -> str:
    canvas = _drawn(table, width, link)
    size = _size(canvas.width, canvas.height)
    label = escaped(table.title)
    return f'<svg role="group" aria-label="{label}" {size}>{"".join(canvas.parts)}</svg>'


def chart_svg(table: Table) -> str:
    return _file(table)[0]


def chart_png(table: Table) -> bytes:
    """At three times the size, which is over 300 dots an inch across a page."""
    import resvg_py

    svg, area = _file(table)
    font = find_spec("fontpkg_roboto")
    folders = [str(Path(font.origin).parent)] if font and font.origin else []
    # The server's own fonts, if it has any, fill in the scripts that Roboto lacks.
    zoom = min(3, math.sqrt(MOST_PIXELS / area))
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, zoom=zoom, font_dirs=folders))


def _drawn(table: Table, width: int, link: Linker | None = None) -> Canvas:
    canvas = Canvas(table, width, link)
    _DRAWERS[table.chart or "bars"](canvas)
    return canvas


def _file(table: Table) -> tuple[str, float]:
    chart = _drawn(table, WIDE)
    title = Canvas(table, chart.width)
    lines = wrapped(table.title, chart.width, 3, 16)
    for index, line in enumerate(lines):
        title.text(MARGIN, MARGIN + 8 + 20 * index, line, font_size="16", font_weight="600")
    top = MARGIN + 20 * len(lines) + 10
    width, height = chart.width + 2 * MARGIN, top + chart.height + MARGIN
    if foot := wrapped(table.coverage, chart.width, size=12) if table.coverage else []:
        title.text(MARGIN, height - 8 + LINE * len(foot) / 2, foot, ink="soft", font_size="12")
        height += LINE * len(foot) + 4
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" font-family="{FILE_FONTS}" '
        f"{_size(width, height)}>"
        f'<title>{escaped(table.title)}</title><rect width="100%" height="100%" fill="#fff"/>'
        f'{"".join(title.parts)}<g transform="translate({MARGIN} {top})">{"".join(chart.parts)}</g></svg>'
    )
    return svg, width * height


def _size(width: float, height: float) -> str:
    width, height = math.ceil(width), math.ceil(height)
    return f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-size="{SIZE}"'
