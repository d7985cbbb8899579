"""Personal numbers of every kind, sought once dates, prices and sums are out of the way."""

import re
from collections.abc import Iterator

from datasets.masking.detectors.checksums import find_cards, find_ibans, find_national_ids
from datasets.masking.detectors.identifiers import find_cued_identifiers
from datasets.masking.detectors.phones import find_phones
from datasets.masking.spans import Span

_FIVE_DIGITS = re.compile(r"[0-9](?:[^0-9\n]{0,4}+[0-9]){4}")
_START = r"(?<![A-Za-z0-9+])(?<![0-9][-./])"
_END = r"(?![0-9]|[-./][0-9])"
_YEAR, _MONTH, _DAY = r"(?:1[5-9]|20)\d\d", r"(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_AMOUNT = r"(?:\d{1,3}(?:[ ,.]\d{3}){1,5}|\d{1,20})(?:[.,]\d\d?)?"
_ORDINARY = re.compile(
    rf"""
      (?:[$€£¥₹₩]|\b(?:USD|EUR|GBP|JPY|INR|CHF))[ ]?{_AMOUNT}(?!\d)
    | (?=\d){_START}(?:
        (?: {_YEAR}([-./]){_MONTH}\1{_DAY} | {_DAY}([-./]){_DAY}\2{_YEAR} | {_DAY}/{_DAY}(?:/\d\d)?
          | {_YEAR}[ ]?-[ ]?{_YEAR} | \d{{1,3}}(?:,\d{{3}}){{1,8}}(?:\.\d{{1,30}})? ){_END}
      | [0-2]?\d:[0-5]\d(?::[0-5]\d)?(?!\d)
      | (?<!\d[ ])(?<!\)[ ])(?!0\d)\d{{1,20}}\.\d++{_END}
      | (?<!\d[ ])(?!0){_AMOUNT}[ ]?
        (?:[€£%円元]|(?i:dollars|euros?|pounds|yen|usd|eur|gbp|km|kg|miles|bytes|ms|seconds|people)\b)
    )""",
    re.ASCII | re.VERBOSE,
)
# A plus with a space on one side only starts a phone number.
_EXPRESSION = re.compile(
    r"(?<![A-Za-z0-9+])\d++(?>(?:(?: ?[-*/×÷^=%] ?| ?\*\* ?| [+x] |\+| ?= ?-)\d++)+)", re.ASCII
)
_FILLER = "\0"


def find_numbers(text: str) -> Iterator[Span]:
    if not _FIVE_DIGITS.search(text):
        return
    yield from find_ibans(text)
    yield from find_national_ids(text)
    text = _ORDINARY.sub(lambda match: _FILLER * len(match[0]), text)
    text = _EXPRESSION.sub(lambda match: _FILLER * len(match[0]) if _is_sum(match[0]) else match[0], text)
    yield from find_cards(text)
    yield from find_cued_identifiers(text)
    yield from find_phones(text)


def _is_sum(expression: str) -> bool:
    left, equals, _ = expression.rpartition("=")
    if equals:
        return not left.strip().isdigit()
    # "415-555-0134 + 415-555-0135" is a list, and "555-0134 x 12" has an extension.
    return not re.search(r"\d-\d", expression) and any(sign in expression for sign in "*×÷^%+x")
