import csv
import io
import re
import struct
from functools import partial
from xml.etree import ElementTree

import pytest
import resvg_py

from annotation.reports.charts.render import MOST_MARKS, NARROW, chart_png, chart_svg, has_chart, inline_svg
from annotation.reports.charts.table_files import table_csv, table_latex
from annotation.reports.document import Cell, Column, Row, Table, Where

AWKWARD = '=1+1 <script>&"\x00 50%_[x]\\'


def table(chart, *values, kind="share", title="Small talk"):
    rows = [
        Row(title=title, cells=[value if isinstance(value, Cell) else Cell(value=value, where=Where())])
        for value in values
    ]
    return Table(key="t", title=title, columns=[Column(title=title, kind=kind)], rows=rows, chart=chart)


def flow(*links):
    columns = [
        Column(title="From", kind="text"),
        Column(title="To", kind="text"),
        Column(title="N", kind="count"),
    ]
    rows = [Row(title="", cells=[Cell(value=value) for value in link]) for link in links]
    return Table(key="f", title="Flow", columns=columns, rows=rows, chart="flow")


def marks(svg):
    """The paths of each mark, by the words that it shows on hover."""
    groups = [each for each in ElementTree.fromstring(svg) if each.tag in ("a", "g")]
    return {group[0].text: [path.get("d") for path in group.iter("path")] for group in groups}


def test_bars_start_at_zero_and_whiskers_end_at_the_interval():
    cells = [Cell(value=0.2, interval=(0.1, 0.4), count=2, of=10), 0.4]
    drawn = marks(inline_svg(table("bars", *cells)))
    bar, _edge, whisker = drawn["Small talk, Small talk: 20.0% [10.0, 40.0] 2/10"]
    (longer,) = drawn["Small talk, Small talk: 40.0%"]
    (zero, short), (_, long) = (
        map(float, re.match(r"M(\S+) \S+?h(.+?)v", d).groups()) for d in (bar, longer)
    )
    low, high = map(float, re.match(r"M(\S+) .*H(.+?)m", whisker).groups())
    assert (long, low - zero, high - zero) == pytest.approx((2 * short, short / 2, long), abs=0.2)


@pytest.mark.parametrize("chart", ["bars", "lines", "heat"])
@pytest.mark.parametrize("values", [(0, 0), (-0.5, None, 2), (1e-9,), (3, 4_000_000)])
def test_any_figures_and_names_give_well_formed_charts(chart, values):
    awkward = table(chart, *values, kind="number", title=AWKWARD * 20)
    assert not ElementTree.fromstring(chart_svg(awkward)).findall(".//{*}script")
    page = ElementTree.fromstring(
        inline_svg(awkward, NARROW, lambda row, column: f"/?row={row}&column={column}")
    )
    assert page.find("a").get("href") == "/?row=0&column=0"


def test_a_flow_has_a_stage_for_each_step_and_ribbons_as_thick_as_their_counts():
    drawn = marks(inline_svg(flow(("a", "b", 6), ("b", "c", 2), ("b", "d", 4), ("a", "e", 0))))
    assert set(drawn) == {"a → b: 6", "b → c: 2", "b → d: 4"}
    (x0, six), (x1, two) = (
        map(float, re.match(r"M(\S+) .*v(.+?)C", drawn[name][0]).groups())
        for name in ("a → b: 6", "b → c: 2")
    )
    assert x1 > x0
    assert six == pytest.approx(3 * two, abs=0.2)
    assert len(marks(inline_svg(flow(("a", "b", 1), ("b", "a", 1), ("a", "a", 1))))) == 3


def test_a_table_with_nothing_to_draw_or_too_much_has_no_chart():
    tables = [table("bars"), table("heat", None), flow(("a", "b", 0)), table("bars", *[1] * (MOST_MARKS + 1))]
    assert not any(map(has_chart, tables))


def test_a_png_has_its_words_on_a_server_with_no_fonts(monkeypatch):
    monkeypatch.setattr(resvg_py, "svg_to_bytes", partial(resvg_py.svg_to_bytes, skip_system_fonts=True))
    one, other = (chart_png(table("bars", 0.5, title=title)) for title in ("ab", "ba"))
    assert one[:4] == b"\x89PNG"
    assert struct.unpack(">I", one[16:20])[0] > 2400
    assert one != other


def test_csv_keeps_every_digit_and_formulas_as_text():
    text = table_csv(table(None, Cell(value=-1 / 3, interval=(-0.5, 0.0), count=0, of=9), None, title="=A1"))
    assert list(csv.reader(io.StringIO(text))) == [
        ["row", "'=A1", "'=A1 (low)", "'=A1 (high)", "'=A1 (count)", "'=A1 (of)"],
        ["'=A1", "-0.3333333333333333", "-0.5", "0.0", "0", "9"],
        ["'=A1", "", "", "", "", ""],
    ]


def test_latex_is_booktabs_with_its_words_escaped():
    text = table_latex(table(None, Cell(value=0.25, interval=(0.1, 0.4)), title="[a]_b & \\input{c}\n#$"))
    row = r"{[}a{]}\_b \& \textbackslash{}input\{c\} \#\$ & 25.0\% {[}10.0, 40.0{]} \\"
    assert f"\\midrule\n    {row}\n    \\bottomrule" in text


@pytest.mark.parametrize("name", ["The assistant steps out of its character " * 4, "助手脱离了角色" * 12])
def test_a_heat_map_writes_a_long_row_label_in_full(name):
    rows = [Row(title=name, cells=[Cell(value=1)])]
    svg = chart_svg(Table(key="t", title="T", columns=[Column(title="C")], rows=rows, chart="heat"))
    assert name.replace(" ", "") in "".join(re.findall(r">([^<]*)</text>", svg)).replace(" ", "")


@pytest.mark.parametrize("chart", ["bars", "lines"])
def test_each_group_has_a_colour_of_its_own(chart):
    columns = [Column(title=f"Group {number}") for number in range(10)]
    rows = [Row(title="R", cells=[Cell(value=1)] * 10)]
    svg = chart_svg(Table(key="t", title="T", columns=columns, rows=rows, chart=chart))
    assert len(set(re.findall(r'class="series-\d+" fill="(#\w+)"', svg))) == 10


@pytest.mark.parametrize("chart", ["bars", "lines"])
def test_a_group_keeps_its_colour_when_another_is_empty(chart):
    columns = [Column(title=title) for title in "ABC"]
    rows = [Row(title="R", cells=[Cell(value=1), Cell(value=None), Cell(value=-0.001)])]
    table = Table(key="t", title="T", columns=columns, rows=rows, chart=chart)
    assert set(re.findall(r'class="series-(\d+)"', chart_svg(table))) == {"0", "2"}
    assert "& 0.00" in table_latex(table)
