"""Making a collection (a batch with no items, its study and its dataset), and counting what it gathered."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from annotation.models.batches import Batch, JoinLink
from annotation.models.collections import Collection, CollectionMode, Contribution
from annotation.schemes.catalogue import freeze_scheme
from annotation.studies.collections.contributions import failed_in, waiting_in
from annotation.studies.flow.modes import work_of
from annotation.studies.launch.services import set_up_study
from common.bounds import check_fields
from common.refusal import Refusal
from datasets.importing import create_dataset
from datasets.lifecycle import lock_dataset
from datasets.models import WITHHELD, Conversation, ConversationQuerySet, Dataset, MaskingMode


@transaction.atomic
def create_collection(
    project: Project,
    *,
    way: str,
    name: str,
    instructions: str = "",
    dataset: Dataset | None = None,
    masking: str = MaskingMode.FULL,
    requires_review: bool = False,
    actor: User | None,
) -> Collection:
    """Makes a draft. `masking` and `requires_review` are for the new dataset, made where none is given."""
    check_fields(Batch(name=name.strip(), instructions=instructions), ["name", "instructions"])
    if way not in CollectionMode.values:
        raise Refusal(_("Choose one of these ways: %(ways)s.") % {"ways": ", ".join(CollectionMode.values)})
    if dataset is None:
        dataset = create_dataset(
            project=project, name=name, masking=masking, actor=actor, requires_review=requires_review
        )
    elif lock_dataset(dataset).project_id != project.pk:
        raise Refusal(_("Choose a dataset of this project."))
    work = work_of(way)
    batch = Batch.objects.create(
        project=project,
        dataset=dataset,
        scheme=freeze_scheme(project, work.scheme),
        name=name.strip(),
        instructions=instructions,
        raters=1,
    )
    JoinLink.objects.create(batch=batch)
    audit.record("collection.created", project=project, actor=actor, target=batch, batch=batch.pk, way=way)
    study = set_up_study(batch, actor=actor, shows_instructions=bool(instructions), has_practice=False)
    collection = Collection.objects.create(study=study, way=way)
    work.set_up(collection)
    return collection


@dataclass(frozen=True)
class Intake:
    conversations: int
    turns: int
    in_review: int
    contributors: int
    being_masked: int
    failed: int
    failure: str
    withdrew: int
    left_out: int


def conversations_in(collection: Collection) -> ConversationQuerySet:
    """Those that count."""
    return _given_in(collection).counted()


def _given_in(collection: Collection) -> ConversationQuerySet:
    given = Contribution.objects.filter(participation__study=collection.pk)
    return Conversation.objects.ready().filter(pk__in=given.values("conversation"))


def intake_of(collection: Collection) -> Intake:
    counts = Q(is_left_out=False)
    stored = _given_in(collection).aggregate(
        conversations=Count("pk", filter=counts),
        turns=Sum("turn_count", default=0, filter=counts),
        in_review=Count("pk", filter=counts & Q(review__in=WITHHELD)),
        left_out=Count("pk", filter=~counts),
    )
    people = collection.study.participations.aggregate(
        contributors=Count(
            "enrolment", distinct=True, filter=Q(contributions__conversation__is_left_out=False)
        ),
        withdrew=Count("enrolment", distinct=True, filter=Q(withdrawn_at__isnull=False)),
    )
    errors = list(failed_in(collection).order_by("pk").values_list("job__error", flat=True))
    return Intake(
        **stored,
        **people,
        being_masked=max(0, waiting_in(collection).count() - len(errors)),
        failed=len(errors),
        failure=(errors[-1] or "") if errors else "",
    )
