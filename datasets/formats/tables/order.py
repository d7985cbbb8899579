"""Puts a conversation's rows in the order of a column of numbers or times."""

import datetime as dt
import re
from collections.abc import Callable, Sequence

_NUMBER = re.compile(r"(?:turn|t|#)?[ _]?([-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)\.?", re.IGNORECASE)
_CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*+(?:([ap])\.?m\.?)?"
_TIME = re.compile(
    rf"(?:(\d{{1,4}})[./-](\d{{1,2}})[./-](\d{{1,4}}))?[,T\s]*+(?:{_CLOCK})?\s*(?:UTC|GMT)?", re.IGNORECASE
)
_HALF_A_DAY = 12 * 3600


def sort_keys(values: Sequence[str]) -> list[list[float]] | None:
    """A list of keys for each way to read the values: 01/02/2024 has two. None if there is no way."""
    if not values:
        return None
    try:
        return [list(map(float, map(int, values)))]
    except (ValueError, OverflowError):
        pass
    numbers = [_NUMBER.fullmatch(value) for value in values]
    if all(numbers):
        return [[float(match[1].replace(",", ".")) for match in numbers if match]]
    try:
        times = [dt.datetime.fromisoformat(value) for value in values]
        return [[(time if time.tzinfo else time.replace(tzinfo=dt.UTC)).timestamp() for time in times]]
    except ValueError:
        pass
    readings = []
    for day_first in (True, False):
        try:
            readings.append([_seconds(value, day_first) for value in values])
        except ValueError:
            continue
    return readings or None


def arrange(values: Sequence[str], is_reply: Callable[[int], bool]) -> list[int] | None:
    """The rows' indexes in order; None where the values do not settle it. `is_reply` breaks ties."""
    rows = list(range(len(values)))
    readings = sort_keys(values)
    if readings is None:
        return None
    if any(keys == sorted(keys) for keys in readings):
        return rows
    orders = []
    for keys in readings:
        if all(len(value) < 12 and ":" in value for value in values) and max(keys) - min(keys) > _HALF_A_DAY:
            # Times of day alone, on both sides of midnight.
            keys = [key + 2 * _HALF_A_DAY * (key < _HALF_A_DAY) for key in keys]
        pairs = list(zip(keys, map(is_reply, rows), strict=True))
        if len(set(pairs)) == len(pairs):
            orders.append(sorted(rows, key=pairs.__getitem__))
        elif keys == sorted(keys, reverse=True):
            orders.append(rows[::-1])
        elif all(map(is_count, values)):
            # The numbers start again, so sorting would shuffle two chats together.
            return None
        else:
            orders.append(sorted(rows, key=keys.__getitem__))
    return orders[0] if orders[0] == orders[-1] else None


def is_count(value: str) -> bool:
    """A turn's number, not a time."""
    return len(value) < 9 and (value.isdecimal() or bool(_NUMBER.fullmatch(value)))


def _seconds(value: str, day_first: bool) -> float:
    match = _TIME.fullmatch(value)
    if not match or not (match[1] or match[4]):
        raise ValueError
    days = 0
    if match[1]:
        first, second, third = map(int, match.group(1, 2, 3))
        day, month = (first, second) if day_first else (second, first)
        year = third + 2000 * (third < 100)
        days = (
            dt.date(first, second, third) if len(match[1]) == 4 else dt.date(year, month, day)
        ).toordinal()
    hour = int(match[4] or 0)
    if match[7]:
        hour = hour % 12 + 12 * (match[7].lower() == "p")
    return (days * 24 + hour) * 3600 + int(match[5] or 0) * 60 + float(match[6] or 0)
