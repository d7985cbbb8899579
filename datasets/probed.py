"""Alternatives that a probe added. They come after the others, and are told by their metadata."""

from collections.abc import Mapping
from typing import Any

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
