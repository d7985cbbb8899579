"""Find people's names, and places and organisations, with the model."""

from typing import Any, Literal

from datasets.masking.spans import Span

Reading = Literal["prose", "field", "answer"]


class KnownNames:
    def __init__(self, lexicon: Any) -> None:
        self._names: list[str] = []

    def __len__(self) -> int:
        return len(self._names)

    def add(self, name: str, kind: str, confidence: float) -> None:
        self._names.append(name)

    def detect(self, text: str) -> list[Span]:
        return []

    def whole_name(self, name: str) -> str:
        return name


def name_reader() -> Any:
    return None
