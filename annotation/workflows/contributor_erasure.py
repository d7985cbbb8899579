"""Erases one person's conversations in every dataset, and their unfinished ones in collections."""

from collections import defaultdict
from dataclasses import dataclass, field

import orjson
from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.checks import Message, SurveyResponse
from annotation.models.collections import Contribution, Handover
from annotation.models.pairs import Seat
from annotation.models.studies import Participation, PlatformIdentity, Step
from annotation.privacy.erasure.conversations import (
    Erasure,
    dataset_changes,
    erase_unrecorded,
    lock_project_texts,
    plan_erasure,
)
from annotation.privacy.erasure.copies import copies_of
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.privacy.erasure.workers import erase_survey_texts_and_messages
from annotation.releases.ids import contributors_behind
from annotation.studies.flow import transitions
from annotation.studies.flow.modes import work_of
from common.refusal import Refusal
from datasets.hashes import Hasher, is_address, other_cases, person_of
from datasets.importing.fingerprints import hasher_of
from datasets.importing.owners import linked
from datasets.masking.fields import is_pseudonym
from datasets.models import AccountLink, Conversation, ErasedPerson, Original, Upload
from datasets.records import json_text
from jobs.models import UNFINISHED


def _participations_of(project: Project, pseudonym: str) -> QuerySet[Participation]:
    return Participation.objects.filter(
        study__collection__isnull=False,
        enrolment__annotator__project=project,
        enrolment__annotator__pseudonym=pseudonym,
    )


def given_by(project: Project, pseudonym: str) -> set[int]:
    """A pair's conversation too, although it names no contributor."""
    given = Contribution.objects.filter(participation__in=_participations_of(project, pseudonym))
    return set(given.values_list("conversation", flat=True))


def unfinished_of(project: Project, pseudonym: str) -> QuerySet[Participation]:
    """Their participations that may hold text which is in no dataset yet."""
    waiting = Handover.objects.filter(record__isnull=False).values("participations")
    unrated = Seat.objects.filter(pair__is_closed=False).values("participation")
    holds_text = Q(step=Step.WORK) | Q(pk__in=waiting) | Q(pk__in=unrated)
    # A new consent text takes someone back a step with their work in hand.
    holds_text |= Q(step=Step.CONSENT, furthest_step=Step.WORK)
    return _participations_of(project, pseudonym).filter(holds_text)


def has_written_to_leads(project: Project, pseudonym: str) -> bool:
    """In a collection's survey or messages, which may speak of the chats that they gave."""
    own = _participations_of(project, pseudonym)
    responses = SurveyResponse.objects.filter(participation__in=own)
    return Message.objects.filter(participation__in=own).exists() or any(each.texts for each in responses)


def erase_written_to_leads(project: Project, pseudonym: str) -> bool:
    """Call in a transaction. Gives whether there was anything."""
    if has_written := has_written_to_leads(project, pseudonym):
        erase_survey_texts_and_messages(_participations_of(project, pseudonym))
        vacuum_on_commit()
    return has_written


def erase_unfinished(project: Project, pseudonym: str) -> int:
    """Call in a transaction, before looking for what is stored. Gives the number of participations."""
    unfinished = list(unfinished_of(project, pseudonym).order_by("study", "pk"))
    for participation in unfinished:
        # As in a withdrawal, so that a job finds the conversation either waiting or gone.
        lock_batch(participation.study.batch)
        transitions.lock(participation)
        work_of(participation.study.collection.way).cut_short(participation)
        # Or a page that is still open would send its text again.
        transitions.finish(participation)
        Handover.objects.filter(participations=participation).update(record=None)
        vacuum_on_commit()
    return len(unfinished)


_A_STEP = 500


