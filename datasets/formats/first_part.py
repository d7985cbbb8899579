"""For a preview: the first rows of a file whose reader needs every row before it gives a conversation."""

from collections.abc import Iterable, Iterator

from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note

# No form, command or REST call takes this option.
OPTION = "is_preview"
MOST_CHARACTERS = 2 << 20
_MESSAGE = "Only the first rows were read for this preview. Later ones may add replies and votes to these."


class CutShort(Note):
    """Stands where the rest of the file would."""


def first_part(items: Iterable[Candidate | Note], source: Source) -> Iterator[Candidate | Note]:
    if not source.options.get(OPTION):
        yield from items
        return
    length = 0
    for item in items:
        if length > MOST_CHARACTERS:
            yield CutShort(item.line, "kept", _MESSAGE)
            return
        length += len(str(item))
        yield item
