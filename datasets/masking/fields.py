"""Masking for what surrounds the turns: metadata, personas, answers, speakers and ids."""

import hmac
from collections.abc import Iterable, Sequence
from typing import Any

from datasets.masking.detectors import Detector
from datasets.masking.detectors.identifiers import has_cue
from datasets.masking.scan import scan
from datasets.masking.spans import Rewrite


class FieldMasker:
    def __init__(self, detectors: Sequence[Detector], secret: str) -> None:
        self._detectors = detectors
        self._secret = secret
        self._masked: dict[tuple[str, str], str] = {}

    def text(self, text: str, label: str = "") -> str:
        # Keys and label values recur on every turn.
        if (text, label) not in self._masked:
            spans = scan(text, self._detectors, lead_in=label.replace("_", " "))
            self._masked[text, label] = Rewrite(text, spans).text
        return self._masked[text, label]

    def value(self, value: Any, label: str = "") -> Any:
        """A masked copy of any JSON value. A key such as "passport" is a cue for what it holds."""
        if isinstance(value, str):
            return self.text(value, label)
        if isinstance(value, list | tuple):
            return [self.value(item, label) for item in value]
        if isinstance(value, dict):
            keys = self.distinct(key for key in value if isinstance(key, str))
            return {keys.get(key, key): self.value(item, keys.get(key, "")) for key, item in value.items()}
        if isinstance(value, int | float) and abs(value) >= 10_000 and has_cue(label.replace("_", " ")):
            # Spreadsheets turn phone and account numbers into numbers.
            digits = str(value).removesuffix(".0")
            masked = self.text(digits, label)
            return value if masked == digits else masked
        return value

    def distinct(self, names: Iterable[str]) -> dict[str, str]:
        """Each name's masked form, numbered where two would otherwise become one."""
        masked = {name: self.text(name) for name in names}
        taken = {name for name in masked if masked[name] == name}
        repeats: dict[str, int] = {}
        for name, plain in masked.items():
            if plain != name:
                while masked[name] in taken:
                    repeats[plain] = repeats.get(plain, 1) + 1
                    masked[name] = f"{plain} #{repeats[plain]}"
                taken.add(masked[name])
        return masked

    def identifier(self, name: str) -> str:
        """The id itself or, if it holds personal data, a pseudonym that is the same in every conversation."""
        for span in scan(name, self._detectors):
            found = name[span.start : span.end]
            # Serial numbers pass checksums by chance, and a bare domain names a source or a model.
            harmless = found.isdigit() or (span.kind == "url" and "/" not in found)
            if span.origin != "imported" and not harmless:
                digest = hmac.digest(self._secret.encode(), name.encode(errors="surrogatepass"), "sha256")
                # Letters only, so that no detector takes the pseudonym for a number.
                return "masked-" + "".join(chr(ord("a") + byte % 26) for byte in digest[:16])
        return name
