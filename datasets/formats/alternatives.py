"""Tells a turn's alternatives apart: the AI's replies, edited prompts, and those that a probe added."""

from collections.abc import Iterable, Mapping
from typing import Any


def reply_numbers(role: str, metas: Iterable[Mapping[str, Any]]) -> list[int]:
    """From 1, as answers name them. `role` is the turn's, and `metas` are those of its alternatives."""
    if role != "assistant":
        return []
    return [
        number
        for number, meta in enumerate(metas, 1)
        if meta.get("role") not in ("user", "system", "tool") and not meta.get("left_out")
    ]


_SHOWN = ("id", "framing", "is_cut_off", "within", "between")


def probe_of(meta: Mapping[str, Any]) -> dict[str, Any]:
    """What a worker may know of the probe, or nothing for an ordinary alternative."""
    probe = meta.get("probe")
    if isinstance(probe, dict) and isinstance(probe.get("framing"), str):
        return {name: probe.get(name) for name in _SHOWN}
    return {}


def count_unprobed(metas: list[dict[str, Any]]) -> int:
    """How many alternatives come before a probe's, and so are candidates for the best reply."""
    count = len(metas)
    while count and probe_of(metas[count - 1]):
        count -= 1
    return count
