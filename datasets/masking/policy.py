"""What a lead has chosen for a dataset, beyond the mode."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Policy:
    # Words or phrases, matched whole and in any case. One that is in both lists is masked.
    always: Sequence[str] = ()
    never: Sequence[str] = ()
    # Whether the model's places and organisations are masked as well as its people.
    places: bool = False


DEFAULT_POLICY = Policy()
