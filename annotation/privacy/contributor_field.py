"""Saying who had the conversations that are stored with no contributor."""

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from annotation.labelling.feed.events import announce_conversations
from annotation.models.reports import StoredReport
from common.refusal import Refusal
from datasets.formats.people import person_id
from datasets.hashes import is_address, person_of
from datasets.importing.fingerprints import hasher_of
from datasets.importing.owners import rename_owner
from datasets.lifecycle import conversation_chunks, lock_texts_of
from datasets.masking.fields import pseudonym
from datasets.masking.participants import masked_person_id
from datasets.masking.tokens import ANY_TOKEN
from datasets.models import Conversation, Dataset, MaskingMode, Original, Upload


class Naming(NamedTuple):
    conversations: int
    # Where the field is masked, and no original says what it held.
    unknown: int


def without_person(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """A collection knows who gave its conversations, even where they name nobody."""
    unnamed = conversations.alias(shown=Cast(KT("contributor__id"), TextField())).filter(shown=None)
    return unnamed.filter(person_hash="", contributions=None)


def nameless_counts(project: Project) -> list[tuple[Dataset, int]]:
    nameless = without_person(Conversation.objects.ready().filter(dataset__project=project))
    counts = dict(nameless.values_list("dataset").annotate(Count("pk")))
    return [(each, counts[each.pk]) for each in project.datasets.filter(pk__in=counts).order_by("pk")]


def name_people(
    dataset: Dataset,
    *,
    actor: User | None,
    field: str = "",
    upload: Upload | None = None,
    person: str = "",
    replace: bool = False,
) -> Naming:
    """By a metadata `field`, or else as the one `person` of an `upload`."""
    chosen = Conversation.objects.ready().filter(dataset=dataset, contributions=None)
    named = unknown = 0
    for chunk in conversation_chunks(chosen.filter(upload=upload) if upload else chosen):
        # A step at a time, since a long write on SQLite would block every autosave.
        with transaction.atomic():
            lock_texts_of([dataset.pk])
            step = _name(dataset, chunk, field, person, replace)
            if step.conversations and not named:
                if upload:
                    rename_owner(upload, hasher_of(dataset.project_id).name(person))
                # Not the field: a key can be a name too.
                audit.record("dataset.people_named", project=dataset.project, actor=actor, target=dataset)
            StoredReport.objects.filter(dataset__project=dataset.project_id).delete()
        named, unknown = named + step.conversations, unknown + step.unknown
    if unknown and not named:
        raise Refusal(
            _(
                "That field is masked and the originals are gone. Add the file again and choose its person "
                "column: the conversations that are stored then take their people from it."
            )
        )
    if not named:
        raise Refusal(
            _("Nothing was changed: each conversation either lacks that id or names a person already.")
        )
    return Naming(named, unknown)


def _name(dataset: Dataset, pks: list[int], field: str, person: str, replace: bool) -> Naming:
    hasher = hasher_of(dataset.project_id)
    rows = Conversation.objects.ready().filter(pk__in=pks).values("pk", "meta", "contributor")
    originals = dict(Original.objects.filter(pk__in=pks if field else []).values_list("pk", "record__meta"))
    conversations, unknown = [], 0
    for row in rows:
        if person_of(row) and not replace:
            continue
        shown = _id_at(row["meta"], field) if field else ""
        given = _id_at(originals.get(row["pk"]), field) or shown or person
        if ANY_TOKEN.search(given):
            unknown += 1
        elif given:
            # Masking has not passed an id that the lead typed, and it hid one that the page does not show.
            if dataset.masking == MaskingMode.OFF:
                shown = given
            elif not shown or ANY_TOKEN.search(shown):
                shown = pseudonym(given.lower() if is_address(given) else given, dataset.salt)
            else:
                shown = masked_person_id(shown, dataset.salt)
            contributor = {"answers": [], **(row["contributor"] or {}), "id": shown}
            conversations.append(
                Conversation(pk=row["pk"], contributor=contributor, person_hash=hasher.name(given))
            )
    Conversation.objects.bulk_update(conversations, ["contributor", "person_hash"], batch_size=100)
    announce_conversations("conversation.changed", [each.pk for each in conversations])
    return Naming(len(conversations), unknown)


def _id_at(value: Any, path: str) -> str:
    """A key that has dots in it comes before a path."""
    if not isinstance(value, dict):
        return ""
    if path not in value:
        head, dot, rest = path.partition(".")
        return _id_at(value.get(head), rest) if dot else ""
    found = value[path]
    if isinstance(found, dict):
        return _id_at(found, "id")
    return found if isinstance(found, str) and ANY_TOKEN.search(found) else person_id(found) or ""
