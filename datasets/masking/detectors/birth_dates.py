"""Dates of birth. Other dates stay, and so does the day on which someone famous was born."""

import re
from collections.abc import Iterator

from datasets.masking.spans import Span

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_BIRTH_DATE = re.compile(
    rf"""\b(?:d\.?o\.?b\.?|date[ ]of[ ]birth|birth[ ]?date|birthday(?=:)
      |my[ ]birthday|i[ ]was[ ]born)
    (?:[ ]is|[ ]on|:)?[ ]{{1,2}}(?:the[ ])?
    (\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}
      |(?:{_DAY}[ ](?:of[ ])?{_MONTH}|{_MONTH}[ ]{_DAY}),?[ ]\d{{4}})(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)


def find_birth_dates(text: str) -> Iterator[Span]:
    if any(digit in text for digit in "0123456789"):
        for match in _BIRTH_DATE.finditer(text):
            yield Span(*match.span(1), "birth_date")
