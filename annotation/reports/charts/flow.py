"""A flow diagram: a ribbon for each row, as thick as its count."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter

from annotation.reports.charts.canvas import INKS, Canvas, paint, wrapped
from annotation.reports.charts.numbers import number_in, written

# A stage and a name.
Node = tuple[int, str]
COUNT = 2
NODE_WIDTH = 12
LEAST_WIDTH = 680
# Each node has room for its name, however thin it is.
LEAST_SLOT = 28
GAP = 8


def draw_flow(canvas: Canvas) -> None:
    links = _links(canvas)
    out: Counter[Node] = Counter()
    into: Counter[Node] = Counter()
    for _row, source, target, count in links:
        out[source] += count
        into[target] += count
    sizes = out | into
    stages = [[node for node in sizes if node[0] == stage] for stage in range(max(sizes)[0] + 1)]
    unit = 320 / max(sum(sizes[node] for node in stage) for stage in stages)
    slots = {node: max(LEAST_SLOT, size * unit) + GAP for node, size in sizes.items()}
    canvas.height = max(sum(slots[node] for node in stage) for stage in stages)
    canvas.width = max(canvas.width, LEAST_WIDTH)
    margin = 150
    step = (canvas.width - 2 * margin - NODE_WIDTH) / (len(stages) - 1)
    tops = {}
    for stage in stages:
        spare = (canvas.height - sum(slots[node] for node in stage)) / len(stage)
        y = 0.0
        for node in stage:
            tops[node] = y + (slots[node] + spare - sizes[node] * unit) / 2
            y += slots[node] + spare

    # Ribbons leave and arrive in the order of their other ends, so that fewer cross.
    links.sort(key=lambda link: (tops[link[1]], tops[link[2]]))
    leaving, arriving = dict(tops), dict(tops)
    for row, source, target, count in links:
        x0, x1 = margin + step * source[0] + NODE_WIDTH, margin + step * target[0]
        y0, y1, thick, mid = leaving[source], arriving[target], count * unit, (x0 + x1) / 2
        leaving[source] += thick
        arriving[target] += thick
        ribbon = (
            f"M{x0:.1f} {y0:.1f}C{mid:.1f} {y0:.1f} {mid:.1f} {y1:.1f} {x1:.1f} {y1:.1f}v{thick:.1f}"
            f"C{mid:.1f} {y1 + thick:.1f} {mid:.1f} {y0 + thick:.1f} {x0:.1f} {y0 + thick:.1f}z"
        )
        with canvas.mark(row, COUNT, f"{source[1]} → {target[1]}"):
            canvas.path(ribbon, fill_opacity="0.4", **_look(source, stages[0]))
    for node, top in tops.items():
        x, height = margin + step * node[0], max(1, sizes[node] * unit)
        canvas.box(x, top, NODE_WIDTH, height, **_look(node, stages[0]))
        is_inner = 0 < node[0] < len(stages) - 1
        name = wrapped(
            f"{node[1]} ({written(sizes[node], 'count')})", step - 30 if is_inner else margin - 8, 2
        )
        x, anchor = (x + NODE_WIDTH + 6, "start") if node[0] else (x - 6, "end")
        halo = {"fill": INKS["ink"], "stroke": "#fff", "stroke_width": "3", "paint_order": "stroke"}
        canvas.text(x, top + height / 2, name, anchor, "ink halo", stroke_linejoin="round", **halo)


def _look(node: Node, first_stage: list[Node]) -> dict[str, str]:
    """Later stages are grey: a colour used again would seem to carry on the first stage's ribbon."""
    return {"class": "soft", "fill": INKS["soft"]} if node[0] else paint(first_stage.index(node))


def _links(canvas: Canvas) -> list[tuple[int, Node, Node, int]]:
    named = [
        (index, str(row.cells[0].value), str(row.cells[1].value), round(count))
        for index, row in enumerate(canvas.table.rows)
        if (count := number_in(row.cells[COUNT]) or 0) >= 1
    ]
    before: dict[str, list[str]] = {}
    for _row, source, target, _count in named:
        before.setdefault(target, []).append(source)
    stages: dict[str, int] = {}
    try:
        for name in TopologicalSorter(before).static_order():
            stages[name] = max((stages[each] + 1 for each in before.get(name, [])), default=0)
    except CycleError:
        # The same names come before and after, so each stands on both sides.
        return [(row, (0, source), (1, target), count) for row, source, target, count in named]
    return [(row, (stages[one], one), (stages[other], other), count) for row, one, other, count in named]