@dataclass
class Contributor:
    """What a project has of one person."""

    # Each id that they go by, and the hashes of those and of ids that are no longer known.
    names: set[str]
    hashes: set[str]
    conversations: list[int]
    has_unfinished: bool
    has_written_to_leads: bool
    is_importing: bool
    # Where more of theirs may be without being found, in words for the lead.
    doubt: str
    # Others' ids that differ from theirs only in case. They may be the same person, or not.
    similar: list[str]

    @property
    def warning(self) -> str:
        """What an erasure leaves, or may leave."""
        left = _(
            "The project also has conversations of %(ids)s, which differs only in case. "
            "If that is the same person, erase that id too."
        )
        return " ".join(
            filter(None, [left % {"ids": _quoted(self.similar)} if self.similar else "", self.doubt])
        )


def _quoted(names: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)


@dataclass
class _Group:
    """A dataset's conversations that have the same contributor."""

    dataset: int
    names: set[str]
    hashes: set[str]
    # All that is left of the id is this dataset's pseudonym: it was masked and purged before it was hashed.
    is_unlinked: bool
    conversations: list[int] = field(default_factory=list)


def erase_contributor(project: Project, contributor: str, *, actor: User | None, copies: bool = False) -> int:
    """Erases their conversations in all the project's datasets, and gives the number."""
    names = sorted(_other_names(project, contributor))

    def stamp() -> tuple[int, list[set[int]]]:
        return dataset_changes(project.pk), [given_by(project, name) for name in names]

    def plan(*, is_under_lock: bool) -> tuple[Contributor, Erasure]:
        found = _find(project, contributor)
        ids = found.conversations + (copies_of(project.pk, found.conversations) if copies else [])
        return found, plan_erasure(project, ids, found.names, is_under_lock=is_under_lock)

    before, (found, erasure) = stamp(), plan(is_under_lock=False)
    with transaction.atomic():
        # First, since a collection's job locks its batch before its dataset.
        had_unfinished = sum(erase_unfinished(project, name) for name in names)
        had_written = sum(erase_written_to_leads(project, name) for name in names)
        lock_project_texts(project.pk)
        if stamp() != before:
            found, erasure = plan(is_under_lock=True)
        if not (had_unfinished or had_written):
            _refuse_if_unknown(found)
        ErasedPerson.objects.bulk_create(
            ErasedPerson(project=project, person_hash=each) for each in found.hashes
        )
        count = erase_unrecorded(erasure, actor)
        # Not the id: it may be a name or an address.
        audit.record("contributor.erased", project=project, actor=actor, target=project, conversations=count)
    return count


def find_contributor(project: Project, contributor: str) -> Contributor:
    """By the id that a file gave or a page shows. Refuses if there is nothing to erase."""
    found = _find(project, contributor)
    _refuse_if_unknown(found)
    return found


def _refuse_if_unknown(found: Contributor) -> None:
    if not (found.conversations or found.has_unfinished or found.has_written_to_leads or found.is_importing):
        unknown = _("No conversation in this project has that contributor.")
        hint = _("Did you mean %(ids)s?") % {"ids": _quoted(found.similar)} if found.similar else ""
        raise Refusal(" ".join(filter(None, [unknown, hint, found.doubt])))


def _find(project: Project, contributor: str) -> Contributor:
    hasher = hasher_of(project.pk)
    groups = _groups(project, hasher)
    unlinked = {group.dataset for group in groups if group.is_unlinked}
    salts = list(project.datasets.filter(pk__in=unlinked).values_list("salt", flat=True))
    if unlinked:
        _add_given_names(groups)
        for group in groups:
            group.hashes.update(*(hasher.aliases(name, salts) for name in group.names))

    names = _other_names(project, contributor)
    hashes = set().union(*(hasher.aliases(name, salts) for name in names))
    links = AccountLink.objects.filter(upload__dataset__project=project)
    hashes = linked(links, hashes)
    theirs: list[_Group] = []
    # One dataset's pseudonym leads to the id's hash, and that to the other datasets.
    while found := [group for group in groups if group.hashes & hashes]:
        groups = [group for group in groups if not group.hashes & hashes]
        theirs += found
        hashes = linked(links, hashes.union(*(group.hashes for group in found)))
        names.update(*(group.names for group in found))

    conversations = {pk for group in theirs for pk in group.conversations}
    waiting = Upload.objects.filter(Q(job__state__in=UNFINISHED) | ~Q(file=""), dataset__project=project)
    return Contributor(
        names,
        hashes,
        sorted(conversations.union(*(given_by(project, name) for name in names))),
        has_unfinished=any(unfinished_of(project, name).exists() for name in names),
        has_written_to_leads=any(has_written_to_leads(project, name) for name in names),
        is_importing=waiting.exists(),
        doubt=_doubt(project, names, theirs, groups),
        similar=_similar(hasher, salts, names, groups),
    )


