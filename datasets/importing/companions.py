"""Files that hold no chat but complete one, such as a character card or a corpus's list of speakers."""

from collections.abc import Sequence

from datasets import formats
from datasets.storage import StoredFile


def is_only_companion(file: StoredFile, together: Sequence[StoredFile]) -> bool:
    """Where none of the files holds a chat, they are left to fail and so to say why."""
    return len(together) > 1 and _accompanies(file) and not all(map(_accompanies, together))


def _accompanies(file: StoredFile) -> bool:
    # A request should not wait while an archive is unpacked.
    return not file.is_packed and formats.only_accompanies(file.path, name=file.name)
