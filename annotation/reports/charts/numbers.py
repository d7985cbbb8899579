"""How a figure is written, the same in a chart, on a page and in LaTeX."""

from annotation.reports.document import Cell, Table

UNDEFINED = "–"


def written(value: float | str | None, kind: str) -> str:
    if value is None:
        return UNDEFINED
    if isinstance(value, str):
        return value
    if kind == "share":
        return f"{value:z.1%}"
    if kind == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, int) or (kind == "count" and value.is_integer()):
        return f"{value:,.0f}"
    return f"{value:z,.2f}"


def written_interval(cell: Cell, kind: str) -> str:
    if cell.interval is None:
        return ""
    return "[{}, {}]".format(*(written(end, kind).removesuffix("%") for end in cell.interval))


def written_count(cell: Cell, kind: str) -> str:
    if cell.count is not None and cell.of is not None:
        return f"{cell.count:,}/{cell.of:,}"
    size = cell.of if cell.count is None else cell.count
    return "" if size is None or (kind == "count" and size == cell.value) else f"n = {size:,}"


def number_in(cell: Cell) -> float | None:
    return None if isinstance(cell.value, str) else cell.value


def has_turns(cell: Cell) -> bool:
    return cell.where is not None and cell.count != 0


def drawn_columns(table: Table) -> list[int]:
    """One axis has one unit: that of the columns with intervals, or else shares, numbers or counts."""
    found = {}
    for index, column in enumerate(table.columns):
        cells = [row.cells[index] for row in table.rows]
        if column.kind not in ("text", "p") and any(number_in(cell) is not None for cell in cells):
            found[index] = (any(cell.interval for cell in cells), column.kind == "share", column.kind)
    best = max(found.values(), default=None)
    return [index for index, rank in found.items() if best and rank[2] == best[2]]


def series_of(table: Table, column: int) -> int:
    """Empty columns keep their place, so that a group has one colour in every chart."""
    return sum(each.kind == table.columns[column].kind for each in table.columns[:column])


def legend_of(table: Table, columns: list[int]) -> dict[int, str]:
    """The title of each series."""
    return {series_of(table, column): table.columns[column].title for column in columns}
