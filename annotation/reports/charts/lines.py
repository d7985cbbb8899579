"""A line for each column. Each has a marker and a dash of its own, so that none rests on colour."""

import math

from annotation.reports.charts.canvas import Canvas, Scale, colour, paint, width_of, wrapped
from annotation.reports.charts.numbers import drawn_columns, legend_of, number_in, series_of

DASHES = ("none", "7 3", "2 3")
# Beyond this, bands hide the lines. The table still has every interval.
MOST_BANDS = 4


def draw_lines(canvas: Canvas) -> None:
    table, columns = canvas.table, drawn_columns(canvas.table)
    cells = [row.cells[column] for row in table.rows for column in columns]
    if not (has_bands := len(columns) <= MOST_BANDS):
        cells = [cell.model_copy(update={"interval": None}) for cell in cells]
    scale = Scale.of(cells, table.columns[columns[0]].kind, 6)
    canvas.legend(legend_of(table, columns), has_markers=True)
    top = canvas.height + 8
    bottom = top + (220 if canvas.width < 500 else 270)
    left = max(width_of(scale.label(tick), 12) for tick in scale.ticks) + 10
    for tick in scale.ticks:
        y = scale.at(tick, bottom, top)
        canvas.rule(f"M{left:.1f} {y:.1f}H{canvas.width}", "grid" if tick else "soft")
        canvas.text(left - 8, y, scale.label(tick), "end", "soft", font_size="12")
    step = (canvas.width - left) / len(table.rows)
    xs = [left + step * (index + 0.5) for index in range(len(table.rows))]
    every = math.ceil(min(70, max(width_of(row.title, 12) for row in table.rows) + 6) / step)
    for x, row in list(zip(xs, table.rows, strict=True))[::every]:
        canvas.text(x, bottom + 20, wrapped(row.title, step * every, 2, 12), "middle", "soft", font_size="12")
    canvas.text((left + canvas.width) / 2, bottom + 44, table.row_title, "middle", "soft")
    canvas.height = bottom + 56

    def point(row: int, value: float) -> str:
        return f"{xs[row]:.1f} {scale.at(value, bottom, top):.1f}"

    for column in columns:
        series = series_of(table, column)
        for run in _runs([number_in(row.cells[column]) for row in table.rows]):
            ends = {row: table.rows[row].cells[column].interval or (value, value) for row, value in run}
            if has_bands:
                edge = [point(row, low) for row, (low, _high) in ends.items()]
                edge += [point(row, high) for row, (_low, high) in reversed(ends.items())]
                canvas.path(f"M{'L'.join(edge)}z", fill_opacity="0.14", **paint(series))
            look = {
                "class": f"line-{series}",
                "stroke": colour(series),
                "stroke_dasharray": DASHES[series % 3],
            }
            canvas.path("M" + "L".join(point(*each) for each in run), fill="none", stroke_width="2", **look)
    # Last, so that no band lies over a link.
    for column in columns:
        series = series_of(table, column)
        for place, row in enumerate(table.rows):
            if (value := number_in(row.cells[column])) is not None:
                with canvas.mark(place, column):
                    canvas.marker(xs[place], scale.at(value, bottom, top), series)


def _runs(values: list[float | None]) -> list[list[tuple[int, float]]]:
    """A figure that is not defined breaks the line."""
    runs: list[list[tuple[int, float]]] = [[]]
    for row, value in enumerate(values):
        if value is None:
            runs.append([])
        else:
            runs[-1].append((row, value))
    return [run for run in runs if run]
