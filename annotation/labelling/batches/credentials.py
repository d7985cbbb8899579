"""Join links, workers' keys and scripts' tokens, and what each opens.

A participant id is no secret, so a participation begun with one alone is "unproven". Its key opens none of
the worker's other work, and their other keys do not open it.
"""

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.annotators import create_annotator, issue_key
from accounts.models import Annotator, User
from accounts.secrets import hash_secret, new_secret
from accounts.tokens import issue_token, revoke_token
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.batches.limits import MAX_LINKS_AT_ONCE
from annotation.models.batches import Batch, Enrolment, JoinLink
from annotation.models.collections import is_collection
from annotation.models.studies import ExtraKey, Participation
from common.refusal import Refusal


def whole_annotator(hashes: list[str], prefix: str = "") -> Q:
    """`prefix` is the lookup that reaches an annotator, such as "enrolment__annotator__"."""
    extra = ExtraKey.objects.filter(key_hash__in=hashes, participation=None).values("annotator")
    return Q(**{f"{prefix}key_hash__in": hashes}) | Q(**{f"{prefix}pk__in": extra})


def one_participation(hashes: list[str], prefix: str = "") -> Q:
    granted = ExtraKey.objects.filter(key_hash__in=hashes).exclude(participation=None)
    return Q(**{f"{prefix}pk__in": granted.values("participation")})


def participations_opened_by(hashes: list[str]) -> Q:
    return (whole_annotator(hashes, "enrolment__annotator__") & Q(is_proven=True)) | one_participation(hashes)


def owner_of(hashes: list[str]) -> Q:
    """Annotators for whom one of the keys opens anything."""
    extra = ExtraKey.objects.filter(key_hash__in=hashes).values("annotator")
    return Q(key_hash__in=hashes) | Q(pk__in=extra)


def key_for(participation: Participation, held: str | None) -> str:
    """A key that opens the participation: the browser's own if it can be. No other key stops working."""
    annotator = participation.enrolment.annotator
    is_theirs = held and Annotator.objects.filter(owner_of([hash_secret(held)]), pk=annotator.pk).exists()
    key = held if held and is_theirs else new_secret()
    hashed = hash_secret(key)
    if not Participation.objects.filter(participations_opened_by([hashed]), pk=participation.pk).exists():
        only = None if participation.is_proven else participation
        ExtraKey.objects.create(key_hash=hashed, annotator=annotator, participation=only)
    return key


def forget_extra_keys(annotator: Annotator) -> None:
    """For when the lead vouches for a worker with a new private link, which then opens all that is theirs."""
    ExtraKey.objects.filter(annotator=annotator).delete()
    Participation.objects.filter(enrolment__annotator=annotator).update(is_proven=True)


@transaction.atomic
def add_script(
    batch: Batch, *, name: str, relays_people: bool = False, actor: User | None
) -> tuple[Enrolment, str]:
    """Enrols a new annotator and gives its token, which is not stored and cannot be shown again."""
    if is_collection(batch):
        raise Refusal(_("A collection has nothing to label. Make a batch from its dataset."))
    annotator = create_annotator(batch.project_id, name=name)
    enrolment = Enrolment.objects.create(batch=batch, annotator=annotator)
    audit.record("script.added", project=batch.project, actor=actor, target=annotator, batch=batch.pk)
    token = issue_token(annotator, name=name)
    if relays_people:
        declare_script(enrolment, relays_people=True, actor=actor)
    return enrolment, token


@transaction.atomic
def declare_script(enrolment: Enrolment, *, relays_people: bool, actor: User | None) -> None:
    """Says whether people give its answers, also those that it has sent already."""
    annotator = enrolment.annotator
    if annotator.user_id is None and not annotator.tokens.exists():
        raise Refusal(_("%(who)s is not a script.") % {"who": annotator})
    annotator.relays_people = relays_people
    annotator.save(update_fields=["relays_people"])
    details = {"batch": enrolment.batch_id, "relays_people": relays_people}
    audit.record("script.declared", project=annotator.project, actor=actor, target=annotator, **details)


@transaction.atomic
def revoke_script(enrolment: Enrolment, *, actor: User) -> None:
    """Its answers stay, and a conversation that it holds is freed when the lease ends."""
    tokens = list(enrolment.annotator.tokens.all())
    if not tokens:
        raise Refusal(_("%(who)s is not a script, so it has no token.") % {"who": enrolment.annotator})
    for token in tokens:
        revoke_token(token, actor=actor)


@transaction.atomic
def reissue_private_key(enrolment: Enrolment, *, actor: User | None) -> str:
    annotator = enrolment.annotator
    # A key for a member would let the lead label under that member's pseudonym.
    if annotator.key_hash is None or annotator.user_id is not None:
        raise Refusal(_("%(who)s is not a crowdworker, and so has no private link.") % {"who": annotator})
    audit.record(
        "worker.link_reissued",
        project=annotator.project,
        actor=actor,
        target=annotator,
        batch=enrolment.batch_id,
    )
    forget_extra_keys(annotator)
    return issue_key(annotator)


def shared_link(batch: Batch) -> JoinLink | None:
    """The link that admits any number of workers. A batch has at most one."""
    return batch.join_links.filter(is_single_use=False, revoked_at=None).order_by("pk").last()


def unused_links(batch: Batch) -> QuerySet[JoinLink]:
    return batch.join_links.filter(is_single_use=True, revoked_at=None, uses=0).order_by("pk")


def single_use_tally(batch: Batch) -> dict[str, int | None]:
    links = batch.join_links.filter(is_single_use=True)
    return links.aggregate(used_links=Count("pk", filter=Q(uses__gt=0)), newest_link=Max("pk"))


@transaction.atomic
def replace_shared_link(batch: Batch, *, actor: User | None) -> JoinLink:
    lock_batch(batch)
    batch.join_links.filter(is_single_use=False, revoked_at=None).update(revoked_at=timezone.now())
    audit.record("join_link.replaced", project=batch.project, actor=actor, target=batch, batch=batch.pk)
    return JoinLink.objects.create(batch=batch)


@transaction.atomic
def make_single_use_links(batch: Batch, count: int, *, actor: User | None) -> list[JoinLink]:
    if not 1 <= count <= MAX_LINKS_AT_ONCE:
        raise Refusal(_("Make from 1 to %(most)d links at a time.") % {"most": MAX_LINKS_AT_ONCE})
    audit.record(
        "join_link.made", project=batch.project, actor=actor, target=batch, batch=batch.pk, count=count
    )
    return JoinLink.objects.bulk_create(JoinLink(batch=batch, is_single_use=True) for _number in range(count))


def revoke_link(link: JoinLink, *, actor: User | None) -> None:
    _revoke(link.batch, JoinLink.objects.filter(pk=link.pk, revoked_at=None), actor)
    link.refresh_from_db(fields=["revoked_at"])


def revoke_unused_links(batch: Batch, *, actor: User | None) -> None:
    _revoke(batch, unused_links(batch), actor)


@transaction.atomic
def _revoke(batch: Batch, links: QuerySet[JoinLink], actor: User | None) -> None:
    if count := links.update(revoked_at=timezone.now()):
        audit.record(
            "join_link.revoked", project=batch.project, actor=actor, target=batch, batch=batch.pk, count=count
        )