def _similar(hasher: Hasher, salts: list[str], names: set[str], others: list[_Group]) -> list[str]:
    """Where only an id's hash is left, the usual ways of writing it are tried."""
    folded = {name.casefold() for name in names}
    shown = {name for group in others for name in group.names if name.casefold() in folded}
    hashes = set().union(*(group.hashes for group in others))
    tried = {each for name in names for each in other_cases(name) if hasher.aliases(each, salts) & hashes}
    return sorted(shown | tried)


def _other_names(project: Project, name: str) -> set[str]:
    """A participant has a platform's id on a study's pages, and a pseudonym in the chats they gave."""
    names = {name} | contributors_behind(project, name)
    identities = PlatformIdentity.objects.filter(project=project)
    own = identities.filter(Q(participant_id__iexact=name) | Q(annotator__pseudonym__in=names))
    return names.union(*own.values_list("participant_id", "annotator__pseudonym"))


def _groups(project: Project, hasher: Hasher) -> list[_Group]:
    ready = Conversation.objects.ready().filter(dataset__project=project)
    rows = ready.filter(Q(contributor__isnull=False) | ~Q(person_hash=""))
    by_id: defaultdict[tuple[int, str, str], list[int]] = defaultdict(list)
    columns = rows.values_list("pk", "dataset", "person_hash", json_text("contributor"))
    for pk, dataset, given, text in columns.iterator():
        by_id[dataset, person_of({"contributor": orjson.loads(text or "null")}), given].append(pk)
    return [
        _Group(
            dataset,
            {shown} - {""},
            {given, hasher.name(shown)} - {""},
            is_pseudonym(shown) and given in ("", hasher.name(shown)),
            pks,
        )
        for (dataset, shown, given), pks in by_id.items()
    ]


def _add_given_names(groups: list[_Group]) -> None:
    """While an original is kept, it leads to the pseudonyms that other datasets gave the same id."""
    owners = {
        pk: group
        for group in groups
        if any(map(is_pseudonym, group.names))
        for pk in group.conversations[-5:]
    }
    pks = list(owners)
    for start in range(0, len(pks), _A_STEP):
        originals = Original.objects.filter(pk__in=pks[start : start + _A_STEP])
        for pk, name in originals.values_list("pk", Cast(KT("record__contributor__id"), TextField())):
            owners[pk].names.update(filter(None, [name]))


def _doubt(project: Project, names: set[str], theirs: list[_Group], others: list[_Group]) -> str:
    given = {name for name in names if not is_pseudonym(name)}
    if given and not any(map(is_address, given)):
        return ""
    # An address may have been written there in a case that was not tried.
    is_adrift = bool(theirs) and not given and all(group.is_unlinked for group in theirs)
    unsure = {group.dataset for group in others if group.is_unlinked or is_adrift}
    datasets = project.datasets.filter(pk__in=unsure - {group.dataset for group in theirs}).order_by("pk")
    if not datasets:
        return ""
    doubt = _(
        "More of their conversations may be in %(datasets)s. Some ids are known only by one dataset's "
        "pseudonym, so look for the person again by their id exactly as the first file gave it."
    )
    return doubt % {"datasets": ", ".join(f"“{dataset.name}”" for dataset in datasets)}
