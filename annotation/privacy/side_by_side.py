"""An original and its masked conversation, paired part by part."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from django.utils.translation import gettext as _


@dataclass(frozen=True)
class OriginalAndMasked:
    title: str
    original: str
    masked: str

    @property
    def differs(self) -> bool:
        return self.original != self.masked


def pairs_of(original: Mapping[str, Any], masked: Mapping[str, Any]) -> Iterator[OriginalAndMasked]:
    """Every turn, and whatever else masking changed."""
    around = {
        "id": _("Id"),
        "meta": _("Metadata"),
        "personas": _("Personas"),
        "contributor": _("Contributor"),
    }
    yield from _changed(around, original, masked)
    turns = zip_longest(original.get("turns", ()), masked["turns"], fillvalue=_NOTHING)
    for number, (before, after) in enumerate(turns, 1):
        title = _("Turn %(number)d (%(role)s)") % {"number": number, "role": after.get("role", "")}
        yield OriginalAndMasked(title, before.get("text", ""), after.get("text", ""))
        beside = {"speaker": _("Speaker"), "meta": _("Metadata")}
        yield from _changed({key: f"{title}: {name}" for key, name in beside.items()}, before, after)
        others = zip_longest(
            before.get("alternatives", ()), after.get("alternatives", ()), fillvalue=_NOTHING
        )
        for index, (old, new) in enumerate(others, 1):
            name = _("%(turn)s: Alternative %(number)d") % {"turn": title, "number": index}
            yield OriginalAndMasked(name, old.get("text", ""), new.get("text", ""))


_NOTHING: dict[str, Any] = {}


def _changed(
    titles: dict[str, str], original: Mapping[str, Any], masked: Mapping[str, Any]
) -> list[OriginalAndMasked]:
    pairs = (
        OriginalAndMasked(title, _text(original.get(key)), _text(masked.get(key)))
        for key, title in titles.items()
    )
    return [pair for pair in pairs if pair.differs]


def _text(value: Any) -> str:
    if isinstance(value, str) or not value:
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
