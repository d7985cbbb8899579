"""Where the marks of the two small charts go. Places are whole numbers, which no locale respells."""

from math import floor
from typing import Any

from annotation.quality.stats.reading import RELIABLE, TENTATIVE

LEFT, RIGHT, TOP, BOTTOM = 56, 520, 12, 182


def interval_bar(figures: dict[str, Any]) -> dict[str, int] | None:
    """On a line from 0 to 1 that is 100 long."""
    if figures["alpha"] is None:
        return None
    low, high = figures["ci"] or [figures["alpha"]] * 2
    values = {"at": figures["alpha"], "low": low, "high": high}
    return {name: round(100 * min(max(value, 0), 1)) for name, value in values.items()}


def drift_chart(parts: list[dict[str, Any]]) -> dict[str, Any] | None:
    defined = [(number, part) for number, part in enumerate(parts) if part["alpha"] is not None]
    if len(defined) < 2:
        return None
    lowest = min((part["ci"] or [part["alpha"]])[0] for _number, part in defined)
    bottom = max(min(floor(lowest * 2) / 2, 0), -1)

    def x(number: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * (number + 0.5) / len(parts))

    def y(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (max(value, bottom) - bottom) / (1 - bottom))

    points = [
        {"x": x(number), "y": y(part["alpha"]), "ends": [y(end) for end in part["ci"] or ()]}
        for number, part in defined
    ]
    return {
        "left": LEFT,
        "right": RIGHT,
        "points": points,
        "line": " ".join(f"{point['x']},{point['y']}" for point in points),
        "columns": [x(number) for number in range(len(parts))],
        "ticks": [(step / 2, y(step / 2)) for step in range(round(bottom * 2), 3)],
        "reliable": y(RELIABLE),
        "tentative": y(TENTATIVE),
    }
