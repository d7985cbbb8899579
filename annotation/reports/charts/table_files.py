"""A table as CSV, with every digit, and as LaTeX, rounded as on the page."""

import re
from typing import Any

from annotation.reports.charts.numbers import written, written_interval
from annotation.reports.document import Cell, Table
from datasets.formats.files.csv_writer import csv_bytes

_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as part of the line break before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "–": "--",
        "−": "$-$",
        "→": r"$\rightarrow$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "²": "$^2$",
        "χ": r"$\chi$",
        "α": r"$\alpha$",
        "ε": r"$\varepsilon$",
        "η": r"$\eta$",
    }
)


def table_csv(table: Table) -> str:
    """An interval's ends and the counts behind a figure get columns of their own."""
    columns: list[tuple[str, list[Any]]] = [(table.row_title or "row", [row.title for row in table.rows])]
    for index, column in enumerate(table.columns):
        cells = [row.cells[index] for row in table.rows]
        columns.append((column.title, [cell.value for cell in cells]))
        extras: dict[str, list[Any]] = {
            "low": [cell.interval and cell.interval[0] for cell in cells],
            "high": [cell.interval and cell.interval[1] for cell in cells],
            "count": [cell.count for cell in cells],
            "of": [cell.of for cell in cells],
            "n": [cell.n for cell in cells],
        }
        for name, values in extras.items():
            if any(value is not None for value in values):
                columns.append((f"{column.title} ({name})", values))
    lines = zip(*([title, *values] for title, values in columns), strict=True)
    return csv_bytes(lines).decode()


def table_latex(table: Table) -> str:
    def figure(cell: Cell, kind: str) -> str:
        return f"{written(cell.value, kind)} {written_interval(cell, kind)}"

    def line(words: list[str]) -> str:
        return "    " + " & ".join(map(_escaped, words[first:])) + r" \\"

    # A flow's rows are named by their first two cells.
    first = int(table.chart == "flow")
    kinds = [column.kind for column in table.columns]
    alignment = "".join("l" if kind == "text" else "r" for kind in ["text", *kinds][first:])
    caption = " ".join([f"{table.title.rstrip('.')}.", table.note, table.coverage, *table.warnings])
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{_escaped(caption)}}}",
        rf"  \label{{tab:{re.sub('[^A-Za-z0-9]', '-', table.key)}}}",
        rf"  \begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        line([table.row_title, *(column.title for column in table.columns)]),
        r"    \midrule",
        *(line([row.title, *map(figure, row.cells, kinds)]) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
