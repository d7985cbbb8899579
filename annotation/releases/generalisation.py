"""Making chosen fields coarser, and counting the people whom they still tell apart."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from annotation.releases.details import RARE_BELOW
from annotation.releases.fields import (
    IDS,
    LEFT_OUT,
    TEXTS,
    AllowList,
    is_detail_of_people,
    tells_people_apart,
)

OTHER = "other"
_BANDS = ((18, "under 18"), (25, "18-24"), (35, "25-34"), (45, "35-44"), (55, "45-54"), (65, "55-64"))
_ISO_DATE = re.compile(r"\s*([0-9]{4})[-/]([01][0-9])(?:[-/][0-3][0-9](?:[T ][0-9:.,+\-Z UTC]*)?)?\s*")
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "created", "updated", "at", "dob", "birthday"}


@dataclass(frozen=True)
class Uniqueness:
    """A conversation with no contributor counts as one person."""

    people: int
    unique: int


class Selection:
    """A lead's choice of fields and of how to coarsen them. Call `count_people` before `choose`."""

    def __init__(self, fields: Iterable[str], coarsen: Collection[str] = ()) -> None:
        self._fields, self._coarsen = frozenset(fields), coarsen
        self._holders: Counter[tuple[str, str]] = Counter()
        # Those of the chosen fields that the records had.
        self.included: set[str] = set()

    def count_people(self, allowed: AllowList, records: Iterable[tuple[int, Any]]) -> Uniqueness | None:
        """None, and nothing is read, where no chosen field tells about people."""
        counted = set(filter(tells_people_apart, self._fields))
        if not counted:
            return None
        held: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)

        def note(name: str, value: Any, person: str) -> Any:
            if name in counted:
                held[person].update((name, _key(part)) for part in _parts(self._rounded(name, value)))
            elif name == "id":
                held.setdefault(person, set())
            return value if name in self._fields else LEFT_OUT

        for pk, record in records:
            allowed.apply(pk, record, note)
        self._holders = Counter(pair for pairs in held.values() for pair in pairs)
        alike = Counter(
            frozenset((name, _key(OTHER) if self._is_rare(name, key) else key) for name, key in pairs)
            for pairs in held.values()
        )
        return Uniqueness(len(held), sum(count == 1 for pairs, count in alike.items() if pairs))

    def choose(self, name: str, value: Any, person: str) -> Any:
        if name not in self._fields:
            return LEFT_OUT
        self.included.add(name)
        value = self._rounded(name, value)
        if "rare" not in self._coarsen or not is_detail_of_people(name):
            return value
        parts = [OTHER if self._is_rare(name, _key(part)) else part for part in _parts(value)]
        return list({_key(part): part for part in parts}.values()) if isinstance(value, list) else parts[0]

    def _is_rare(self, name: str, key: str) -> bool:
        return "rare" in self._coarsen and is_detail_of_people(name) and self._holders[name, key] < RARE_BELOW

    def _rounded(self, name: str, value: Any) -> Any:
        if not self._coarsen or name in IDS or name in TEXTS or value is None or isinstance(value, bool):
            return value
        if isinstance(value, list):
            return [self._rounded(name, item) for item in value]
        if isinstance(value, dict):
            return {key: self._rounded(f"{name}.{key}", item) for key, item in value.items()}
        if "ages" in self._coarsen and "age" in _words(name):
            return age_band(value)
        if "times" in self._coarsen:
            return month_of(value, is_a_time=not _TIME_WORDS.isdisjoint(_words(name)))
        return value


def age_band(value: Any) -> str:
    """Words with no single number in them may be as exact as one, and so become "other"."""
    text = str(value).strip()
    band = re.fullmatch(r"([0-9]{1,3}) ?[-–] ?([0-9]{1,3})", text)
    if (band and int(band[2]) - int(band[1]) >= 4) or re.fullmatch(r"[0-9]{2}\+|under [0-9]{2}", text):
        return text
    numbers = re.findall(r"[0-9]+(?:\.[0-9]+)?", text)
    if len(numbers) != 1 or float(numbers[0]) > 130:
        return OTHER
    return next((name for below, name in _BANDS if float(numbers[0]) < below), "65+")


def month_of(value: Any, *, is_a_time: bool) -> Any:
    """An ISO or Unix time in any field. In a field named for a time, text in another form becomes "other"."""
    if isinstance(value, str):
        if found := _ISO_DATE.fullmatch(value):
            return f"{found[1]}-{found[2]}"
        if not re.fullmatch(r"[0-9]{10}(?:[0-9]{3})?(?:\.[0-9]+)?", value):
            return OTHER if is_a_time and re.search("[0-9]", value) else value
    number = float(value) if isinstance(value, str) else value
    for a_second in (1, 10**3, 10**6, 10**9):
        if 10**9 * a_second <= number < 4 * 10**9 * a_second:
            return f"{datetime.fromtimestamp(number / a_second, UTC):%Y-%m}"
    # Smaller numbers are durations, and larger ones dates such as 20240131.
    return OTHER if is_a_time and number >= 10**7 else value


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
