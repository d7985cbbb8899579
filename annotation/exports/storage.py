"""Where an export's file lies, and how it goes when its row does."""

# The released first migration names this path, and is never edited.

from annotation.models.export_files import cascade_with_files  # noqa: F401
from datasets.stores.deletion import delete_now


def stored_name(job_id: int, attempt: int) -> str:
    """Each attempt has its own name, so a run that was thought dead overwrites nothing."""
    return f"exports/{job_id}-{attempt}"


def delete_attempts(job_id: int, last_attempt: int) -> None:
    for attempt in range(1, last_attempt + 1):
        delete_now(stored_name(job_id, attempt))
