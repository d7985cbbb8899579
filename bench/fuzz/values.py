"""What mutations put into files."""

import json
import re
from typing import Any

# A quadratic pass over this many characters takes far longer than a case may.
LONG = 60_000

PIECES = [
    *"\0\t\n\r \"'`,;|:.-_*#<>[]{}()\\/@+=%&!?~^$0a",
    *("\r\n", "\n\n", "\ufeff", "\u2028", "\x85", "\xa0", "\u200d", "\u202e", "\u0301", "\x1a", "\x1c"),
    *(
        "😀",
        "²",
        "٣",
        "①",
        "ß",
        "İ",
        "ﬃ",
        "好",
        "-1",
        "1e999",
        "1e308",
        "1e-320",
        "nan",
        "9" * 20,
        "9" * 5000,
        "0.",
        "1 ",
        "A ",
    ),
    *("```", "> ", "- ", "1. ", "](", "![", "**", "|-", "&a ", "*a", "<<: ", "!!binary ", "? ", "---\n"),
    *("User: ", "[MASKED: LINK]", "{{char}}", "a@", "a.", "www.", "http://", "::", "@a", "password ", "+1 "),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2024-02-30", "25:61"),
]
# Written as they stand, since Python's own encoder refuses them or would recurse too deeply.
_RAW = {
    "raw-digits": "9" * 5000,
    "raw-exponent": "1e999",
    **{f"raw-lists-{depth}": "[" * depth + "]" * depth for depth in (100, 245, 252, 600, 940, 5000)},
    **{f"raw-objects-{depth}": '{"a":' * depth + "1" + "}" * depth for depth in (100, 245, 252, 600, 940)},
}
VALUES: list[Any] = [
    *(None, True, False, 0, -1, 1.5, 2**31, 2**63, 2**64, 10**400, 1e308, float("nan"), float("-inf")),
    *("", " ", "x", "\0", "\ud800", "²", "-1", "9" * 5000, "x" * 300, "user", "../x", "[", "{}"),
    *([], [None], [[]], [{}], ["x"], [1, "x"], [[1, 2]], {}, {"": None}, {"x": []}, {"text": {}}),
    *([], {}, None, "x", 7, ["x"], {"x": "y"}, [{"start": -1, "end": 10**12}], {"\0": 1, "\ud800": 2}),
    *_RAW,
]


def as_json(value: Any, indent: int | None = None) -> str:
    return re.sub(r'"(raw-[\w-]+)"', lambda raw: _RAW.get(raw[1], raw[0]), json.dumps(value, indent=indent))
