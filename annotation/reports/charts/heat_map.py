"""A heat map whose steps differ in lightness, with the figure written in every cell."""

import math

from annotation.reports.charts.canvas import INKS, LINE, WIDEST_FONT, Canvas, width_of, wrapped
from annotation.reports.charts.numbers import drawn_columns, number_in, written
from annotation.reports.document import Table

ABOVE_ZERO = ("#f1f5f8", "#dcebf6", "#b9d8ee", "#8dbfe2", "#5fa3d3", "#1f6fae", "#0b4a80")
BELOW_ZERO = ("#f1f5f8", "#fdebd3", "#fbd5a5", "#f5b96e", "#e69a3a", "#a85a00", "#7a3f00")
FIRST_DARK = 5
ROW = 34
LONGEST_HEADING = 440
SLANT = math.radians(40)


def draw_heat(canvas: Canvas) -> None:
    table, columns = canvas.table, drawn_columns(canvas.table)
    kind = table.columns[columns[0]].kind
    values = [number_in(row.cells[column]) or 0 for row in table.rows for column in columns]
    most = max(map(abs, values)) or 1
    names = _row_names(table, columns)
    room = min(max(map(width_of, names)) * WIDEST_FONT + 1, max(110, canvas.width * 0.27))
    left = room + 10
    least = max(width_of(written(value, kind), 12) for value in values) + 8
    step = min(120, max(least, 34, (canvas.width - left) / len(columns)))
    titles = [table.columns[column].title for column in columns]
    headings = [wrapped(title, step - 4, 3, 12) for title in titles]
    if any(
        " ".join(heading).split() != title.split() for heading, title in zip(headings, titles, strict=True)
    ):
        titles = [wrapped(title, LONGEST_HEADING, 1, 12)[0] for title in titles]
        top = max(width_of(title, 12) for title in titles) * math.sin(SLANT) + 22
        overhang = max(width_of(title, 12) for title in titles[-2:]) * math.cos(SLANT)
        step = max(least, 34, min(step, (canvas.width - left - overhang) / (len(columns) - 0.5)))
        right = left + step * len(columns)
        for place, title in enumerate(titles):
            x = left + step * (place + 0.5)
            canvas.text(x, top - 10, title, font_size="12", transform=f"rotate(-40 {x:.1f} {top - 10:.1f})")
            right = max(right, x + width_of(title, 12) * math.cos(SLANT) + 4)
    else:
        top, right = max(map(len, headings)) * LINE + 8, left + step * len(columns)
        for place, heading in enumerate(headings):
            y = top - 6 - LINE * len(heading) / 2
            canvas.text(left + step * (place + 0.5), y, heading, "middle", font_size="12")
    y = top
    for index, (row, name) in enumerate(zip(table.rows, names, strict=True)):
        lines = wrapped(name, room / WIDEST_FONT)
        height = max(ROW, LINE * len(lines) + 4)
        canvas.text(room, y + height / 2, lines, "end")
        for place, column in enumerate(columns):
            value, x = number_in(row.cells[column]), left + step * place
            shade = _shade(value or 0, most)
            ink = {"fill": "#fff" if int(shade["class"][-1]) >= FIRST_DARK else INKS["ink"]}
            ink = ink if value else {"fill": INKS["soft"]}
            with canvas.mark(index, column):
                canvas.box(x + 1, y + 1, step - 2, height - 2, **shade)
                figure, on = written(value, kind), f"on-{shade['class'][-1]}" if value else "soft"
                canvas.text(x + step / 2, y + height / 2, figure, "middle", on, font_size="12", **ink)
        y += height
    canvas.width = max(canvas.width, right)
    canvas.height = y + 32
    _key(canvas, left, -most if min(values) < 0 else 0, most, kind)


def _row_names(table: Table, columns: list[int]) -> list[str]:
    """With its size where each row has its own, or a row of one case would be the darkest on the map."""
    sizes = [{row.cells[column].of for column in columns} for row in table.rows]
    if any(len(size) > 1 or None in size for size in sizes) or all(size == sizes[0] for size in sizes):
        return [row.title for row in table.rows]
    return [f"{row.title} (n={row.cells[columns[0]].of:,})" for row in table.rows]


def _shade(value: float, most: float) -> dict[str, str]:
    step = min(6, math.ceil(abs(value) / most * 6))
    name, colours = ("below", BELOW_ZERO) if value < 0 else ("above", ABOVE_ZERO)
    return {"class": f"{name}-{step}", "fill": colours[step]}


def _key(canvas: Canvas, left: float, low: float, most: float, kind: str) -> None:
    y, steps = canvas.height - 12, range(-6 if low else 0, 7)
    start, size = left + width_of(written(low, kind), 12) + 6, 112 / len(steps)
    canvas.text(start - 6, y, written(low, kind), "end", "soft", font_size="12")
    for place, step in enumerate(steps):
        canvas.box(start + size * place, y - 5, size, 10, **_shade(step, 6))
    canvas.text(start + 118, y, written(most, kind), ink="soft", font_size="12")
