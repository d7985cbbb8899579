"""Mask everywhere takes minutes, so a conversation that is handed out meanwhile is masked out of turn."""

from collections.abc import Callable

# The app above this one adds its step. It is given a conversation's pk.
BEFORE_HANDING_OUT: list[Callable[[int], None]] = []


def apply_pending_masks(conversation: int) -> None:
    """Call before reading the text for a worker or a model."""
    for step in BEFORE_HANDING_OUT:
        step(conversation)
