"""Keeps conversations that were erased from a project from being imported into it again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from datasets.formats import Found, Note
from datasets.importing.fingerprints import Fingerprinter
from datasets.models import ErasedFingerprint


class ErasedFilter:
    """One for each file. `count` is the number that it has held back so far."""

    def __init__(self, project_id: int, format: str) -> None:
        by_salt: defaultdict[str, set[str]] = defaultdict(set)
        erased = ErasedFingerprint.objects.filter(project=project_id)
        for salt, fingerprint in erased.values_list("salt", "fingerprint"):
            by_salt[salt].add(fingerprint)
        self._known = [(Fingerprinter(salt, format), known) for salt, known in by_salt.items()]
        self.count = 0

    def apply(self, items: Iterable[Found | Note]) -> Iterator[Found | Note]:
        for item in items:
            # Each is asked, with no short cut, since each counts the file's repeats.
            if isinstance(item, Found) and sum(by.conversation(item) in known for by, known in self._known):
                self.count += 1
                message = _("The conversation was erased from this project, so it was not imported again.")
                yield Note(line=item.line, kind="skipped", message=message)
            else:
                yield item
