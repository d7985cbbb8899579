"""Bars lie on their side, since the names of labels are long."""

from django.utils.translation import gettext as _

from annotation.reports.charts.canvas import LINE, WIDEST_FONT, Canvas, Scale, paint, width_of, wrapped
from annotation.reports.charts.numbers import (
    UNDEFINED,
    drawn_columns,
    legend_of,
    number_in,
    series_of,
    written,
)

# More series than this are drawn in further panels, on the same scale.
MOST_IN_A_PANEL = 6
ROOM_FOR_A_FIGURE = 52


def draw_bars(canvas: Canvas) -> None:
    table, columns = canvas.table, drawn_columns(canvas.table)
    cells = [row.cells[column] for row in table.rows for column in columns]
    scale = Scale.of(cells, table.columns[columns[0]].kind, 4 if canvas.width < 500 else 7)
    for first in range(0, len(columns), MOST_IN_A_PANEL):
        panel = columns[first : first + MOST_IN_A_PANEL]
        if len(columns) > 1:
            canvas.legend(legend_of(table, panel))
        # The one column of a report that is not split says nothing of the axis.
        title = table.columns[columns[0]].title
        _panel(canvas, panel, scale, title if len(columns) == 1 and title not in ("All", _("All")) else "")


def _panel(canvas: Canvas, columns: list[int], scale: Scale, axis_title: str) -> None:
    rows = canvas.table.rows
    room = min(max(width_of(row.title) for row in rows) * WIDEST_FONT + 1, canvas.width * 0.33)
    left, right = room + 12, canvas.width - ROOM_FOR_A_FIGURE
    pitch = 22 if len(columns) == 1 else 15
    names = [wrapped(row.title, room / WIDEST_FONT) for row in rows]
    heights = [max(pitch * len(columns), LINE * len(name)) + (8 if pitch == 22 else 14) for name in names]
    y, bottom = canvas.height, canvas.height + sum(heights)
    for tick in scale.ticks:
        x = scale.at(tick, left, right)
        canvas.rule(f"M{x:.1f} {y}V{bottom}", "grid" if tick else "soft")
        canvas.text(x, bottom + 12, scale.label(tick), "middle", "soft", font_size="12")
    for row, (name, height) in enumerate(zip(names, heights, strict=True)):
        canvas.text(room, y + height / 2, name, "end")
        for place, column in enumerate(columns):
            middle = y + height / 2 + pitch * (place - (len(columns) - 1) / 2)
            cell, zero = rows[row].cells[column], scale.at(0, left, right)
            if (value := number_in(cell)) is None:
                canvas.text(zero + 6, middle, UNDEFINED, ink="soft")
                continue
            end = scale.at(value, left, right)
            low, high = (scale.at(each, left, right) for each in cell.interval or (value, value))
            look = paint(series_of(canvas.table, column))
            with canvas.mark(row, column):
                canvas.box(zero, middle - pitch / 2 + 1, end - zero, pitch - 2, **look)
                if high > low:
                    whisker = f"M{low:.1f} {middle - 3}v6m0-3H{high:.1f}m0-3v6"
                    canvas.path(whisker, **_EDGE)
                    canvas.rule(whisker, "ink")
                figure = written(value, scale.kind)
                canvas.text(max(high, end, zero) + 6, middle, figure, ink="soft halo", **_FIGURE)
        y += height
    canvas.height = bottom + 28
    if axis_title:
        canvas.text((left + right) / 2, bottom + 32, wrapped(axis_title, right - left, 1), "middle", "soft")
        canvas.height += 16


# A pale edge, so that a whisker shows on a dark bar.
_EDGE = {"class": "halo", "fill": "none", "stroke": "#fff", "stroke_width": "3", "stroke_opacity": "0.55"}
_FIGURE = {
    "font_size": "12",
    "fill": "#566160",
    "stroke": "#fff",
    "stroke_width": "3",
    "paint_order": "stroke",
}
