"""The released first migration names this path, and is never edited."""

from annotation.models.feed import new_message_id

__all__ = ["new_message_id"]
