"""Files that hold no chat but complete one, such as a character card or a corpus's list of speakers."""

from collections.abc import Sequence

from datasets import formats
from datasets.storage import StoredFile


def is_only_companion(file: StoredFile, together: Sequence[StoredFile]) -> bool:
    """Where none of the files holds a chat, they are left to fail and so to say why."""
    return _accompanies(file, together) and not all(_accompanies(each, together) for each in together)


def _accompanies(file: StoredFile, together: Sequence[StoredFile]) -> bool:
    others = [(other, other.name) for other in together if other != file]
    # A request should not wait while an archive is unpacked.
    if not others or file.is_packed:
        return False
    return formats.only_accompanies(file.path, name=file.name, companions=others)
