"""The fresh ids of a release, and the key to them.

None is stored. Each is a hash keyed by the dataset's salt, so it is the same in every version and after a
restore, and the key is worked out from the rows that are left, so it never holds what was erased.
"""

import hmac
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Annotator, Project, User
from annotation.models.answers import Annotation, AnnotationSource
from annotation.models.releases import Release
from common.bulk import among
from common.refusal import Refusal
from datasets.chunks import CHUNK_CONVERSATIONS
from datasets.formats.files.csv_writer import csv_bytes
from datasets.formats.storable_text import storable
from datasets.hashes import person_of
from datasets.masking.fields import is_pseudonym, pseudonym
from datasets.models import Conversation, Dataset

KEY_COLUMNS = ("kind", "release_id", "source_id", "conversation")
# With no digit and no vowel, the last scan takes an id for neither a number nor a name.
_LETTERS = "bcdfghjkmnpqrstvwxz"


class FreshIds:
    def __init__(self, dataset: Dataset) -> None:
        self._salt = dataset.salt
        annotators = Annotator.objects.filter(project=dataset.project_id)
        self.pseudonyms = set(annotators.values_list("pseudonym", flat=True))

    def conversation(self, pk: int) -> str:
        """From its row, since a new mask can change its name."""
        return _hashed(self._salt, "c", str(pk))

    def contributor(self, name: object) -> str:
        return _of_person(self._salt, "d", str(name))

    def annotator(self, name: str, source: str) -> str:
        """Someone who reports on their own chat is a contributor. A worker's pseudonym is fresh already."""
        if source == AnnotationSource.SELF_REPORT:
            return self.contributor(name)
        if source == AnnotationSource.MODEL or name in self.pseudonyms:
            return name
        return _of_person(self._salt, "a", name)


@lru_cache(maxsize=4096)
def _of_person(salt: str, prefix: str, name: str) -> str:
    """The same whether or not masking has replaced the name, which it may do later or in some chats only."""
    return _hashed(salt, prefix, name if is_pseudonym(name) else pseudonym(name, salt))


def _hashed(salt: str, prefix: str, name: str) -> str:
    digest = hmac.digest(f"release ids {salt}".encode(), f"{prefix} {name}".encode(), "sha256")
    return f"{prefix}-" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:16])


def pks_in(runs: Sequence[Sequence[int]]) -> list[int]:
    return [pk for first, last in runs for pk in range(first, last + 1)]


def chunks_of(pks: Sequence[int]) -> Iterator[Sequence[int]]:
    return (pks[start : start + CHUNK_CONVERSATIONS] for start in range(0, len(pks), CHUNK_CONVERSATIONS))


def released_name(release: Release, name: str) -> str:
    """The id in the release of the conversation that has this one on Turnmark's pages, or else `name`."""
    if "id" in (release.manifest or {}).get("fields", ["id"]):
        return name
    found = Conversation.objects.filter(dataset=release.dataset_id or 0, name=storable(name, "")).first()
    return FreshIds(found.dataset).conversation(found.pk) if found else name


def contributors_behind(project: Project, fresh: str) -> set[str]:
    """The ids on Turnmark's pages of the contributor whom a release calls this, for an erasure."""
    if not re.fullmatch(f"d-[{_LETTERS}]{{16}}", fresh):
        return set()
    ready = Conversation.objects.ready().filter(dataset__project=project)
    rows = ready.filter(contributor__isnull=False).values_list("dataset__salt", "contributor")
    people = {(salt, person_of({"contributor": each})) for salt, each in rows.iterator()}
    # The second of a pair is named only by their self-report.
    reports = Annotation.objects.filter(conversation__in=ready, source=AnnotationSource.SELF_REPORT)
    people.update(reports.values_list("conversation__dataset__salt", "annotator").distinct())
    return {name for salt, name in people if name and _of_person(salt, "d", name) == fresh}


def key_as_csv(release: Release, *, actor: User | None) -> bytes:
    if "fields" not in (release.manifest or {}):
        raise Refusal(
            _("This release was built before there were fresh ids, so it has no key.")
            if release.manifest
            else _("This release has not been built, so it has no key.")
        )
    if release.dataset is None:
        raise Refusal(_("This release's data has been deleted, and its key with it."))
    content = csv_bytes([KEY_COLUMNS, *_key_rows(release, FreshIds(release.dataset))], bom=True)
    audit.record(
        "release.key_downloaded", project=release.project, actor=actor, target=release, release=release.pk
    )
    return content


def _key_rows(release: Release, ids: FreshIds) -> Iterator[tuple[str, str, str, int | None]]:
    people: set[tuple[str, str, str]] = set()
    for chunk in chunks_of(pks_in(release.held or [])):
        rows = Conversation.objects.ready().filter(among("pk", chunk)).order_by("pk")
        for pk, name, contributor in rows.values_list("pk", "name", "contributor"):
            yield "conversation", ids.conversation(pk), name, pk
            if person := person_of({"contributor": contributor}):
                people.add(("contributor", ids.contributor(person), person))
        annotations = Annotation.objects.current().filter(among("conversation", chunk))
        if release.batch_id:
            annotations = annotations.filter(batch=release.batch_id)
        for name, source in annotations.values_list("annotator", "source").distinct():
            if (fresh := ids.annotator(name, source)) != name:
                people.add(
                    ("contributor" if source == AnnotationSource.SELF_REPORT else "annotator", fresh, name)
                )
    yield from ((*person, None) for person in sorted(people))
