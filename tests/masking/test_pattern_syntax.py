"""Python 3.11.2, which Debian 12 ships, mismatches a possessive group: masks would be missed."""

import re
from pathlib import Path

import datasets

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")


def test_no_pattern_has_a_possessive_group():
    assert POSSESSIVE_GROUP.search("(?:ab)*+")
    root = Path(datasets.__file__).parents[1]
    sources = [path for app in ("datasets", "annotation") for path in (root / app).rglob("*.py")]
    assert [path.name for path in sources if POSSESSIVE_GROUP.search(path.read_text(encoding="utf-8"))] == []
