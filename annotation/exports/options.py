"""What an export or a release is asked to hold."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from annotation.models.counted import FOR_QUALITY
from datasets.formats.writer import Labels

# The kinds of rating that no figure counts. Each has a column `is_KIND`, an option `include_KIND`, and
# a mark in an exported annotation's `meta`.
UNCOUNTED = ("surplus", "excluded", "gold")


@dataclass(frozen=True)
class Options:
    labels: Labels = "both"
    # Percentages for train, validation and test. With them, each record has a `split`.
    splits: tuple[int, ...] | None = None
    seed: int = 0
    include_surplus: bool = False
    include_excluded: bool = False
    include_gold: bool = False
    # Whether a batch's labels name it, as a dataset's always do. Tables get stacked, so they need it.
    names_batch: bool = False

    @classmethod
    def of(cls, given: "Options | Mapping[str, Any] | None") -> "Options":
        if isinstance(given, Options):
            return given
        known = {name: value for name, value in (given or {}).items() if name in asdict(cls())}
        known["splits"] = tuple(known.get("splits") or ()) or None
        return cls(**known)

    @property
    def has_raw(self) -> bool:
        return self.labels != "resolved"

    @property
    def has_resolved(self) -> bool:
        return self.labels != "raw"

    @property
    def overlooked(self) -> list[str]:
        """The reasons for not counting that keep no rating out of this file."""
        kinds = [kind for kind in UNCOUNTED if getattr(self, f"include_{kind}")]
        return [*kinds, *(FOR_QUALITY if self.include_excluded else ())]
